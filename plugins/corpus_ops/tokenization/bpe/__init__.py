"""Byte-level BPE: learning merges, and encoding with them."""
