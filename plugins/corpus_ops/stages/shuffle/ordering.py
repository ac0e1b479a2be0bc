"""Sorts the keys of a set's kept rows, and cuts them into partitions and frames. It reads no text."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from corpus_ops.basics.digests import Partitioner, shuffle_keys, shuffled_order, tie_breakers
from corpus_ops.basics.grouping import grouped
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.verdicts import training_copies
from corpus_ops.store import layout
from corpus_ops.store.index_rows import KEY, VERDICT, Table, join, rows_in_order, take
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import GroupVerdicts, Reason, Scan
from corpus_ops.store.outputs import PartitionKeys
from corpus_ops.store.pages import PageReader, key_ranges, write_table, writing
from corpus_ops.store.store import Store

# A frame ends where its rows' weight passes a multiple of this, so content alone decides the compressed bytes.
FRAME_BYTES = 4 << 20
_ROW_WEIGHT = 64
_SORT_BYTES_PER_ROW = 4 * KEY.itemsize + 48
_MOST_SORTED_ROWS = 1 << 22  # more only costs cache misses


def totals(groups: list[GroupVerdicts], holdout: bool) -> tuple[int, int]:
    """The rows and the text bytes of one side's partitions."""
    if holdout:
        return sum(each.by_reason[Reason.HOLDOUT.word] for each in groups), sum(each.holdout_bytes for each in groups)
    return sum(each.copies for each in groups), sum(each.train_bytes for each in groups)


def order_rows(
    store: Store, paths: list[str], groups: list[GroupVerdicts], seed: int, holdout: bool, context: Context
) -> list[PartitionKeys]:
    """Write the keys of each partition to its path."""
    rows, text_bytes = totals(groups, holdout)
    most_rows = min(_MOST_SORTED_ROWS, context.memory // _SORT_BYTES_PER_ROW)
    partitioner = Partitioner(len(paths), rows, text_bytes)

    def pieces() -> Iterator[tuple[int, Table]]:
        for chunk in _sorted(store, _keys(store, groups, seed, holdout), rows, most_rows):
            numbers, firsts = np.unique(partitioner.assign(chunk["text_size"]), return_index=True)
            yield from zip(numbers.tolist(), np.split(chunk, firsts[1:]), strict=False)
            context.advance(len(chunk) / max(rows, 1))

    filled = [
        _write_keys(store, paths[number], map(itemgetter(1), group))
        for number, group in groupby(pieces(), itemgetter(0))
    ]
    return filled + [_write_keys(store, path, []) for path in paths[len(filled) :]]


def _keys(store: Store, groups: list[GroupVerdicts], seed: int, holdout: bool) -> Iterator[Table]:
    for number, judged in enumerate(groups):
        verdicts = PageReader(store, judged.file)
        for page, segment in enumerate(store.load(judged.group.scan, Scan).segments):
            rows = rows_in_order(store, segment)
            reasons = verdicts.read(page, page + 1).view(VERDICT)["reason"]
            copies = reasons == Reason.HOLDOUT if holdout else training_copies(rows, reasons, judged.group.weight)
            for copy in range(int(copies.max())):
                chosen = take(rows, copies > copy)
                keys = np.empty(len(chosen), KEY)
                keys["key"] = shuffle_keys(seed, chosen["digest"], copy)
                keys["tie"] = tie_breakers(chosen["digest"])
                keys["group"] = number
                keys["copy"] = copy
                for field in ("row", "text_size", "meta_size"):
                    keys[field] = chosen[field]
                yield keys


def _sorted(store: Store, tables: Iterable[Table], rows: int, most_rows: int) -> Iterator[Table]:
    """In memory if they fit; otherwise through sorted scratch files, which are read back by key range."""
    if rows <= most_rows:
        yield _sort(list(tables))
        return
    scratch = layout.scratch("keys", os.urandom(16).hex())
    files: list[File] = []
    try:
        for group in grouped(tables, len, most_rows):
            keys = _sort(group)
            files.append(write_table(store, layout.index_file(scratch, len(files), "keys"), keys, keys["key"]))
            del keys
        readers = [PageReader(store, file) for file in files]
        for low, high in key_ranges(math.ceil(rows / most_rows)):
            yield _sort([reader.read_rows(KEY, "key", low, high) for reader in readers])
    finally:
        store.discard(scratch)


def _sort(tables: list[Table]) -> Table:
    keys = join(tables, KEY)
    tables.clear()
    return take(keys, shuffled_order(np.ascontiguousarray(keys["key"]), keys["tie"]))


def _write_keys(store: Store, path: str, chunks: Iterable[Table]) -> PartitionKeys:
    unfinished = np.empty(0, KEY)
    weight = 0
    rows = 0
    text_bytes = 0
    with writing(store, path) as writer:
        for chunk in chunks:
            rows += len(chunk)
            text_bytes += int(chunk["text_size"].sum(dtype=np.int64))
            keys = join([unfinished, chunk], KEY)
            weights = row_weights(keys)
            starts = weight + np.cumsum(weights) - weights
            firsts = np.flatnonzero(np.diff(starts // FRAME_BYTES)) + 1
            *frames, unfinished = np.split(keys, firsts)
            for frame in frames:
                writer.page(frame, int(frame["key"][0]))
            weight = int(starts[-len(unfinished)])
        if len(unfinished):
            writer.page(unfinished, int(unfinished["key"][0]))
        return PartitionKeys(writer.commit(), rows, text_bytes)


def row_weights(keys: Table) -> Table:
    return keys["text_size"].astype(np.int64) + keys["meta_size"] + _ROW_WEIGHT
