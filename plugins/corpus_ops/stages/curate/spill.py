"""The shuffle's working copy of a scan: its documents, uncompressed, in files that are each in shuffle order.

The scan leaves it while it has the documents in hand, so a row is parsed once. Partitions, word counts and tokens are
then all made from it. It is scratch: it is removed after publishing, and made again if it is missing.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import Words, copies_of, shuffle_keys
from corpus_ops.formats.documents import Documents
from corpus_ops.store import layout
from corpus_ops.store.index_rows import Table
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Spill
from corpus_ops.store.pages import PageReader, writing
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts, offsets_of

_SMALLEST_PAGE_BYTES = 16 << 10
_MOST_PAGES = 2048


@dataclass(frozen=True)
class SpillPlan:
    artifact: str
    seed: int
    weight: float
    file_bytes: int


class _Entries(NamedTuple):
    documents: Documents
    first_row: int
    chosen: NDArray[np.int64]
    keys: Words
    sizes: NDArray[np.int64]


class SpillWriter:
    """Collects documents, and gives a call that writes each file, on any thread."""

    def __init__(self, store: Store, plan: SpillPlan) -> None:
        self._store = store
        self._plan = plan
        self._held: list[_Entries] = []
        self._held_bytes = 0

    def add(
        self, documents: Documents, first_row: int, digests: Words, wanted: NDArray[np.bool_]
    ) -> Iterator[Callable[[], File]]:
        from corpus_ops.stages.curate.spill_kernels import HEADER_BYTES

        # At least one copy, since the holdout takes documents whatever their weight.
        copies = np.maximum(copies_of(digests, self._plan.weight), 1) * wanted
        sizes = documents.text.sizes + documents.meta.sizes + HEADER_BYTES
        for copy in range(copies.max(initial=0)):
            chosen = np.flatnonzero(copies > copy)
            keys = shuffle_keys(self._plan.seed, digests[chosen], copy)
            self._held.append(_Entries(documents, first_row, chosen, keys, sizes[chosen]))
            self._held_bytes += int(sizes.sum())
            if self._held_bytes >= self._plan.file_bytes:
                yield from self.flush()

    def flush(self) -> Iterator[Callable[[], File]]:
        held, self._held = self._held, []
        self._held_bytes = 0
        if held:
            yield partial(_write_file, self._store, self._plan.artifact, held)

    def commit(self, files: list[File]) -> None:
        self._store.commit(self._plan.artifact, Spill(files))


def _write_file(store: Store, artifact: str, held: list[_Entries]) -> File:
    from corpus_ops.stages.curate.spill_kernels import scatter

    keys = np.concatenate([entries.keys for entries in held])
    order = np.argsort(keys)
    offsets = offsets_of(np.concatenate([entries.sizes for entries in held])[order])
    starts = np.empty(len(order), np.int64)
    starts[order] = offsets[:-1]
    records = np.empty(offsets[-1], np.uint8)
    done = 0
    for documents, first_row, chosen, own_keys, _ in held:
        text, meta = documents.text, documents.meta
        own_starts = starts[done : done + len(chosen)]
        scatter(records, own_starts, own_keys, chosen, first_row, text.data, text.offsets, meta.data, meta.offsets)
        done += len(chosen)
    held.clear()

    ends, page_keys = _pages(offsets, keys[order])
    # These files depend on the memory setting, so two attempts at once must not share a name.
    with writing(store, layout.index_file(artifact, os.urandom(8).hex(), "spill")) as writer:
        writer.pages(records, ends.tolist(), page_keys.tolist())
        return writer.commit()


def _pages(offsets: NDArray[np.int64], keys: Words) -> tuple[NDArray[np.int64], Words]:
    """Where each page of a file ends, and its key.

    A reader takes the page before its first key too. So a large record is a page of its own, and an empty one follows.
    """
    page_bytes = max(_SMALLEST_PAGE_BYTES, offsets[-1] // _MOST_PAGES)
    large = np.diff(offsets) >= page_bytes
    firsts = np.flatnonzero(large | (np.diff(offsets[:-1] // page_bytes, prepend=-1) > 0))
    pages = 1 + large[firsts]
    return np.repeat(offsets[np.append(firsts[1:], len(keys))], pages), np.repeat(keys[firsts], pages)


class SpillReader:
    def __init__(self, store: Store, spills: list[str]) -> None:
        self._store = store
        self._spills = spills
        self._readers: dict[int, list[PageReader]] = {}

    def gather(self, wanted: Table) -> Documents:
        """The documents of some rows of a keys table, which lie close together and in order."""
        from corpus_ops.stages.curate.spill_kernels import gather

        text, meta = _room_for(wanted["text_size"]), _room_for(wanted["meta_size"])
        by_group = np.argsort(wanted["group"], kind="stable")
        groups, firsts = np.unique(wanted["group"][by_group], return_index=True)
        for group, places in zip(groups.tolist(), np.split(by_group, firsts[1:]), strict=False):
            keys = wanted["key"][places]
            rows = wanted["row"][places].astype(np.int64)
            found = 0
            for reader in self._readers_of(group):
                records = reader.read_around(keys[0], keys[-1])
                found += gather(records, keys, rows, places, text.data, text.offsets, meta.data, meta.offsets)
            if found != len(places):
                raise self._store.damage(layout.manifest(self._spills[group]), "lacks documents")
        return Documents(text, meta)

    def _readers_of(self, group: int) -> list[PageReader]:
        if group not in self._readers:
            self._readers[group] = [
                PageReader(self._store, file) for file in self._store.load(self._spills[group], Spill).files
            ]
        return self._readers[group]


def _room_for(sizes: NDArray[np.uint32]) -> Texts:
    offsets = offsets_of(sizes)
    return Texts(np.empty(offsets[-1], np.uint8), offsets)
