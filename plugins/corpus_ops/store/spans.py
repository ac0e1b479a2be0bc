"""Reading a few bytes from anywhere in large files. A checksum covers a whole page, so only sizes are checked."""

import mmap
import resource
from typing import Any

from corpus_ops.store.kinds import File
from corpus_ops.store.store import Store

_MOST_MAPS = 4096


class SpanReader:
    def __init__(self, store: Store, files: list[File]) -> None:
        self._store = store
        self._files = files
        self._maps: dict[int, mmap.mmap] = {}
        # Each map holds a file descriptor, and the trainer needs most of those.
        self._most_maps = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 8, _MOST_MAPS)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpanReader, (self._store, self._files)

    def read(self, number: int, start: int, stop: int) -> bytes | bytearray:
        """The bytes of file `number` from `start` up to `stop`."""
        if (mapped := self._maps.get(number)) is not None:
            return mapped[start:stop]
        file = self._files[number]
        if self._store.is_local and len(self._maps) < self._most_maps:
            self._maps[number] = self._map(file)
            return self._maps[number][start:stop]
        data = bytearray(stop - start)
        try:
            count = self._store.backend.read_into(file.path, start, memoryview(data))
        except FileNotFoundError:
            raise self._store.damage(file.path, "is missing") from None
        if count < len(data):
            raise self._store.damage(file.path, "is cut short")
        return data

    def _map(self, file: File) -> mmap.mmap:
        self._store.require_sizes([file])
        with self._store.open_unchecked(file.path) as opened:
            mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.madvise(mmap.MADV_RANDOM)  # or the system reads ahead what other ranks use
        return mapped
