"""What a corpus holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from corpus_ops.store.entries import Publication
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Log
from corpus_ops.store.snapshots import SnapshotManifest, describe, document_counts, tokenizer_sample
from corpus_ops.store.store import Store


def published_snapshots(store: Store, log: Log) -> Iterator[SnapshotManifest]:
    """Those that `gc` has not freed, the newest first."""
    artifacts = dict.fromkeys(entry.snapshot for entry in reversed(log.entries) if isinstance(entry, Publication))
    return (snapshot for artifact in artifacts if (snapshot := store.find(artifact, SnapshotManifest)))


def overview(store: Store, log: Log, shown: str | None) -> dict[str, Any]:
    """All tags and snapshots, and the drops and files of the snapshot `shown`."""
    snapshot = store.load(shown, SnapshotManifest) if shown else None
    forgotten = Forgotten(log)
    by_drop = defaultdict(list)
    for source in snapshot.counts if snapshot else []:
        by_drop[source.drop].append(source)
    forgotten_names: set[tuple[str, ...]] = {(drop,) for drop in forgotten.drops}
    forgotten_names |= {(entry.drop, *name) for entry in log.forgettings for name in entry.names or ()}
    return {
        "corpus": log.corpus,
        "tags": {tag: entry.snapshot.rpartition("/")[2] for tag, entry in sorted(log.tags.items())},
        "snapshots": [
            {
                "id": each.id,
                "created": each.created,
                "tags": log.tags_of(each.id),
                "drops": len(each.drops),
                "documents": document_counts(each.counts),
                "tokens": sum(source.tokens for source in each.counts),
                "vocab_size": each.tokenizer.vocab_size,
                "tokenizer_provisional": each.tokenizer.provisional,
                "tokenizer_sample": tokenizer_sample(each),
            }
            for each in published_snapshots(store, log)
        ],
        "drops": [
            {
                "date": drop,
                "files": sum(source.files for source in counts),
                "documents": document_counts(counts),
                "tokens": sum(source.tokens for source in counts),
            }
            for drop, counts in by_drop.items()
        ],
        "unpublished_drops": sorted({each.drop for each in log.held() if each not in forgotten} - by_drop.keys()),
        "forgotten": [dict(zip(("drop", "source", "name"), key, strict=False)) for key in sorted(forgotten_names)],
        "shown": describe(store, snapshot),
    }
