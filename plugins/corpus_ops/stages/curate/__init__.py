"""Parses and cleans each source file, and hashes its documents. No other stage reads a source file's format."""
