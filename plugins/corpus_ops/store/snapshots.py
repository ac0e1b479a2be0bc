"""The manifest of a published corpus."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, field

from corpus_ops.store import layout
from corpus_ops.store.kinds import File, Manifest
from corpus_ops.store.manifests import DROPPED, Reason
from corpus_ops.store.outputs import Excerpt, PartitionSet, TokenizerManifest, TokenSet
from corpus_ops.store.step_results import StepCounts
from corpus_ops.store.store import Store

_ALWAYS_SHOWN = ("duplicate", "rejected", "empty")


class SourceCounts(Struct, frozen=True, omit_defaults=True):
    """What one source gave in one drop. read = kept + the sum of `dropped`."""

    drop: str  # "" is the undated drop
    source: str
    weight: float
    files: int
    read: int
    kept: int  # the holdout included, each document once
    holdout: int
    dropped: dict[str, int]  # by reason
    repaired: int  # documents in which a lone surrogate became "?"
    copies: int  # rows in the training partitions
    train_bytes: int  # their text
    holdout_bytes: int
    tokens: int  # in the training token files, with one end token for each of `copies`
    holdout_tokens: int
    # Those of `dropped` that steps removed: the step's place in the recipe and its name, a rule, and its count.
    by_rule: list[tuple[int, str, str, int]] = field(default_factory=list)


class Drop(Struct, frozen=True):
    date: str
    file_list: str = field(name="listing")
    verdicts: str


class Output(Struct, frozen=True):
    """A set of partitions, and its token files."""

    partitions: str
    tokens: str


class SnapshotManifest(Manifest, frozen=True):
    folder = "snapshots"
    revision = 2
    for_training = True

    id: str
    corpus: str
    created: str  # ISO time in UTC
    scope: str
    seed: int
    token_format: str
    settings: dict[str, Any]  # the recipe as nested tables, without secrets or machine settings
    drops: list[Drop]
    outputs: list[Output] = field(name="runs")
    blocklist: str | None
    tokenizer_artifact: str
    tokenizer: TokenizerManifest
    sample_bytes_per_token: float | None  # on the drops that the tokenizer learned from; end tokens left out
    partition_count: int
    counts: list[SourceCounts] = field(name="shares")
    length_histogram: list[int]  # entry i counts the kept documents of 2**i up to 2**(i + 1) bytes
    excerpts: list[Excerpt] = field(name="samples")
    rejected_files: list[str]  # relative to the store
    seconds: dict[str, float]  # by stage, of the run that first published it
    passed_over: list[tuple[str, str]]  # file and reason
    text_checksum: str | None = None
    # What transformers needs beside the tokenizer. The snapshot lists them, since a pin may be older than they are.
    tokenizer_extras: list[File] = field(default_factory=list)
    blocked_texts: list[str] = field(default_factory=list)
    step_inputs: list[str] = field(default_factory=list)
    steps: list[StepCounts] = field(default_factory=list)
    formats: dict[str, int] = field(default_factory=dict)  # the documents that each input format gave

    @property
    def learned_from_other_text(self) -> bool:
        """Whether the tokenizer's sample was drawn from other text than this snapshot holds."""
        if not self.tokenizer.sample_documents:
            return False
        if self.tokenizer.text_checksum and self.text_checksum:
            return self.tokenizer.text_checksum != self.text_checksum
        return self.tokenizer.sample_drops != [drop.date for drop in self.drops]

    def own_files(self) -> Iterable[File]:
        return self.tokenizer_extras

    def references(self) -> Iterator[str]:
        yield self.tokenizer_artifact
        yield from self.blocked_texts
        yield from self.step_inputs
        if self.blocklist:
            yield self.blocklist
        for drop in self.drops:
            yield from (drop.file_list, drop.verdicts)
        for output in self.outputs:
            yield from (output.partitions, output.tokens)


def snapshot_artifact(snapshot_id: str) -> str:
    return f"{SnapshotManifest.folder}/{snapshot_id}"


