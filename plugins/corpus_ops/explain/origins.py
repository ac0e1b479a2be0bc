"""Where the rows of a snapshot came from."""

import itertools
from bisect import bisect_right
from typing import Any

import numpy as np

from corpus_ops.snapshot.finding import find_snapshot
from corpus_ops.store.index_rows import ROW
from corpus_ops.store.manifests import Group, GroupVerdicts, Listing, RawFile, Scan, Verdicts
from corpus_ops.store.pages import PageReader
from corpus_ops.store.snapshots import Drop, SnapshotManifest
from corpus_ops.store.store import Store


class Origins:
    """Units are numbered in the order in which the first copy wins."""

    def __init__(self, store: Store, snapshot: SnapshotManifest, drops: list[Drop] | None = None) -> None:
        self.store, self.snapshot = store, snapshot
        self.units: list[GroupVerdicts] = [
            unit
            for drop in (snapshot.drops if drops is None else drops)
            for unit in store.load(drop.verdicts, Verdicts).units
        ]
        self.numbers: dict[Group, int] = {judged.unit: number for number, judged in enumerate(self.units)}
        self._positions = list(itertools.accumulate((unit.read for unit in self.units), initial=0))
        self._listings = {drop.date: drop.listing for drop in snapshot.drops}
        self._files: dict[str, dict[tuple[str, str], RawFile]] = {}

    def scan(self, unit: int) -> Scan:
        return self.store.load(self.units[unit].unit.scan, Scan)

    def files(self, unit: int) -> list[RawFile]:
        drop, source = self.units[unit].unit.drop, self.units[unit].unit.source
        if drop not in self._files:
            listed = self.store.load(self._listings[drop], Listing).files
            self._files[drop] = {(file.source, file.name): file for file in listed}
        return [self._files[drop][source, name] for name in self.scan(unit).names]

    def segment_of(self, unit: int, row: int) -> int:
        return bisect_right(self.scan(unit).segments, row, key=lambda segment: segment.first_row) - 1

    def row(self, unit: int, row: int) -> np.void:
        table = PageReader(self.store, self.scan(unit).segments[self.segment_of(unit, row)].table).read().view(ROW)
        return table[np.flatnonzero(table["row"] == row)[0]]

    def at_position(self, position: int) -> tuple[int, np.void]:
        unit = bisect_right(self._positions, position) - 1
        return unit, self.row(unit, position - self._positions[unit])

    def describe(self, unit: int, row: np.void) -> dict[str, Any]:
        file = self.files(unit)[row["file"]]
        return {
            "drop": self.units[unit].unit.drop,
            "source": file.source,
            "file": file.uri,
            "line": int(row["line"]),
            "digest": row["digest"].tobytes().hex() if row["text_size"] else None,
        }


def open_origins(store: Store, corpus: str | None, tag: str) -> Origins:
    return Origins(store, store.load(find_snapshot(store, corpus, tag), SnapshotManifest))
