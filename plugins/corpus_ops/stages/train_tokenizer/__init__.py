"""Makes the corpus's tokenizer, unless one is pinned."""
