"""Writes a token file for each partition."""
