"""A snapshot's counts, added up by source, by drop and by reason."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from corpus_ops.store.snapshots import SnapshotManifest, SourceCounts, document_counts


class Total(NamedTuple):
    name: str
    weight: float
    files: int
    copies: int
    train_bytes: int
    holdout_bytes: int
    tokens: int
    holdout_tokens: int
    read: int
    kept: int
    holdout: int
    repaired: int
    dropped: dict[str, int]

    @property
    def bytes_per_token(self) -> float | None:
        text_tokens = self.tokens - self.copies  # end tokens stand for no text
        return self.train_bytes / text_tokens if text_tokens > 0 else None


class FunnelRow(NamedTuple):
    reason: str
    dropped: int
    left: int


def add_up(name: str, counts: Sequence[SourceCounts]) -> Total:
    fields = ("files", "copies", "train_bytes", "holdout_bytes", "tokens", "holdout_tokens")
    sums: dict[str, Any] = {field: sum(getattr(each, field) for each in counts) for field in fields}
    return Total(name, counts[-1].weight if counts else 1.0, **sums, **document_counts(counts))


def by_source(manifest: SnapshotManifest) -> list[Total]:
    """The largest first."""
    groups = defaultdict(list)
    for each in manifest.counts:
        groups[each.source].append(each)
    return sorted((add_up(*group) for group in groups.items()), key=lambda total: (-total.tokens, total.name))


def by_drop(manifest: SnapshotManifest) -> list[Total]:
    """The oldest first."""
    groups: dict[str, list[SourceCounts]] = {drop.date: [] for drop in manifest.drops}
    for each in manifest.counts:
        groups.setdefault(each.drop, []).append(each)
    return [add_up(date, groups[date]) for date in sorted(groups)]


def funnel(whole: Total) -> list[FunnelRow]:
    steps, left = [], whole.read
    for reason, count in whole.dropped.items():
        left -= count
        steps.append(FunnelRow(reason, count, left))
    return steps
