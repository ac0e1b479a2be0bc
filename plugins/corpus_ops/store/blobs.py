"""The store's copies of source files. A large file is a blob of its own, and small ones share a pack."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import IO

import msgspec

from corpus_ops.store import layout
from corpus_ops.store.backends.contract import Draft
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import FileList, RawFile
from corpus_ops.store.store import Store

PACKED_FILE_BYTES = 1 << 20  # smaller source files share a blob
PACK_BYTES = 16 << 20


class Packer:
    """Collects small files into packs."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._content = bytearray()
        self._members: dict[int, RawFile] = {}
        self.stored: dict[int, RawFile] = {}  # by the caller's number, each with its blob and offset

    def add(self, number: int, file: RawFile, content: bytes) -> None:
        self._members[number] = msgspec.structs.replace(file, offset=len(self._content))
        self._content += content
        if len(self._content) >= PACK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._members:
            blob = layout.blob(hashlib.sha256(self._content).hexdigest())
            self._store.backend.write(blob, bytes(self._content))
            self.stored |= {number: msgspec.structs.replace(file, blob=blob) for number, file in self._members.items()}
            self._content.clear()
            self._members.clear()


def blob_draft(store: Store) -> AbstractContextManager[Draft]:
    return store.backend.draft()


def open_raw_files(store: Store, files: Iterable[RawFile]) -> Iterator[IO[bytes]]:
    """Each source file in turn, checked. It is open until the next is asked for."""
    pack_path, pack = "", b""
    for file in files:
        if file.size >= PACKED_FILE_BYTES:
            with store.open_file(File(file.blob, file.size, file.sha256)) as opened:
                yield opened
            continue
        if file.blob != pack_path:
            with store.open_unchecked(file.blob) as opened:
                pack_path, pack = file.blob, opened.read()
        content = io.BytesIO(pack[file.offset : file.offset + file.size])
        store.check(file.blob, content, file.sha256)
        yield content


def commit_file_list(store: Store, drop: str, files: Iterable[RawFile]) -> str:
    file_list = FileList(drop, sorted(files, key=lambda file: (file.source, file.name, file.address)))
    artifact = FileList.artifact(msgspec.Raw(msgspec.json.encode(file_list)), label=drop)
    store.commit_first(artifact, file_list)
    return artifact
