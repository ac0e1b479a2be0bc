"""The documents of a partition's frames: from the spill while it is there, or else from the partition itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from corpus_ops.basics.grouping import grouped
from corpus_ops.errors import ScratchLost
from corpus_ops.formats.documents import Documents
from corpus_ops.stages.curate.spill import SpillReader
from corpus_ops.stages.shuffle.ordering import row_weights
from corpus_ops.store.global_order import Frame
from corpus_ops.store.index_rows import KEY, Table, join
from corpus_ops.store.kinds import File
from corpus_ops.store.outputs import Partition
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store


@dataclass(frozen=True)
class Spilled:
    spills: list[str]
    window_bytes: int  # how much text is gathered at once


def spilled_frames(store: Store, spilled: Spilled, keys: File, pages: range) -> Iterator[tuple[Table, Documents]]:
    reader = PageReader(store, keys)
    spill = SpillReader(store, spilled.spills)
    frames = (reader.read(page, page + 1).view(KEY) for page in pages)
    for window in grouped(frames, lambda frame: row_weights(frame).sum(), spilled.window_bytes):
        documents = spill.gather(join(window, KEY))
        start = 0
        for frame in window:
            stop = start + len(frame)
            yield frame, Documents(documents.text.slice(start, stop), documents.meta.slice(start, stop))
            start = stop


def partition_frames(
    store: Store, spilled: Spilled, partition: Partition, pages: range
) -> Iterator[tuple[Table, Callable[[], Documents]]]:
    """Each frame's keys, and a call that gives its documents on any thread."""
    done = 0
    if store.is_local:  # over a network the compressed partition is the cheaper one to read
        try:
            for keys, documents in spilled_frames(store, spilled, partition.keys, pages):
                yield keys, partial(Documents, documents.text, documents.meta)
                done += 1
        except ScratchLost:
            pass
    for page in pages[done:]:
        frame = Frame(store, partition, page)
        yield frame.keys, partial(_decoded, frame)


def all_pages(store: Store, keys: File) -> range:
    return range(len(PageReader(store, keys)))


def _decoded(frame: Frame) -> Documents:
    from corpus_ops.formats.partitions import decode_rows

    return decode_rows(frame.read_lines())
