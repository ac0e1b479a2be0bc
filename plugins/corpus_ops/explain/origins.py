"""Where the rows of a snapshot came from."""

import itertools
from bisect import bisect_right
from typing import Any

import numpy as np

from corpus_ops.snapshot.finding import find_snapshot
from corpus_ops.store.index_rows import ROW
from corpus_ops.store.manifests import FileList, GroupVerdicts, RawFile, Scan, Verdicts
from corpus_ops.store.pages import PageReader
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


class Origins:
    """Groups are numbered in the order in which the first copy wins."""

    def __init__(self, store: Store, snapshot: SnapshotManifest) -> None:
        self.store = store
        self.snapshot = snapshot
        self.groups: list[GroupVerdicts] = [
            judged for drop in snapshot.drops for judged in store.load(drop.verdicts, Verdicts).groups
        ]
        self._positions = list(itertools.accumulate((judged.read for judged in self.groups), initial=0))
        self._file_lists = {drop.date: drop.file_list for drop in snapshot.drops}
        self._files: dict[str, dict[tuple[str, str], RawFile]] = {}

    def first_group_of(self, drop: str) -> int:
        """A set of partitions numbers its groups from that of its first drop."""
        return next(number for number, judged in enumerate(self.groups) if judged.group.drop == drop)

    def scan(self, group: int) -> Scan:
        return self.store.load(self.groups[group].group.scan, Scan)

    def files(self, group: int) -> list[RawFile]:
        drop, source = self.groups[group].group.drop, self.groups[group].group.source
        if drop not in self._files:
            listed = self.store.load(self._file_lists[drop], FileList).files
            self._files[drop] = {(file.source, file.name): file for file in listed}
        return [self._files[drop][source, name] for name in self.scan(group).names]

    def segment_of(self, group: int, row: int) -> int:
        return bisect_right(self.scan(group).segments, row, key=lambda segment: segment.first_row) - 1

    def row(self, group: int, row: int) -> np.void:
        table = PageReader(self.store, self.scan(group).segments[self.segment_of(group, row)].table).read().view(ROW)
        return table[np.flatnonzero(table["row"] == row)[0]]

    def at_position(self, position: int) -> tuple[int, np.void]:
        group = bisect_right(self._positions, position) - 1
        return group, self.row(group, position - self._positions[group])

    def describe(self, group: int, row: np.void) -> dict[str, Any]:
        number, member = self.scan(group).part(int(row["file"]))
        file = self.files(group)[number]
        return {
            "drop": self.groups[group].group.drop,
            "source": file.source,
            "file": f"{file.uri}/{member}" if member else file.uri,
            "line": int(row["line"]),
            "digest": row["digest"].tobytes().hex() if row["text_size"] else None,
        }


def open_origins(store: Store, corpus: str | None, tag: str) -> Origins:
    return Origins(store, store.load(find_snapshot(store, corpus, tag), SnapshotManifest))
