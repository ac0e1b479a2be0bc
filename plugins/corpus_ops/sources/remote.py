"""Listing and reading through any other fsspec back end. The Hugging Face Hub is listed this way too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fsspec

from corpus_ops.basics.redaction import guard_library_logs, redact, scrub
from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.sources.credentials import Credentials, scheme_of, secrets_of
from corpus_ops.sources.http_faults import refusal
from corpus_ops.sources.hub import hub_address, hub_options
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, ByteRange, Changed, Interrupted, Missing
from corpus_ops.sources.tree import Entry, Tree

_VERSION_KEYS = ("blob_id", "ETag", "etag", "generation", "mtime", "modify", "last_modified", "created")


class RemoteTree(Tree):
    def __init__(self, uri: str, credentials: Credentials | None) -> None:
        self._credentials = credentials
        self._on_hub = scheme_of(uri) == "hf"
        if self._on_hub:
            hub_address(uri)  # refuses what is no data set
        options = hub_options(credentials) if self._on_hub else _login_options(credentials)
        with self._faults():
            self._filesystem = self._open_filesystem(uri, options)

    def entry(self, path: str) -> Entry | None:
        try:
            with self._faults():
                return _entry(self._filesystem.info(self._path(path)))
        except Missing:
            return None

    def entries(self, folder: str, prefix: str = "") -> list[Entry]:
        try:
            with self._faults():
                path = self._path(folder)
                found = self._filesystem.ls(path, detail=True)
        except Missing:
            return []
        return [_entry(info) for info in found if info["name"].strip("/") != path.strip("/")]

    @contextmanager
    def open_body(self, uri: str, span: ByteRange | None) -> Iterator[Body]:
        entry = self.entry(uri)
        if entry is None:
            raise Missing("there is no such file")
        if span and entry.size:
            with self._faults():
                stop = min(span.stop or entry.size, entry.size)
                part = self._filesystem.cat_file(self._path(uri), start=span.offset, end=stop)
            yield Body(iter([part]), entry.version, entry.size, offset=span.offset, is_part=True)
        else:
            yield Body(self._chunks(uri, entry), entry.version, entry.size)

    def _chunks(self, uri: str, before: Entry) -> Iterator[bytes]:
        with self._faults(), self._filesystem.open(self._path(uri), "rb") as file:
            while chunk := file.read(CHUNK_SIZE):
                yield chunk
        if self.entry(uri) != before:
            raise Changed

    def _open_filesystem(self, uri: str, options: dict[str, Any]) -> Any:
        guard_library_logs()
        try:
            filesystem, _ = fsspec.url_to_fs(uri, use_listings_cache=False, skip_instance_cache=True, **options)
        except (ImportError, ValueError, TypeError) as error:
            raise SettingsError(f"cannot open {redact(uri)}: {scrub(error, *secrets_of(self._credentials))}") from None
        filesystem.invalidate_cache()
        return filesystem

    def _path(self, uri: str) -> str:
        path = fsspec.core.strip_protocol(uri)
        if self._on_hub:
            try:
                self._filesystem.resolve_path(path)
            except FileNotFoundError as error:  # a wrong token must not look like an empty data set
                if isinstance(gated := _http_refusal(error), SettingsError):
                    raise gated from None
                raise InputError("no such data set or revision, or it needs a token (conn_id or HF_TOKEN)") from None
        return str(path)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except CorpusError:
            raise
        except Exception as error:
            raise _http_refusal(error) or self._fault(error) from None

    def _fault(self, error: Exception) -> CorpusError:
        cause = scrub(error, *secrets_of(self._credentials)) or type(error).__name__
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            return Missing(cause)
        return InputError(cause) if isinstance(error, PermissionError | ValueError) else Interrupted(cause)


def _http_refusal(error: Exception) -> CorpusError | None:
    """What the web server behind a library's error said, unless that was only "not found"."""
    response: Any = getattr(error, "response", None)
    if response is None:
        response = getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", None)
    return None if status is None or status == 404 else refusal(status, response.headers)


def _login_options(credentials: Credentials | None) -> dict[str, Any]:
    if credentials is None:
        return {}
    login = {"username": credentials.login, "password": credentials.password}
    return {key: value for key, value in login.items() if value} | credentials.extra


def _entry(info: dict[str, Any]) -> Entry:
    name = info["name"].rstrip("/").rpartition("/")[2]
    if info["type"] == "directory":
        return Entry(name, "folder")
    stamp = next((info[key] for key in _VERSION_KEYS if info.get(key)), None)
    return Entry(name, "file", info.get("size"), stamp and f"{info.get('size')}-{stamp}")
