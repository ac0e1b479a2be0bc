"""Artifacts, manifests, snapshots and the log: the only code that knows store paths."""
