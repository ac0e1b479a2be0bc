"""Cleaning and near-duplicate detection over batches of text. Nothing here knows of stores."""
