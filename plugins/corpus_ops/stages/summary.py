"""What a run tells of its result."""

from typing import Any

from corpus_ops.stages.run import RunManifest
from corpus_ops.store.snapshots import SnapshotManifest, describe
from corpus_ops.store.store import Store


def summarize(store: Store, manifest: RunManifest) -> dict[str, Any]:
    snapshot = store.load(manifest.snapshot, SnapshotManifest) if manifest.snapshot else None
    return {
        **describe(store, snapshot),
        "corpus": manifest.corpus,
        "tag": manifest.tag,
        "up_to_date": manifest.up_to_date,
        "seconds": manifest.seconds,
        "problems": manifest.problems,
        "notices": manifest.notices,
        "passed_over": [{"file": uri, "reason": reason} for uri, reason in manifest.passed_over],
    }
