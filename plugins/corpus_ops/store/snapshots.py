"""The manifest of a published corpus."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from corpus_ops.store import layout
from corpus_ops.store.manifests import DROPPED, PartitionSet, Sample, TokenizerManifest, TokenSet
from corpus_ops.store.store import Store

_ALWAYS_SHOWN = ("duplicate", "rejected", "empty")


class SourceCounts(Struct, frozen=True):
    """What one source gave in one drop. read = kept + the sum of `dropped`."""

    drop: str  # "" is the undated drop
    source: str
    weight: float
    files: int
    read: int
    kept: int  # the holdout included, each document once
    holdout: int
    dropped: dict[str, int]  # by reason, in the order of the steps
    repaired: int  # documents in which a lone surrogate became "?"
    copies: int  # rows in the training partitions
    train_bytes: int  # their text
    holdout_bytes: int
    tokens: int  # in the training token files, with one end token for each of `copies`
    holdout_tokens: int


class Drop(Struct, frozen=True):
    date: str
    listing: str
    verdicts: str


class Output(Struct, frozen=True):
    partitions: str
    tokens: str


class SnapshotManifest(Struct, frozen=True):
    id: str
    corpus: str
    created: str  # ISO time in UTC
    scope: str
    seed: int
    token_format: str
    settings: dict[str, Any]  # the recipe as nested tables, without secrets or machine settings
    drops: list[Drop]
    runs: list[Output]
    blocklist: str | None
    tokenizer_artifact: str
    tokenizer: TokenizerManifest
    sample_bytes_per_token: float | None  # on the drops that the tokenizer learned from; end tokens left out
    partition_count: int
    shares: list[SourceCounts]
    length_histogram: list[int]  # entry i counts the kept documents of 2**i up to 2**(i + 1) bytes
    samples: list[Sample]
    rejected_files: list[str]  # relative to the store
    seconds: dict[str, float]  # by stage, of the run that first published it
    notices: list[str]
    passed_over: list[tuple[str, str]]  # file and reason


def snapshot_artifact(snapshot_id: str) -> str:
    return f"{layout.Kind.SNAPSHOT}/{snapshot_id}"


def report_path(snapshot_id: str) -> str:
    return layout.report_file(snapshot_artifact(snapshot_id))


def document_counts(shares: Iterable[SourceCounts]) -> dict[str, Any]:
    """Totals as `--json` prints them. Reasons that only a setting can bring appear when they occur."""
    shares = list(shares)
    dropped = {reason.word: sum(share.dropped.get(reason.word, 0) for share in shares) for reason in DROPPED}
    return {
        **{name: sum(getattr(share, name) for share in shares) for name in ("read", "kept", "holdout", "repaired")},
        "dropped": {word: count for word, count in dropped.items() if count or word in _ALWAYS_SHOWN},
    }


def describe(store: Store, snapshot: SnapshotManifest | None) -> dict[str, Any]:
    """A snapshot's counts, and its files by drop and index. Without one the keys are the same, and empty."""
    runs, shares = (snapshot.runs, snapshot.shares) if snapshot else ([], [])
    partitions = [partition for run in runs for partition in store.load(run.partitions, PartitionSet).partitions]
    token_files = [file for run in runs for file in store.load(run.tokens, TokenSet).files]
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
        "report": snapshot and store.url(report_path(snapshot.id)),
    }
