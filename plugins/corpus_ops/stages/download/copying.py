"""Copies source files into the store."""

import hashlib
import io
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct, structs

from corpus_ops.basics.redaction import redact
from corpus_ops.engine import Context
from corpus_ops.errors import InputError, ScratchLost
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import Missing, fetch
from corpus_ops.sources.listing import SourceFile
from corpus_ops.store import layout
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import PACKED_FILE_BYTES, Store

PACK_BYTES = 16 << 20


class Failure(Struct, frozen=True):
    missing: bool
    message: str


@dataclass
class _Pack:
    """Small files on their way into one blob."""

    store: Store
    content: bytearray = field(default_factory=bytearray)
    members: list[RawFile] = field(default_factory=list)
    stored: list[RawFile] = field(default_factory=list)

    def add(self, file: RawFile, content: bytes) -> None:
        self.members.append(structs.replace(file, offset=len(self.content)))
        self.content += content
        if len(self.content) >= PACK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self.members:
            blob = layout.blob(hashlib.sha256(self.content).hexdigest())
            self.store.backend.write(blob, bytes(self.content))
            self.stored += [structs.replace(file, blob=blob) for file in self.members]
            self.content, self.members = bytearray(), []


def fetch_files(
    store: Store,
    receipt: str,
    source: Source,
    credentials: Credentials | None,
    files: list[SourceFile],
    taken_in: dict[str, RawFile],
    context: Context,
) -> dict[str, RawFile | Failure]:
    """By name, each file as the store now holds it. `taken_in` and the receipt say what need not be fetched again."""
    known = taken_in | _fetched_before(store, receipt)
    results: dict[str, RawFile | Failure] = {}
    pack = _Pack(store)
    for file in files:
        before = known.get(file.name)
        if before and not fits(before, file, source):
            before = None
        share = 1 / len(files)
        try:
            stored = _fetch(store, pack, source, credentials, file, before, partial(_report, context, share, file.size))
        except InputError as error:
            results[file.name] = Failure(isinstance(error, Missing), str(error))
        else:
            if stored:
                results[file.name] = stored
        if file.size is None:
            context.advance(share)
    pack.flush()
    results |= {file.name: file for file in pack.stored}
    new = [file for name, file in results.items() if isinstance(file, RawFile) and file != taken_in.get(name)]
    if new:
        store.write(receipt, new)
    return results


def fits(stored: RawFile, file: SourceFile, source: Source) -> bool:
    """Whether the version of `stored` says anything about `file`."""
    return stored.uri == redact(file.uri) and (source.sha256 or stored.sha256).lower() == stored.sha256


def _fetch(
    store: Store,
    pack: _Pack,
    source: Source,
    credentials: Credentials | None,
    file: SourceFile,
    before: RawFile | None,
    on_bytes: Callable[[int], None],
) -> RawFile | None:
    """None if the file went into the pack."""
    with ExitStack() as stack:
        small = file.size is not None and file.size < PACKED_FILE_BYTES
        draft = None if small else stack.enter_context(store.backend.draft())
        target = draft.file if draft else io.BytesIO()
        fetched = fetch(file, source, credentials, target, before.version if before else None, on_bytes)
        if fetched is None:
            return before
        if before and fetched.sha256 == before.sha256:
            return structs.replace(before, version=fetched.version)
        blob = layout.blob(fetched.sha256)
        stored = RawFile(
            source.name, file.name, redact(file.uri), fetched.version, fetched.sha256, fetched.size, blob, 0
        )
        target.seek(0)
        if fetched.size < PACKED_FILE_BYTES:
            pack.add(stored, target.read())
            return None
        if draft:
            draft.commit(blob)
        else:  # it grew after it was listed
            store.backend.write(blob, target.read())
        return stored


def _fetched_before(store: Store, receipt: str) -> dict[str, RawFile]:
    """What an attempt fetched that has not entered the log."""
    try:
        files = store.read(receipt, list[RawFile]) or []
    except ScratchLost:
        return {}
    present = {blob for blob in {file.blob for file in files} if store.backend.size(blob) is not None}
    return {file.name: file for file in files if file.blob in present}


def _report(context: Context, share: float, size: int | None, count: int) -> None:
    context.advance(share * count / size if size else 0)
