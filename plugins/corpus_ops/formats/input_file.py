"""A file that is being read, with all that its reader needs to know."""

import errno
import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, cast

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX
from corpus_ops.formats.decompression import CHUNK_BYTES, decompressed
from corpus_ops.formats.detection import suffixes_of
from corpus_ops.formats.row_limits import UnpackLimit
from corpus_ops.formats.sampling import Sample
from corpus_ops.recipe.reading import ReadSettings

_SPOOLED_IN_MEMORY = 4 << 20


@dataclass(frozen=True)
class InputFile:
    file: IO[bytes]
    name: str
    settings: ReadSettings
    memory: int
    sample: Sample | None = None
    unpack_limit: UnpackLimit | None = None  # that of the outermost archive, for all that lies in it
    depth: int = 0  # the count of archives around it

    @property
    def compression(self) -> str | None:
        return COMPRESSION_BY_SUFFIX.get(suffixes_of(self.name)[1])

    @property
    def read_size(self) -> int:
        return min(self.sample.read_size, CHUNK_BYTES) if self.sample else CHUNK_BYTES

    def chunks(self, longest_read: int = CHUNK_BYTES) -> Iterator[bytes]:
        """The content, unpacked."""
        chunks = decompressed(self.file, self.compression, self.memory, min(self.read_size, longest_read))
        return self.unpack_limit.counted(chunks) if self.unpack_limit and self.compression else chunks


class ChunkFile(io.RawIOBase):
    """Chunks as a file, which can only move forward."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        start = self.read(size)
        self._rest = memoryview(start + self._rest)
        self._position -= len(start)
        return start

    def read(self, size: int = -1) -> bytes:
        return b"".join(self._take(size))

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence or offset < self._position:
            raise ValueError("a stream cannot be read backwards")
        for _ in self._take(offset - self._position):
            pass
        return self._position

    def tell(self) -> int:
        return self._position

    def _take(self, size: int) -> Iterator[memoryview]:
        while size > 0:
            if not self._rest:
                if (chunk := next(self._chunks, None)) is None:
                    return
                self._rest = memoryview(chunk)
            part = self._rest[:size]
            self._rest = self._rest[size:]
            self._position += len(part)
            size -= len(part)
            yield part


class WatchedFile(io.RawIOBase):
    """Remembers a fault of the file itself, since libraries raise OSError for bad content too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.fault: Exception | None = None
        self.longest_read: int | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> Any:
        try:
            return self._file.read(min(size, self.longest_read or size))
        except Exception as error:
            self.fault = error
            raise

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError as error:
            if error.errno != errno.EINVAL:  # which is a wrong place in the content
                self.fault = error
            raise

    def tell(self) -> int:
        return self._file.tell()


def first_bytes(file: IO[bytes], size: int) -> bytes:
    """Leaves the file at its start."""
    if isinstance(file, ChunkFile):
        return file.peek(size)
    start = file.read(size)
    file.seek(0)
    return start


@contextmanager
def spooled(chunks: Iterator[bytes]) -> Iterator[IO[bytes]]:
    """A copy that can be read in any order. It has no name, so nothing of it outlives the process."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY) as copy:
        for chunk in chunks:
            copy.write(chunk)
        copy.seek(0)
        yield cast(IO[bytes], copy)
