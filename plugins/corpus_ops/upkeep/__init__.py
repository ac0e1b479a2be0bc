"""Looks after a store: checks it, takes files out of a corpus, and frees space."""
