"""Answers questions about a store: what it holds, and what became of a document. Nothing here writes."""
