"""What a run tells of its result."""

from typing import Any

from corpus_ops.stages.handoff import Handoff
from corpus_ops.store.snapshots import SnapshotManifest, describe
from corpus_ops.store.store import Store


def summarize(store: Store, handoff: Handoff) -> dict[str, Any]:
    snapshot = store.load(handoff.snapshot, SnapshotManifest) if handoff.snapshot else None
    notes = handoff.notes
    return {
        **describe(store, snapshot),
        "corpus": handoff.corpus,
        "tag": handoff.tag,
        "up_to_date": handoff.up_to_date,
        "taken_drops": notes.taken_drops,
        "seconds": notes.seconds,
        "problems": notes.problems,
        "notices": notes.notices,
        "passed_over": [{"file": uri, "reason": reason} for uri, reason in notes.passed_over],
    }
