"""Steps that users write."""
