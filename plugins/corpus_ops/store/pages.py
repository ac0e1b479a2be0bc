"""Files that can be read, and checked, a part at a time.

A file is a sequence of pages. Its manifest entry holds, for each page, the smallest key in it, where it ends, and the
CRC-32 of the file up to there. So any span of pages is one read and one check, and a sorted file is read by key range.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from corpus_ops.store import layout
from corpus_ops.store.backends.contract import Draft
from corpus_ops.store.kinds import File
from corpus_ops.store.store import Store

PAGE = np.dtype([("key", "<u8"), ("end", "<u8"), ("crc", "<u4")])
LAST_KEY = 2**64 - 1
_TABLE_PAGE_ROWS = 1024
_SYNC_BYTES = 2 << 20


class PageWriter:
    def __init__(self, store: Store, draft: Draft, path: str) -> None:
        self._store = store
        self._draft = draft
        self._path = path
        self._durable = not layout.is_scratch(path)
        self._sha256 = hashlib.sha256()
        self._pages: list[tuple[int, int, int]] = []
        self._crc = 0
        self._flushed = 0
        self.size = 0

    def write(self, data: Any) -> None:
        """Add bytes to a file that is only ever read whole."""
        self._put(_as_bytes(data))

    def page(self, data: Any, key: int = 0) -> None:
        view = _as_bytes(data)
        self.pages(view, [len(view)], [key])

    def pages(self, data: Any, ends: list[int], keys: list[int]) -> None:
        view, start = _as_bytes(data), 0
        for end, key in zip(ends, keys, strict=True):
            self._crc = crc32(view[start:end], self._crc)
            self._pages.append((key, self.size + end, self._crc))
            start = end
        self._put(view)

    def table(self, rows: NDArray[Any], keys: NDArray[Any]) -> None:
        """Add rows of one size that are sorted by `keys`."""
        starts = range(0, len(rows), _TABLE_PAGE_ROWS)
        ends = [min(start + _TABLE_PAGE_ROWS, len(rows)) * rows.itemsize for start in starts]
        self.pages(rows, ends, keys[::_TABLE_PAGE_ROWS].tolist())

    def commit(self) -> File:
        sha256 = self._sha256.hexdigest() if self._durable else ""
        self._store.require_promised(self._path, sha256)
        self._draft.commit(self._path, durable=self._durable)
        return File(self._path, self.size, sha256, np.array(self._pages, PAGE).tobytes())

    def _put(self, view: memoryview) -> None:
        self._draft.file.write(view)
        self.size += len(view)
        if self._durable:
            self._sha256.update(view)
            if self.size - self._flushed >= _SYNC_BYTES:
                self._draft.sync_ahead()
                self._flushed = self.size


@contextmanager
def writing(store: Store, path: str) -> Iterator[PageWriter]:
    with store.backend.draft() as draft:
        yield PageWriter(store, draft, path)


def write_table(store: Store, path: str, rows: NDArray[Any], keys: NDArray[Any]) -> File:
    with writing(store, path) as writer:
        writer.table(rows, keys)
        return writer.commit()


class PageReader:
    def __init__(self, store: Store, file: File) -> None:
        self._store = store
        self.file = file
        pages = np.frombuffer(file.pages, PAGE)
        self.keys = pages["key"].copy()
        self._ends = pages["end"]
        self._crcs = pages["crc"]

    def __len__(self) -> int:
        return len(self.keys)

    def offset(self, page: int) -> int:
        return int(self._ends[page - 1]) if page else 0

    def read(self, first: int = 0, stop: int | None = None) -> NDArray[np.uint8]:
        """The bytes of the pages from `first` up to `stop`."""
        stop = len(self) if stop is None else stop
        if stop <= first:
            return np.empty(0, np.uint8)
        data = np.empty(self.offset(stop) - self.offset(first), np.uint8)
        try:
            count = self._store.backend.read_into(self.file.path, self.offset(first), data.data)
        except FileNotFoundError:
            raise self._store.damage(self.file.path, "is missing") from None
        self.check(data[:count], first, stop)
        return data

    def check(self, data: NDArray[np.uint8], first: int, stop: int) -> None:
        whole = len(data) == self.offset(stop) - self.offset(first)
        if not whole or crc32(data.data, int(self._crcs[first - 1]) if first else 0) != self._crcs[stop - 1]:
            raise self._store.damage(self.file.path, "does not match its checksum")

    def pages_around(self, low: int, high: int) -> range:
        """The pages that may hold keys from `low` to `high`, both included."""
        first = max(int(self.keys.searchsorted(np.uint64(low))) - 1, 0)
        return range(first, int(self.keys.searchsorted(np.uint64(high), "right")))

    def read_around(self, low: int, high: int) -> NDArray[np.uint8]:
        pages = self.pages_around(low, high)
        return self.read(pages.start, pages.stop)

    def read_rows(self, dtype: np.dtype[Any], key: str, low: int, high: int) -> NDArray[Any]:
        """The rows of a table whose field `key` lies from `low` to `high`, both included."""
        rows = self.read_around(low, high).view(dtype)
        keys = rows[key]
        return rows[keys.searchsorted(np.uint64(low)) : keys.searchsorted(np.uint64(high), "right")]


def key_ranges(count: int) -> list[tuple[int, int]]:
    """`count` equal spans that cover all 64-bit keys."""
    return [((number << 64) // count, ((number + 1) << 64) // count - 1) for number in range(count)]


def _as_bytes(data: Any) -> memoryview:
    return (
        np.ascontiguousarray(data).reshape(-1).view(np.uint8).data if isinstance(data, np.ndarray) else memoryview(data)
    )
