"""What a corpus holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from corpus_ops.store.log import Log, Publication
from corpus_ops.store.snapshots import SnapshotManifest, describe, document_counts
from corpus_ops.store.store import Store


def published_snapshots(store: Store, log: Log) -> Iterator[SnapshotManifest]:
    """Those that `gc` has not freed, the newest first."""
    artifacts = dict.fromkeys(entry.snapshot for entry in reversed(log.entries) if isinstance(entry, Publication))
    return (snapshot for artifact in artifacts if (snapshot := store.find(artifact, SnapshotManifest)))


def overview(store: Store, log: Log, shown: str | None) -> dict[str, Any]:
    """All tags and snapshots, and the drops and files of the snapshot `shown`."""
    snapshot = store.load(shown, SnapshotManifest) if shown else None
    by_drop = defaultdict(list)
    for share in snapshot.shares if snapshot else []:
        by_drop[share.drop].append(share)
    return {
        "corpus": log.corpus,
        "tags": {tag: entry.snapshot.rpartition("/")[2] for tag, entry in sorted(log.tags.items())},
        "snapshots": [
            {
                "id": each.id,
                "created": each.created,
                "tags": log.tags_of(each.id),
                "drops": len(each.drops),
                "documents": document_counts(each.shares),
                "tokens": sum(share.tokens for share in each.shares),
            }
            for each in published_snapshots(store, log)
        ],
        "drops": [
            {
                "date": drop,
                "files": sum(share.files for share in shares),
                "documents": document_counts(shares),
                "tokens": sum(share.tokens for share in shares),
            }
            for drop, shares in by_drop.items()
        ],
        "unpublished_drops": [drop for drop in log.drops if drop not in by_drop and log.files(drop)],
        "forgotten": [dict(zip(("drop", "source", "name"), key, strict=False)) for key in sorted(log.forgotten)],
        "shown": describe(store, snapshot),
    }
