"""Classic BPE over the characters of words."""
