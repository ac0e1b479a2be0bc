"""What a run tells of its result."""

from typing import Any

from corpus_ops.stages.handoff import Handoff
from corpus_ops.stages.snapshot_changes import changes_since
from corpus_ops.store.log import Log
from corpus_ops.store.moves import last_move_to, moves_of
from corpus_ops.store.snapshots import SnapshotManifest, describe


def summarize(log: Log, handoff: Handoff, run_id: str) -> dict[str, Any]:
    store = log.store
    snapshot = store.load(handoff.snapshot, SnapshotManifest) if handoff.snapshot else None
    notes = handoff.notes
    # From the log, so that a run whose tasks were cleared still tells what it did.
    own_moves = [move for move in moves_of(log) if move.run == run_id]
    move = own_moves.pop() if snapshot and own_moves and own_moves[-1] == last_move_to(log, snapshot.id) else None
    return {
        **describe(store, snapshot),
        "corpus": handoff.corpus,
        "tag": handoff.tag,
        "up_to_date": handoff.up_to_date,
        "moved": move is not None,
        "changes": changes_since(store, move.before, snapshot) if move and snapshot else None,
        "published_before": own_moves[-1].snapshot.rpartition("/")[2] if own_moves else None,
        "taken_drops": notes.taken_drops,
        "seconds": notes.seconds,
        "problems": notes.problems,
        "notices": notes.notices,
        "passed_over": [{"file": uri, "reason": reason} for uri, reason in notes.passed_over],
    }
