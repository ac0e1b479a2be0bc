"""The files of an export, each with the SHA-256 of what was written to it."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from corpus_ops.store.backends.contract import Backend
from corpus_ops.store.kinds import File

_LARGE_BYTES = 1 << 18


class SummedFiles:
    """Closing it abandons the files that are not committed."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.committed: list[File] = []
        self.hasher = ThreadPoolExecutor(1)
        self._opened: list[SummedFile] = []

    def open(self, path: str) -> "SummedFile":
        self._opened.append(SummedFile(self, path))
        return self._opened[-1]

    def write(self, path: str, chunks: Iterable[bytes]) -> None:
        file = self.open(path)
        for chunk in chunks:
            file.write(chunk)
        file.commit()

    def close(self) -> None:
        for file in self._opened:
            file.release()
        self.hasher.shutdown()


class SummedFile:
    closed = False  # pyarrow asks

    def __init__(self, files: SummedFiles, path: str) -> None:
        self._files = files
        self._path = path
        self._stack = ExitStack()
        self._draft = self._stack.enter_context(files.backend.draft())
        self._sha256: Any = hashlib.sha256()
        self._is_released = False

    def write(self, data: Any) -> None:
        if self._is_released:  # an abandoned Parquet writer still adds its footer
            return
        if len(data) < _LARGE_BYTES:
            self._sha256.update(data)
            self._draft.file.write(data)
            return
        hashing = self._files.hasher.submit(self._sha256.update, data)
        self._draft.file.write(data)
        self._draft.sync_ahead()
        hashing.result()

    def replace_start(self, data: bytes) -> None:
        """The last step before the commit."""
        file: Any = self._draft.file
        file.seek(0)
        file.write(data)
        file.seek(0)
        self._sha256 = hashlib.file_digest(file, "sha256")

    def commit(self) -> None:
        size = self._draft.file.tell()
        self._draft.commit(self._path)
        self._files.committed.append(File(self._path, size, self._sha256.hexdigest()))
        self.release()

    def release(self) -> None:
        self._is_released = True
        self._stack.close()
