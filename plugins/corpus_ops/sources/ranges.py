"""A file of a source, read where it lies: little more is downloaded than is read."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO, Any

from corpus_ops.basics.redaction import redact
from corpus_ops.recipe import Source
from corpus_ops.sources import content
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.transfer import PATIENCE, Body, ByteRange, Changed, Interrupted, Patience, Result, persist
from corpus_ops.sources.transports import open_file

_SMALLEST_REQUEST = 64 << 10
_LARGEST_REQUEST = 16 << 20
_READ_AHEAD = 0.25  # of what has been read in a row, so that a long reading takes few requests


@contextmanager
def open_lazily(
    file: SourceFile, source: Source, credentials: Credentials | None, patience: Patience = PATIENCE
) -> Iterator[tuple[IO[bytes], int]]:
    """The bytes that `fetch` would copy, as a seekable file, and their number.

    Opening and reading raise what `fetch` raises, and StillChanging if the file is replaced meanwhile.
    A server without ranges is read from the start to the furthest byte asked for. One that tells no size, or only that
    of an encoded body, is read to its end, since nothing else gives the size.
    """
    with closing(_Parts(file, source, credentials, patience)) as parts:
        size = parts.open()
        with io.BufferedReader(_LazyFile(parts, size)) as reader:
            yield reader, size


class _Parts:
    """Gives any part of one version of a file: by a request for it, or else from a copy that grows as needed."""

    def __init__(self, file: SourceFile, source: Source, credentials: Credentials | None, patience: Patience) -> None:
        self._file = file
        self._format = source.format
        self._credentials = credentials
        self._patience = patience
        self._first_body: Body | None = None
        self._head = b""
        self._resources = ExitStack()
        self._copy: IO[bytes] | None = None
        self._chunks: Iterator[bytes] = iter(())

    def open(self) -> int:
        return self._persist(self._find_size)

    def read(self, start: int, stop: int) -> bytes:
        """The bytes from `start` on: at least one, and none from `stop` on."""
        if start < len(self._head):
            return self._head[start:stop]
        return self._persist(lambda: self._read_once(ByteRange(start, stop)))

    def close(self) -> None:
        self._copy = None
        self._resources.close()

    def _find_size(self) -> int:
        self._first_body = None
        self._head = self._read_once(ByteRange(0, _SMALLEST_REQUEST))
        assert self._first_body
        size = self._first_body.size
        if size is None or content.is_encoded(self._first_body, self._file.name):
            return self._copy_up_to(None).tell()
        return size

    def _read_once(self, span: ByteRange) -> bytes:
        if self._copy is None:
            body = self._request(span)
            if body.is_part and not content.is_encoded(body, self._file.name):
                with self._resources:
                    return self._read_part(body, span)
            if body.is_part:  # a part of an encoded body cannot be decoded
                self.close()
                body = self._request(None)
            self._chunks = content.file_chunks(body, self._file.name, self._format)
            self._copy = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        assert span.stop
        copy = self._copy_up_to(span.stop)
        copy.seek(span.offset)
        return copy.read(span.stop - span.offset)

    def _request(self, span: ByteRange | None) -> Body:
        body = self._resources.enter_context(open_file(self._file, self._credentials, self._patience, span=span))
        first = self._first_body = self._first_body or body
        # A server may name a version only once the file has settled.
        if body.size != first.size or (first.version and body.version != first.version):
            raise Changed
        return body

    def _read_part(self, body: Body, span: ByteRange) -> bytes:
        assert span.stop
        chunks = body.chunks
        if span.offset == 0 and body.content_type is not None:
            chunks = content.refuse_web_page(chunks, body.content_type, self._file.name, self._format)
        wanted = span.stop - span.offset
        part = bytearray()
        for chunk in chunks:
            part += chunk
            if len(part) > wanted:
                break
        if body.size and not part:
            raise Interrupted("no bytes arrived")
        return bytes(part[:wanted])

    def _copy_up_to(self, stop: int | None) -> IO[bytes]:
        assert self._copy
        copied = self._copy.seek(0, io.SEEK_END)
        while (stop is None or copied < stop) and (chunk := next(self._chunks, None)) is not None:
            copied += self._copy.write(chunk)
        return self._copy

    def _persist(self, step: Callable[[], Result]) -> Result:
        def attempt() -> Result:
            try:
                return step()
            except BaseException:
                self.close()  # the next attempt needs a new body
                raise

        return persist(attempt, f"cannot fetch {redact(self._file.uri)}", self._patience)


class _LazyFile(io.RawIOBase):
    def __init__(self, parts: _Parts, size: int) -> None:
        self._parts = parts
        self._size = size
        self._position = 0
        self._block = b""
        self._block_start = 0
        self._read_in_a_row = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise OSError("cannot seek to before the start of a file")
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._block_start < len(self._block):
            self._load_block(len(buffer))
        start = self._position - self._block_start
        part = self._block[start : start + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _load_block(self, wanted: int) -> None:
        follows_on = self._position == self._block_start + len(self._block)
        self._read_in_a_row = self._read_in_a_row + len(self._block) if follows_on else 0
        length = max(wanted, _SMALLEST_REQUEST, int(self._read_in_a_row * _READ_AHEAD))
        stop = min(self._position + min(length, _LARGEST_REQUEST), self._size)
        self._block = self._parts.read(self._position, stop)
        self._block_start = self._position
