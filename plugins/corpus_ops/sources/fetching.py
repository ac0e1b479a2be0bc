"""Copies one file of a source, whole and unmixed, however often the transfer breaks."""

import hashlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from msgspec import Struct

from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError
from corpus_ops.recipe import Source
from corpus_ops.sources import content
from corpus_ops.sources.credentials import Credentials, scheme_of
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.transfer import PATIENCE, Body, ByteRange, Interrupted, Missing, Patience, persist
from corpus_ops.sources.transports import open_file

__all__ = ["Fetched", "Missing", "Patience", "fetch"]


class Fetched(Struct, frozen=True):
    sha256: str
    size: int
    version: str | None


def fetch(
    file: SourceFile,
    source: Source,
    credentials: Credentials | None,
    target: IO[bytes],
    known_version: str | None = None,
    on_bytes: Callable[[int], None] | None = None,
    patience: Patience = PATIENCE,
) -> Fetched | None:
    """Write `file` to `target`, or return None if it is still at `known_version`.

    `on_bytes` hears of each advance; bytes that are fetched a second time do not count.
    """
    if known_version is not None and file.version == known_version:
        return None
    download = _Download(
        file=file,
        source=source,
        credentials=credentials,
        target=target,
        known_version=known_version,
        on_bytes=on_bytes,
        patience=patience,
    )
    return persist(download.attempt, f"cannot fetch {redact(file.uri)}", patience, progress=download.kept)


@dataclass(repr=False)
class _Download:
    file: SourceFile
    source: Source
    credentials: Credentials | None
    target: IO[bytes]
    known_version: str | None
    on_bytes: Callable[[int], None] | None
    patience: Patience

    def __post_init__(self) -> None:
        self._hash = hashlib.sha256()
        self._written = 0
        self._reported = 0
        self._resume_token: str | None = None
        self._size: int | None = None

    def kept(self) -> int:
        """The bytes that the next attempt need not fetch again."""
        return self._written if self._resume_token else 0

    def attempt(self) -> Fetched | None:
        rest = ByteRange(self._written, token=self._resume_token) if self.kept() else None
        with open_file(self.file, self.credentials, self.patience, span=rest, known_version=self.known_version) as body:
            if self.known_version is not None and body.version == self.known_version:
                return None
            chunks = self._continue(body) if body.offset else self._start(body)
            for chunk in chunks:
                self._write(chunk)
        self._check_sha256(resumed=body.offset > 0)
        on_hub = scheme_of(self.file.uri) == "hf"  # whose listings and downloads name versions differently
        version = self.file.version if on_hub and self.file.version else body.version
        return Fetched(self._hash.hexdigest(), self._written, version)

    def _start(self, body: Body) -> Iterator[bytes]:
        if self._written or self.target.seek(0, io.SEEK_END):
            self.target.seek(0)
            self.target.truncate()
        self._hash = hashlib.sha256()
        self._written = 0
        self._size = body.size
        # A server need not compress the same way twice, so an encoded body starts over.
        self._resume_token = None if content.is_encoded(body, self.file.name) else body.resume_token
        return content.file_chunks(body, self.file.name, self.source.format)

    def _continue(self, body: Body) -> Iterator[bytes]:
        same_size = self._size in (None, body.size)
        if not same_size or body.resume_token != self._resume_token or content.is_encoded(body, self.file.name):
            self._resume_token = None
            raise Interrupted("the file changed between two attempts")
        return body.checked_chunks()

    def _write(self, chunk: bytes) -> None:
        self.target.write(chunk)
        self._hash.update(chunk)
        self._written += len(chunk)
        if self.on_bytes and self._written > self._reported:
            self.on_bytes(self._written - self._reported)
            self._reported = self._written

    def _check_sha256(self, resumed: bool) -> None:
        digest = self._hash.hexdigest()
        expected = (self.source.sha256 or digest).lower()
        if digest == expected:
            return
        if resumed:
            self._resume_token = None
            raise Interrupted("the resumed file has the wrong sha256")
        raise InputError(f"its sha256 is {digest}, but the recipe expects {expected}")
