"""What the curate stage does to each document."""
