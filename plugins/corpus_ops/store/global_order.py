"""Reading sets of partitions: a frame at a time, and several sets as one shuffle order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.digests import shuffled_order
from corpus_ops.store.index_rows import KEY, Table, join
from corpus_ops.store.outputs import Partition, PartitionSet
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store


@dataclass(eq=False)
class Frame:
    """A few megabytes of a partition, which can be read alone."""

    store: Store
    partition: Partition
    page: int
    set_number: int = 0
    partition_number: int = 0

    @cached_property
    def keys(self) -> Table:
        return PageReader(self.store, self.partition.keys).read(self.page, self.page + 1).view(KEY)

    def read_lines(self) -> bytes:
        from corpus_ops.formats.frames import decompress_frame

        file = self.partition.file
        compressed = PageReader(self.store, file).read(self.page, self.page + 1)
        return decompress_frame(compressed.data, compression_of(file.path))


@dataclass(frozen=True)
class MergedRows:
    """Consecutive rows of the global order: those of `parts`, joined and then taken in `order`."""

    parts: list[tuple[Frame, int, int]]  # a frame, and the start and stop of its rows
    order: NDArray[np.intp]
    keys: Table  # joined like `parts`


def merged(store: Store, sets: Sequence[PartitionSet], holdout: bool) -> Iterator[MergedRows]:
    """Holds one frame of each set, and gives the rows up to where the first of those frames ends."""
    streams = [_frames_of(store, number, partition_set, holdout) for number, partition_set in enumerate(sets)]
    heads = {frame.set_number: (frame, 0) for stream in streams if (frame := next(stream, None))}
    while heads:
        last = min((frame.keys["key"][-1], frame.keys["tie"][-1]) for frame, _ in heads.values())
        parts = []
        for number, (frame, start) in list(heads.items()):
            stop = _rows_up_to(frame.keys, *last)
            if stop > start:
                parts.append((frame, start, stop))
                heads[number] = frame, stop
            if stop == len(frame.keys):
                if following := next(streams[number], None):
                    heads[number] = following, 0
                else:
                    del heads[number]
        keys = join([frame.keys[start:stop] for frame, start, stop in parts], KEY)
        order = np.arange(len(keys)) if len(parts) == 1 else shuffled_order(keys["key"], keys["tie"])
        yield MergedRows(parts, order, keys)


def _frames_of(store: Store, set_number: int, partition_set: PartitionSet, holdout: bool) -> Iterator[Frame]:
    for number, partition in enumerate(partition_set.partitions):
        if partition.holdout == holdout:
            for page in range(len(PageReader(store, partition.keys))):
                yield Frame(store, partition, page, set_number=set_number, partition_number=number)


def _rows_up_to(rows: Table, key: np.uint64, tie: np.uint64) -> int:
    keys = rows["key"]
    stop = int(keys.searchsorted(key, "right"))
    while stop and keys[stop - 1] == key and rows["tie"][stop - 1] > tie:
        stop -= 1
    return stop
