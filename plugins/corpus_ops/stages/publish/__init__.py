"""Makes the snapshot, and moves the tag to it."""
