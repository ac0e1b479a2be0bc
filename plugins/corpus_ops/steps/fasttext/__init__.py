"""The forward pass of fastText models."""
