"""Finds the rows whose digest an earlier row has."""

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import is_held_out
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.positions import PlacedScan, write_duplicates
from corpus_ops.store.index_rows import ROW, Table, is_among, join, take
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Reason, Scan
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store

EXACT_BYTES_PER_ROW = 160


def match_exact(
    store: Store, path: str, scans: list[PlacedScan], span: tuple[int, int], holdout: float, context: Context
) -> File:
    """The duplicates among the digests whose first word lies within `span`."""
    tables: list[Table] = []
    positions: list[NDArray[np.uint64]] = []

    def read(judged: bool, among: NDArray[np.uint64] | None) -> None:
        for placed in (placed for placed in scans if placed.judged == judged):
            for segment in store.load(placed.group.scan, Scan).segments:
                rows = PageReader(store, segment.table).read_rows(ROW, "prefix", *span)
                if among is not None:
                    rows = take(rows, is_among(rows["prefix"], among))
                competes = rows["reason"] == Reason.KEPT
                if not placed.group.weight:  # only its held-out texts stay, so no other may cost a later copy its place
                    competes &= is_held_out(rows["digest"], holdout)
                tables.append(take(rows, competes))
                positions.append(tables[-1]["row"].astype(np.uint64) + np.uint64(placed.position))
            context.advance(1 / len(scans))

    def all_prefixes() -> NDArray[np.uint64]:
        return np.sort(np.concatenate([np.empty(0, np.uint64), *(table["prefix"] for table in tables)]))

    read(judged=True, among=None)
    if not all(placed.judged for placed in scans):
        read(judged=False, among=all_prefixes())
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
    return write_duplicates(store, path, position[~first], winners[~first])


def _interleaved(digests: NDArray[np.uint64]) -> bool:
    """Whether different digests share a first word."""
    return bool(((digests[1:, 0] == digests[:-1, 0]) & (digests[1:] != digests[:-1]).any(axis=1)).any())
