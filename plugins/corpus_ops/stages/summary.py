"""What a run tells of its result."""

from typing import Any

from corpus_ops.stages.run import RunManifest
from corpus_ops.store import layout
from corpus_ops.store.manifests import Shuffled, Tokenized
from corpus_ops.store.snapshots import SnapshotManifest, document_counts, snapshot_artifact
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


def describe(store: Store, snapshot: SnapshotManifest | None) -> dict[str, Any]:
    """A snapshot's counts, and its files by drop and index. Without one the keys are the same, and empty."""
    runs, shares = (snapshot.runs, snapshot.shares) if snapshot else ([], [])
    partitions = [partition for run in runs for partition in store.load(run.partitions, Shuffled).partitions]
    token_files = [file for run in runs for file in store.load(run.tokens, Tokenized).files]
    return {
        "snapshot": snapshot and store.url(snapshot_artifact(snapshot.id)),
        "snapshot_id": snapshot and snapshot.id,
        "store": store.backend.root,
        "scope": snapshot and snapshot.scope,
        "seed": snapshot and snapshot.seed,
        "drops": [drop.date for drop in snapshot.drops] if snapshot else [],
        "documents": document_counts(shares),
        "text_bytes": sum(share.train_bytes for share in shares),
        "tokens": sum(share.tokens for share in shares),
        "holdout_tokens": sum(share.holdout_tokens for share in shares),
        "token_format": snapshot and snapshot.token_format,
        "tokenizer": snapshot and store.url(snapshot.tokenizer.file.path),
        "tokenizer_sha256": snapshot and snapshot.tokenizer.file.sha256,
        "vocab_size": snapshot and snapshot.tokenizer.vocab_size,
        "partitions": [store.url(partition.file.path) for partition in partitions if not partition.holdout],
        "holdout": [store.url(partition.file.path) for partition in partitions if partition.holdout],
        "token_files": [store.url(file.file.path) for file in token_files if not file.holdout],
        "holdout_token_files": [store.url(file.file.path) for file in token_files if file.holdout],
        "rejected_files": [store.url(path) for path in snapshot.rejected_files] if snapshot else [],
        "report": snapshot and store.url(layout.report_file(snapshot_artifact(snapshot.id))),
    }
