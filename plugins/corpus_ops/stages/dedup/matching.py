"""Finds the rows that an earlier row wins against, from digests and signatures alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.grouping import grouped
from corpus_ops.engine import Context
from corpus_ops.store.index_rows import DUPLICATE_ROW, ROW, Table, digest_strings, is_among, join, rows_in_order, take
from corpus_ops.store.manifests import Blocklist, File, Reason, Scan, Segment
from corpus_ops.store.pages import PageReader, write_table
from corpus_ops.store.store import Store

EXACT_BYTES_PER_ROW = 160


class PlacedScan(NamedTuple):
    """A scan in the order in which the first copy wins."""

    scan: str
    position: int  # of its first row
    rows: int
    judged: bool  # or it already has its verdicts, and only wins against later rows


def match_exact(store: Store, path: str, scans: list[PlacedScan], low: int, high: int, context: Context) -> File:
    """The losers among the digests whose first word lies from `low` to `high`."""
    tables: list[Table] = []
    positions: list[NDArray[np.uint64]] = []

    def read(judged: bool, among: NDArray[np.uint64] | None) -> None:
        for placed in (placed for placed in scans if placed.judged == judged):
            for segment in store.load(placed.scan, Scan).segments:
                rows = PageReader(store, segment.table).read_rows(ROW, "prefix", low, high)
                if among is not None:
                    rows = take(rows, is_among(rows["prefix"], among))
                tables.append(take(rows, rows["reason"] == Reason.KEPT))
                positions.append(tables[-1]["row"].astype(np.uint64) + np.uint64(placed.position))
            context.advance(1 / len(scans))

    def all_prefixes() -> NDArray[np.uint64]:
        return np.sort(np.concatenate([np.empty(0, np.uint64), *(table["prefix"] for table in tables)]))

    read(True, None)
    if not all(placed.judged for placed in scans):
        read(False, all_prefixes())
    prefixes = all_prefixes()
    repeated = prefixes[1:][prefixes[1:] == prefixes[:-1]]
    suspects = [is_among(table["prefix"], repeated) for table in tables]
    digests = join([take(table, mask) for table, mask in zip(tables, suspects, strict=True)], ROW)["digest"]
    position = np.concatenate([np.empty(0, np.uint64), *map(np.compress, suspects, positions)])
    tables.clear()

    order = np.lexsort((position, digests[:, 0]))
    if _interleaved(digests[order]):
        order = np.lexsort((position, *digests.T[::-1]))
    digests, position = digests[order], position[order]
    first = np.ones(len(order), bool)
    first[1:] = (digests[1:] != digests[:-1]).any(axis=1)
    winners = position[first][np.cumsum(first) - 1]
    return _write_losers(store, path, position[~first], winners[~first])


def match_near(
    store: Store, path: str, scans: list[PlacedScan], blocklist: str | None, start: int, stop: int, context: Context
) -> File:
    """The near losers among the judged segments that begin from position `start` up to `stop`."""
    from corpus_ops.similarity.near import BYTES_PER_DOCUMENT, NearMatcher

    blocked = blocked_digests(store, blocklist)
    segments = [(placed, segment) for placed in scans for segment in store.load(placed.scan, Scan).segments]
    segments = [(placed, segment) for placed, segment in segments if placed.position + segment.first_row < stop]
    judged = [
        number
        for number, (placed, segment) in enumerate(segments)
        if placed.judged and placed.position + segment.first_row >= start
    ]
    losers, winners = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for chunk in grouped(judged, lambda number: segments[number][1].rows * BYTES_PER_DOCUMENT, context.memory // 2):
        signatures, positions = map(
            np.concatenate, zip(*(_signatures(store, *segments[number], blocked) for number in chunk), strict=True)
        )
        matcher = NearMatcher(signatures, positions)
        for placed, segment in segments[: chunk[-1] + 1]:
            matcher.compare(*_signatures(store, placed, segment, blocked))
        lost = matcher.winners >= 0
        losers.append(positions[lost])
        winners.append(matcher.winners[lost])
        context.advance(len(chunk) / len(judged))
    return _write_losers(store, path, np.concatenate(losers), np.concatenate(winners))


def blocked_digests(store: Store, blocklist: str | None) -> NDArray[np.bytes_]:
    return np.frombuffer(store.read_file(store.load(blocklist, Blocklist).digests) if blocklist else b"", "S32")


def _interleaved(digests: NDArray[np.uint64]) -> bool:
    """Whether different digests share a first word."""
    return bool(((digests[1:, 0] == digests[:-1, 0]) & (digests[1:] != digests[:-1]).any(axis=1)).any())


def _signatures(
    store: Store, placed: PlacedScan, segment: Segment, blocked: NDArray[np.bytes_]
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    from corpus_ops.similarity.minhash import SIGNATURE_BYTES

    assert segment.signatures
    reader = PageReader(store, segment.signatures)
    rows, signatures = reader.read(0, 1).view("<u4"), reader.read(1, 2).reshape(-1, SIGNATURE_BYTES)
    if len(blocked):
        digests = rows_in_order(store, segment)["digest"][rows - segment.first_row]
        allowed = ~is_among(digest_strings(digests), blocked)
        rows, signatures = rows[allowed], signatures[allowed]
    return signatures, rows.astype(np.int64) + placed.position


def _write_losers(store: Store, path: str, positions: NDArray[np.integer], winners: NDArray[np.integer]) -> File:
    order = np.argsort(positions)
    losers = np.empty(len(order), DUPLICATE_ROW)
    losers["position"], losers["winner"] = positions[order], winners[order]
    return write_table(store, path, losers, losers["position"])
