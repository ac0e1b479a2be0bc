"""Copies one file of a source, whole and unmixed, however often the transfer breaks."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO

from msgspec import Struct

from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.errors import InputError
from corpus_ops.recipe import Source
from corpus_ops.sources import content, local
from corpus_ops.sources.credentials import S3_SCHEMES, Credentials, scheme_of
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.transfer import PATIENCE, Body, Interrupted, Missing, Patience, Resume, persist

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
    download = _Download(file, source, credentials, target, known_version, on_bytes, patience)
    return persist(download.attempt, f"cannot fetch {redact(file.uri)}", patience, download.kept)


class _Download:
    def __init__(
        self,
        file: SourceFile,
        source: Source,
        credentials: Credentials | None,
        target: IO[bytes],
        known_version: str | None,
        on_bytes: Callable[[int], None] | None,
        patience: Patience,
    ) -> None:
        self._file, self._source, self._credentials, self._target = file, source, credentials, target
        self._known_version, self._on_bytes, self._patience = known_version, on_bytes, patience
        self._hash = hashlib.sha256()
        self._written = self._reported = 0
        self._resume_token: str | None = None
        self._size: int | None = None

    def kept(self) -> int:
        """The bytes that the next attempt need not fetch again."""
        return self._written if self._resume_token else 0

    def attempt(self) -> Fetched | None:
        with self._open(Resume(self._written, self._resume_token or "") if self.kept() else None) as body:
            if self._known_version is not None and body.version == self._known_version:
                return None
            for chunk in self._continue(body) if body.offset else self._start(body):
                self._write(chunk)
        digest, expected = self._hash.hexdigest(), self._source.sha256
        if expected and digest != expected.lower():
            if body.offset:
                self._resume_token = None
                raise Interrupted("the resumed file has the wrong sha256")
            raise InputError(f"its sha256 is {digest}, but the recipe expects {expected.lower()}")
        on_hub = scheme_of(self._file.uri) == "hf"  # whose listings and downloads name versions differently
        return Fetched(digest, self._written, (on_hub and self._file.version) or body.version)

    def _start(self, body: Body) -> Iterator[bytes]:
        if self._written or self._target.seek(0, 2):
            self._target.seek(0)
            self._target.truncate()
        self._hash, self._written, self._size = hashlib.sha256(), 0, body.size
        chunks, name = _whole(body), self._file.name
        # A server need not compress the same way twice, so an encoded body starts over.
        self._resume_token = None if (encoded := content.is_encoded(body, name)) else body.resume_token
        if encoded:
            chunks = content.decoded(chunks, name)
        if body.content_type is not None:
            chunks = content.refuse_web_page(chunks, body.content_type, name, self._source.format)
        return chunks

    def _continue(self, body: Body) -> Iterator[bytes]:
        same_size = self._size in (None, body.size)
        if not same_size or body.resume_token != self._resume_token or content.is_encoded(body, self._file.name):
            self._resume_token = None
            raise Interrupted("the file changed between two attempts")
        return _whole(body)

    def _write(self, chunk: bytes) -> None:
        self._target.write(chunk)
        self._hash.update(chunk)
        self._written += len(chunk)
        if self._on_bytes and self._written > self._reported:
            self._on_bytes(self._written - self._reported)
            self._reported = self._written

    def _open(self, resume: Resume | None) -> AbstractContextManager[Body]:
        uri = self._file.uri
        if not (scheme := scheme_of(uri)):
            return local.open_body(uri)
        credentials = _credentials_for(uri, self._source, self._credentials)
        if scheme in S3_SCHEMES:
            from corpus_ops.sources.s3 import S3Tree

            return S3Tree(uri, credentials, self._patience).open_body(uri, resume)
        from corpus_ops.sources import http, remote

        if is_http(uri):
            url, headers = uri, http.credential_headers(uri, credentials)
        elif scheme == "hf":
            url, headers = remote.hub_download(uri, credentials)
        else:
            return remote.RemoteTree(uri, credentials).open_body(uri)
        return http.open_body(url, headers, resume, self._known_version, self._patience)


def _whole(body: Body) -> Iterator[bytes]:
    position = body.offset
    for chunk in body.chunks:
        position += len(chunk)
        yield chunk
    if body.size is not None and position != body.size:
        raise Interrupted(f"{position:,} of {body.size:,} bytes arrived")


def _credentials_for(uri: str, source: Source, credentials: Credentials | None) -> Credentials | None:
    """A list may name any server. The connection is for the list's own, or for its own `host` if the list is local."""
    if credentials is None or not source.url_list:
        return credentials
    from corpus_ops.sources.http import same_origin

    home = source.uri
    if not scheme_of(home):
        home = _address_of(credentials)
    if is_http(uri) and is_http(home):
        return credentials if same_origin(home, uri) else None
    return credentials if scheme_of(uri) == scheme_of(home) else None


def _address_of(credentials: Credentials) -> str:
    kind, host = credentials.conn_type, credentials.host
    if kind not in ("http", "https"):
        return {"aws": "s3://", "huggingface": "hf://"}.get(kind or "", f"{kind}://")
    if not host:
        return ""
    address = host.rstrip("/") if is_http(host) else f"{credentials.schema or kind}://{host}"
    return f"{address}:{credentials.port}" if credentials.port else address