def report_path(snapshot_id: str) -> str:
    return layout.report_file(snapshot_artifact(snapshot_id))


def document_counts(counts: Iterable[SourceCounts]) -> dict[str, Any]:
    """Totals as `--json` prints them. Reasons that only a setting can bring appear when they occur."""
    counts = list(counts)
    steps = [step for _, step in sorted({(place, step) for each in counts for place, step, _, _ in each.by_rule})]
    dropped = {reason: sum(each.dropped.get(reason, 0) for each in counts) for reason in reasons_in_order(steps)}
    return {
        **{name: sum(getattr(each, name) for each in counts) for name in ("read", "kept", "holdout", "repaired")},
        "dropped": {word: count for word, count in dropped.items() if count or word in (*_ALWAYS_SHOWN, *steps)},
    }


def reasons_in_order(steps: Iterable[str]) -> list[str]:
    """The reasons for dropping a row, in the order in which they apply."""
    words = [reason.word for reason in DROPPED]
    place = DROPPED.index(Reason.SHORT)
    return [*words[:place], *steps, *words[place:]]


def describe(store: Store, snapshot: SnapshotManifest | None) -> dict[str, Any]:
    """A snapshot's counts, and its files by drop and index. Without one the keys are the same, and empty."""
    outputs = snapshot.outputs if snapshot else []
    counts = snapshot.counts if snapshot else []
    partitions = [each for output in outputs for each in store.load(output.partitions, PartitionSet).partitions]
    token_files = [file for output in outputs for file in store.load(output.tokens, TokenSet).files]
    return {
        "snapshot": snapshot and store.url(snapshot_artifact(snapshot.id)),
        "snapshot_id": snapshot and snapshot.id,
        "store": store.root,
        "scope": snapshot and snapshot.scope,
        "seed": snapshot and snapshot.seed,
        "drops": [drop.date for drop in snapshot.drops] if snapshot else [],
        "documents": document_counts(counts),
        "formats": snapshot.formats if snapshot else {},
        "steps": [_step_summary(step) for step in snapshot.steps] if snapshot else [],
        "text_bytes": sum(each.train_bytes for each in counts),
        "tokens": sum(each.tokens for each in counts),
        "holdout_tokens": sum(each.holdout_tokens for each in counts),
        "token_format": snapshot and snapshot.token_format,
        "tokenizer": snapshot and store.url(snapshot.tokenizer.file.path),
        "tokenizer_sha256": snapshot and snapshot.tokenizer.file.sha256,
        "tokenizer_provisional": bool(snapshot and snapshot.tokenizer.provisional),
        "tokenizer_sample": snapshot and tokenizer_sample(snapshot),
        "vocab_size": snapshot and snapshot.tokenizer.vocab_size,
        "partitions": [store.url(partition.file.path) for partition in partitions if not partition.holdout],
        "holdout": [store.url(partition.file.path) for partition in partitions if partition.holdout],
        "token_files": [store.url(file.file.path) for file in token_files if not file.holdout],
        "holdout_token_files": [store.url(file.file.path) for file in token_files if file.holdout],
        "rejected_files": [store.url(path) for path in snapshot.rejected_files] if snapshot else [],
        "report": snapshot and store.url(report_path(snapshot.id)),
    }


def tokenizer_sample(snapshot: SnapshotManifest) -> dict[str, Any] | None:
    """What the tokenizer learned from, if it learned here."""
    tokenizer = snapshot.tokenizer
    if not tokenizer.sample_documents:
        return None
    return {
        "documents": tokenizer.sample_documents,
        "text_bytes": tokenizer.sample_bytes,
        "drops": tokenizer.sample_drops,
        "differs_from_snapshot": snapshot.learned_from_other_text,
    }


def _step_summary(step: StepCounts) -> dict[str, Any]:
    rules = {rule.name: rule.removed for rule in step.rules}
    return {"name": step.name, "seen": step.seen, "removed": step.removed, "rewritten": step.rewritten, "rules": rules}
