"""A snapshot's rows and tokens as one stream in the global shuffle order, shared among ranks."""

import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.formats.frames import iter_rows
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.store.global_order import Frame, MergedRows, merged
from corpus_ops.store.outputs import PartitionSet, TokenSet
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store
from corpus_ops.texts import offsets_of

T = TypeVar("T")


@dataclass
class Portion:
    """Rank r of W gets the items r, r + W, r + 2W and so on, but for its first `start`."""

    rank: int
    world_size: int
    start: int
    cycle: bool
    holdout: bool

    def __post_init__(self) -> None:
        # A NumPy integer from a checkpoint would overflow in the products below.
        self.rank, self.world_size, self.start = map(operator.index, (self.rank, self.world_size, self.start))
        if not 0 <= self.rank < self.world_size:
            raise SettingsError(f"rank must be at least 0 and below world_size ({self.world_size}), not {self.rank}")
        if self.start < 0:
            raise SettingsError(f"start must not be negative, and is {self.start}")

    @property
    def first(self) -> int:
        return self.start * self.world_size + self.rank


class _PerSet(Generic[T]):
    """What was loaded for each set's current frame."""

    def __init__(self, load: Callable[[Frame], T]) -> None:
        self._load = load
        self._held: dict[int, tuple[Frame, T]] = {}

    def __getitem__(self, frame: Frame) -> T:
        if frame.set_number not in self._held or self._held[frame.set_number][0] is not frame:
            self._held[frame.set_number] = frame, self._load(frame)
        return self._held[frame.set_number][1]


def documents(
    store: Store, sets: list[PartitionSet], portion: Portion, with_source: bool = False
) -> Iterator[dict[str, Any]]:
    total = sum(part.rows for each in sets for part in each.partitions if part.holdout == portion.holdout)
    lines = _PerSet(lambda frame: frame.read_lines().split(b"\n"))
    wanted = portion.first
    offset = _start_of_pass(wanted, total, portion)
    for rows in _merged_rows(store, sets, portion):
        chosen = rows.order[wanted - offset :: portion.world_size].tolist()
        if chosen:
            joined = [line for frame, start, stop in rows.parts for line in lines[frame][start:stop]]
            parsed = iter_rows(b"\n".join([joined[row] for row in chosen]))
            if with_source:
                sources = _sources(sets, rows)
                parsed = (document | {"source": sources[row]} for document, row in zip(parsed, chosen, strict=True))
            yield from parsed
        wanted += len(chosen) * portion.world_size
        offset += len(rows.order)


def _sources(sets: list[PartitionSet], rows: MergedRows) -> list[str]:
    return [
        sets[frame.set_number].groups[group].source
        for frame, start, stop in rows.parts
        for group in frame.keys["group"][start:stop].tolist()
    ]


def batches(
    store: Store, sets: list[PartitionSet], tokens: list[TokenSet], shape: tuple[int, int], portion: Portion
) -> Iterator[NDArray[np.int64]]:
    total = sum(file.tokens for each in tokens for file in each.files if file.holdout == portion.holdout)
    size = shape[0] * shape[1]
    # Every rank gets as many batches as the others, so that none waits for a step that never comes.
    steps = None if portion.cycle else max(0, total // (size * portion.world_size) - portion.start)
    return itertools.islice(_batches(store, sets, _TokenReader(store, tokens), total, shape, portion), steps)


def _batches(
    store: Store, sets: list[PartitionSet], reader: "_TokenReader", total: int, shape: tuple[int, int], portion: Portion
) -> Iterator[NDArray[np.int64]]:
    size = shape[0] * shape[1]
    batch = np.empty(size, np.int64)
    filled = 0
    wanted = portion.first * size
    offset = _start_of_pass(wanted, total, portion)
    for rows in _merged_rows(store, sets, portion):
        end = offset + reader.count(rows)
        tokens = reader.read(rows) if wanted < end else np.empty(0)
        while wanted < end:
            piece = tokens[wanted - offset :][: size - filled]
            batch[filled : filled + len(piece)] = piece
            filled += len(piece)
            wanted += len(piece)
            if filled == size:
                yield batch.reshape(shape)
                batch = np.empty(size, np.int64)
                filled = 0
                wanted += (portion.world_size - 1) * size
        offset = end


class _TokenReader:
    def __init__(self, store: Store, tokens: list[TokenSet]) -> None:
        self._store = store
        self._token_sets = tokens
        self._offsets = _PerSet(self._load_offsets)
        self._ids = _PerSet(self._load_ids)

    def count(self, rows: MergedRows) -> int:
        return sum(int(self._offsets[frame][stop] - self._offsets[frame][start]) for frame, start, stop in rows.parts)

    def read(self, rows: MergedRows) -> NDArray[Any]:
        parts = [(self._ids[frame], self._offsets[frame][start : stop + 1]) for frame, start, stop in rows.parts]
        if len(parts) == 1:
            ids, offsets = parts[0]
            return ids[offsets[0] : offsets[-1]]
        joined = np.concatenate([ids[offsets[0] : offsets[-1]] for ids, offsets in parts])
        lengths = np.concatenate([np.diff(offsets) for _, offsets in parts])
        ordered = lengths[rows.order]
        shifts = offsets_of(lengths)[rows.order] - offsets_of(ordered)[:-1]
        return joined.take(np.repeat(shifts, ordered) + np.arange(len(joined)))

    def _load_offsets(self, frame: Frame) -> NDArray[np.int64]:
        file = self._token_sets[frame.set_number].file_of(frame.partition_number)
        return offsets_of(PageReader(self._store, file.lengths).read(frame.page, frame.page + 1).view("<u4"))

    def _load_ids(self, frame: Frame) -> NDArray[Any]:
        token_set = self._token_sets[frame.set_number]
        reader = PageReader(self._store, token_set.file_of(frame.partition_number).file)
        ids = reader.read(frame.page + 1, frame.page + 2).view(token_set.dtype)
        return np.roll(ids, -1) if LAYOUTS[token_set.format].end_token_first else ids


def _start_of_pass(position: int, total: int, portion: Portion) -> int:
    if portion.cycle and not total:
        raise SettingsError(
            f"there is nothing to cycle over: the {'holdout' if portion.holdout else 'corpus'} is empty"
        )
    return position // total * total if portion.cycle else 0


def _merged_rows(store: Store, sets: list[PartitionSet], portion: Portion) -> Iterator[MergedRows]:
    for _ in itertools.count() if portion.cycle else range(1):
        yield from merged(store, sets, portion.holdout)
