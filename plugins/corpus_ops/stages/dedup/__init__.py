"""Compares digests and signatures, and gives every row of the corpus its verdict."""
