"""Writes the kept documents into partitions, in the order of their shuffle keys."""
