"""The chosen rows of a side in one shuffle order, a window of keys at a time.

Every set of partitions is sorted by key, so a window reads a few frames of each. Repeats have keys of their own, and
are dealt to their windows beforehand, through a temporary file.
"""

import math
import os
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import shuffled_order
from corpus_ops.basics.grouping import grouped
from corpus_ops.engine.base import Context
from corpus_ops.snapshot.exporting.rows import ROW_OVERHEAD_BYTES, ExportRows, RowForm, joined_facts
from corpus_ops.snapshot.mixing import Selection, repeat_keys
from corpus_ops.snapshot.sides import Side, TokenizedFrame
from corpus_ops.store.pages import key_ranges

# A frame at a window's edge is read twice, so a window should span several frames of each set.
_WINDOW_BYTES_PER_SET = 8 << 20
_FEW_WINDOWS = 1024  # each is a piece of every batch of repeats
_COPIES_OF_A_WINDOW = 4  # its frames, itself, and the two that wait and are written
_OBJECT_BYTES = 1024


@dataclass(frozen=True)
class Totals:
    """Of the chosen rows, by source."""

    documents: NDArray[np.int64]
    tokens: NDArray[np.int64]
    nbytes: NDArray[np.int64]
    available_tokens: NDArray[np.int64]  # of each document once, chosen or not


class ChosenRows:
    def __init__(self, side: Side, selection: Selection, form: RowForm) -> None:
        self.side = side
        self._selection = selection
        self._form = form
        self.totals = Totals(*sum(side.survey(self._count), np.zeros((4, len(side.sources)), np.int64)))

    def in_windows(self, context: Context, by_source: bool) -> Iterator[ExportRows]:
        """With `by_source`, the rows of each window are sorted by source first."""
        total = int(self.totals.nbytes.sum())
        if not total:
            return
        wanted = max(_WINDOW_BYTES_PER_SET * self.side.set_count, total // _FEW_WINDOWS)
        window_bytes = min(wanted, context.memory // (_COPIES_OF_A_WINDOW * context.threads))
        ranges = key_ranges(math.ceil(total / window_bytes))
        with tempfile.TemporaryFile() as file:
            repeats = _DealtRepeats(file, [low for low, _ in ranges])
            for batch in grouped(self._repeats(), lambda rows: rows.nbytes + _OBJECT_BYTES, window_bytes):
                repeats.deal(_sorted(batch, by_source=False))

            def window(number: int) -> ExportRows | None:
                parts = [*self._first_copies(*ranges[number]), *repeats.of_window(number)]
                return _sorted(parts, by_source) if parts else None

            yield from filter(None, context.in_order(partial(window, number) for number in range(len(ranges))))

    def _count(self, frame: TokenizedFrame) -> NDArray[np.int64]:
        copies = self._selection.copies(frame)
        lengths = frame.lengths + self._form.added_tokens
        sizes = self._form.sizes(frame) + ROW_OVERHEAD_BYTES
        amounts = copies, copies * lengths, copies * sizes, lengths * (frame.keys["copy"] == 0)
        return np.array([np.bincount(frame.sources, each, len(self.side.sources)) for each in amounts], np.int64)

    def _first_copies(self, low: int, high: int) -> Iterator[ExportRows]:
        for frame in self.side.frames(low, high):
            keys = frame.keys["key"]
            wanted = (keys >= np.uint64(low)) & (keys <= np.uint64(high)) & (self._selection.copies(frame) > 0)
            if wanted.any():
                rows = self._form.read(self.side, frame)
                yield rows if wanted.all() else rows.take(np.flatnonzero(wanted))  # a copy lets go of the rest

    def _repeats(self) -> Iterator[ExportRows]:
        if self._selection.copies_by_lot.max() < 2:
            return
        for frame, copies in self.side.survey(lambda frame: (frame, self._selection.copies(frame))):
            if copies.max() < 2:
                continue
            rows = self._form.read(self.side, frame)
            for repeat in range(1, copies.max()):
                repeated = rows.take(np.flatnonzero(copies > repeat))
                repeated.facts["key"] = repeat_keys(repeated.facts["key"], repeat)
                yield repeated


class _DealtRepeats:
    def __init__(self, file: IO[bytes], lowest_keys: list[int]) -> None:
        self._file = file
        self._lowest_keys = np.array(lowest_keys, np.uint64)
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)  # size and offset, by window

    def deal(self, rows: ExportRows) -> None:
        """`rows` are sorted by key."""
        bounds = [*rows.facts["key"].searchsorted(self._lowest_keys).tolist(), len(rows)]
        for window, (start, stop) in enumerate(pairwise(bounds)):
            if stop > start:
                piece = pickle.dumps(rows.take(np.arange(start, stop)))
                self._pieces[window].append((len(piece), self._file.tell()))
                self._file.write(piece)
        self._file.flush()

    def of_window(self, window: int) -> list[ExportRows]:
        return [pickle.loads(os.pread(self._file.fileno(), *piece)) for piece in self._pieces.get(window, ())]


def _sorted(parts: list[ExportRows], by_source: bool) -> ExportRows:
    facts = joined_facts(parts)
    order = shuffled_order(np.ascontiguousarray(facts["key"]), facts["tie"])
    if by_source:
        order = order[np.argsort(facts["source"][order], kind="stable")]
    return ExportRows.gather(parts, order)
