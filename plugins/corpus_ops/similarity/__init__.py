"""Finds near duplicates: a signature for each text, and a matcher for signatures."""
