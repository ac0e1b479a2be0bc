"""Listing and reading through any other fsspec back end, among them the Hugging Face Hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

from corpus_ops.basics.redaction import scrub
from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.sources.credentials import Credentials, open_filesystem, scheme_of, secrets_of
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, Changed, Interrupted, Missing, Span
from corpus_ops.sources.tree import Entry, Tree

_VERSION_KEYS = ("blob_id", "ETag", "etag", "generation", "mtime", "modify", "last_modified", "created")
_DATA_SET = re.compile(
    r"hf://datasets/(?P<repository>[\w.-]+/[\w.-]+)(@(?P<revision>refs/(convert|pr)/[\w.-]+|[^/]+))?(/(?P<path>.*))?",
    re.DOTALL,
)


class RemoteTree(Tree):
    def __init__(self, uri: str, credentials: Credentials | None) -> None:
        self._credentials, self._on_hub = credentials, scheme_of(uri) == "hf"
        if self._on_hub:
            _data_set(uri)
        with self._faults():
            self._filesystem, _ = open_filesystem(uri, credentials)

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
    def open_body(self, uri: str, span: Span | None) -> Iterator[Body]:
        entry = self.entry(uri)
        if entry is None:
            raise Missing("there is no such file")
        if span and entry.size:
            with self._faults():
                stop = min(span.stop or entry.size, entry.size)
                part = self._filesystem.cat_file(self._path(uri), start=span.offset, end=stop)
            yield Body(iter([part]), entry.version, entry.size, offset=span.offset, is_span=True)
        else:
            yield Body(self._chunks(uri, entry), entry.version, entry.size)

    def _chunks(self, uri: str, before: Entry) -> Iterator[bytes]:
        with self._faults(), self._filesystem.open(self._path(uri), "rb") as file:
            while chunk := file.read(CHUNK_SIZE):
                yield chunk
        if self.entry(uri) != before:
            raise Changed

    def _path(self, uri: str) -> str:
        path = self._filesystem._strip_protocol(uri)
        if self._on_hub:
            try:
                self._filesystem.resolve_path(path)
            except FileNotFoundError:  # a wrong token must not look like an empty data set
                raise InputError("no such data set or revision, or it needs a token (conn_id or HF_TOKEN)") from None
        return str(path)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except CorpusError:
            raise
        except Exception as error:
            cause = scrub(error, *secrets_of(self._credentials)) or type(error).__name__
            status = getattr(getattr(error, "response", None), "status_code", None)
            if isinstance(error, FileNotFoundError | NotADirectoryError):
                raise Missing(cause) from None
            permanent = status in (400, 401, 403) or isinstance(error, PermissionError | ValueError)
            raise (InputError if permanent else Interrupted)(cause) from None


def hub_download(uri: str, credentials: Credentials | None) -> tuple[str, dict[str, str]]:
    """The HTTP address of a file on the Hub, and the headers that open it."""
    from huggingface_hub import get_token

    file = _data_set(uri)
    filesystem, _ = open_filesystem(uri, credentials)
    revision = quote(unquote(file["revision"] or "main"), safe="")
    url = f"{filesystem.endpoint}/datasets/{file['repository']}/resolve/{revision}/{quote(file['path'] or '')}"
    token = filesystem.token or get_token()
    return url, {"Authorization": f"Bearer {token.strip()}"} if token else {}


def _data_set(uri: str) -> re.Match[str]:
    if found := _DATA_SET.fullmatch(uri):
        return found
    raise SettingsError("an address on the Hub reads hf://datasets/OWNER/NAME[@REVISION][/PATH]")


def _entry(info: dict[str, Any]) -> Entry:
    name = info["name"].rstrip("/").rpartition("/")[2]
    if info["type"] == "directory":
        return Entry(name, "folder")
    stamp = next((info[key] for key in _VERSION_KEYS if info.get(key)), None)
    return Entry(name, "file", info.get("size"), stamp and f"{info.get('size')}-{stamp}")
