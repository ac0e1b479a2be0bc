"""Finds the rows that are near duplicates of an earlier row or of a blocked text, from signatures alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from corpus_ops.basics.grouping import grouped
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.blocking import blocked_digests, is_blocked
from corpus_ops.stages.dedup.positions import PlacedScan, write_duplicates
from corpus_ops.store import layout
from corpus_ops.store.index_rows import read_signatures, rows_in_order
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import BlockedText, Scan, Segment
from corpus_ops.store.store import Store

_AFTER_ALL_ROWS = 1 << 62
Positions = NDArray[np.int64]


@dataclass(frozen=True, kw_only=True)
class NearJob:
    artifact: str
    number: int
    scans: list[PlacedScan]
    positions: range  # it judges the segments that begin here
    blocklist: str | None
    blocked: list[BlockedText]
    similarity: float


class NearMatches(Struct, frozen=True):
    duplicates: File
    blocked: File | None


class _PlacedSegment(NamedTuple):
    scan: PlacedScan
    segment: Segment

    @property
    def position(self) -> int:
        return self.scan.position + self.segment.first_row


def match_near(store: Store, job: NearJob, context: Context) -> NearMatches:
    from corpus_ops.similarity.near import BYTES_PER_DOCUMENT, NearMatcher

    blocked = blocked_digests(store, job.blocklist)
    segments = [_PlacedSegment(scan, each) for scan in job.scans for each in store.load(scan.group.scan, Scan).segments]
    judged = [each for each in segments if each.scan.judged and each.position in job.positions]
    duplicates, near_blocked = [], []
    for chunk in grouped(judged, lambda each: each.segment.rows * BYTES_PER_DOCUMENT, context.memory // 2):
        parts = [_signatures(store, each, blocked) for each in chunk]
        signatures, positions = map(np.concatenate, zip(*parts, strict=True))
        del parts
        if job.blocked:
            near_blocked.append(_near_blocked(signatures, positions, job))
        matcher = NearMatcher(signatures, positions, job.similarity)
        for each in segments:
            if each.position <= chunk[-1].position and each.scan.group.weight:  # a weight of 0 never wins
                matcher.compare(*_signatures(store, each, blocked))
        duplicates.append(_pairs(positions, matcher.winners))
        del matcher
        context.advance(len(chunk) / len(judged))
    return NearMatches(
        duplicates=_write(store, layout.index_file(job.artifact, job.number, "duplicates"), duplicates),
        blocked=_write(store, layout.index_file(job.artifact, job.number, "blocked"), near_blocked)
        if job.blocked
        else None,
    )


def _near_blocked(signatures: NDArray[np.uint8], positions: Positions, job: NearJob) -> Positions:
    """A blocked text also takes the rows that come before it, so all rows are judged as if they came last."""
    from corpus_ops.similarity.near import NearMatcher

    blocked = job.blocked
    matcher = NearMatcher(signatures, positions + _AFTER_ALL_ROWS, job.similarity)
    theirs = np.frombuffer(b"".join(text.signature for text in blocked), np.uint8).reshape(len(blocked), -1)
    matcher.compare(theirs, np.array([text.position for text in blocked], np.int64))
    return _pairs(positions, matcher.winners)


def _signatures(
    store: Store, placed: _PlacedSegment, blocked: NDArray[np.bytes_]
) -> tuple[NDArray[np.uint8], Positions]:
    rows, signatures = read_signatures(store, placed.segment)
    if len(blocked):
        segment = placed.segment
        allowed = ~is_blocked(store, segment, rows_in_order(store, segment), blocked)[rows - segment.first_row]
        rows, signatures = rows[allowed], signatures[allowed]
    return signatures, rows.astype(np.int64) + placed.scan.position


def _pairs(positions: Positions, winners: Positions) -> Positions:
    """Two rows: the positions that have a winner, and those winners."""
    return np.stack([positions, winners])[:, winners >= 0]


def _write(store: Store, path: str, pairs: list[Positions]) -> File:
    positions, winners = np.concatenate([np.empty((2, 0), np.int64), *pairs], axis=1)
    return write_duplicates(store, path, positions, winners)
