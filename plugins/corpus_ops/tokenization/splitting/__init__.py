"""Cuts text into words, numbers them and counts them."""
