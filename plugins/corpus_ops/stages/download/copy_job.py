"""The job that fetches some files of one source and drop."""

import io
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from corpus_ops.basics.redaction import redact
from corpus_ops.engine import Context
from corpus_ops.errors import InputError, ScratchLost
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import Missing, fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.store import layout
from corpus_ops.store.blobs import PACKED_FILE_BYTES, Packer, blob_draft
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store

if TYPE_CHECKING:
    from corpus_ops.stages.download.streaming import Streamer, Streaming


class Failure(Struct, frozen=True):
    missing: bool
    message: str


@dataclass(frozen=True, kw_only=True)
class Copying:
    store: Store
    source: Source
    credentials: Credentials | None
    receipt: str  # lists what an earlier attempt fetched that has not entered the log
    damaged: set[str]
    streaming: "Streaming | None"  # for a source whose raw files are not kept


def fits(stored: RawFile, file: SourceFile, source: Source) -> bool:
    """Whether the version of `stored` says anything about `file`."""
    return stored.address == file.address and (source.sha256 or stored.sha256).lower() == stored.sha256


def described(stored: RawFile, file: SourceFile, source: Source) -> RawFile:
    """The copy, as that of `file`."""
    return structs.replace(
        stored, source=source.name, name=file.name, listed_in=redact(file.listed_in or ""), is_meant=True
    )


def copy_part(
    copying: Copying, files: list[tuple[SourceFile, RawFile | None]], context: Context
) -> list[RawFile | Failure]:
    with ExitStack() as stack:
        streamer = copying.streaming.open(copying.store, context, stack) if copying.streaming else None
        results = _copy_each(copying, files, streamer, context)
        if streamer:
            streamer.commit()
    pairs = zip(results, files, strict=True)
    if new := [copy for copy, (_, stored) in pairs if isinstance(copy, RawFile) and copy != stored]:
        copying.store.write(copying.receipt, new)
    return results


def _copy_each(
    copying: Copying, files: list[tuple[SourceFile, RawFile | None]], streamer: "Streamer | None", context: Context
) -> list[RawFile | Failure]:
    fetched_before = _fetched_before(copying)
    results: dict[int, RawFile | Failure] = {}
    packer = Packer(copying.store)
    share = 1 / len(files)
    for number, (file, stored) in enumerate(files):
        stored = fetched_before.get(file.address, stored)
        if stored and not fits(stored, file, copying.source):
            stored = None
        try:
            copy, content = _copy(copying, file, stored, streamer, partial(_report, context, share, file.size))
        except InputError as error:
            results[number] = Failure(isinstance(error, Missing), str(error))
        else:
            results[number] = described(copy, file, copying.source)
            if content is not None:
                packer.add(number, described(copy, file, copying.source), content)
        if file.size is None:
            context.advance(share)
    packer.flush()
    return list((results | packer.stored).values())


def _copy(
    copying: Copying,
    file: SourceFile,
    stored: RawFile | None,
    streamer: "Streamer | None",
    on_bytes: Callable[[int], None],
) -> tuple[RawFile, bytes | None]:
    """The copy, and the content of a small file that is still to be packed."""
    with ExitStack() as stack:
        is_small = file.size is not None and file.size < PACKED_FILE_BYTES
        draft = None if is_small or streamer else stack.enter_context(blob_draft(copying.store))
        target = draft.file if draft else stack.enter_context(tempfile.TemporaryFile()) if streamer else io.BytesIO()
        known_version = stored.version if stored else None
        fetched = fetch(file, copying.source, copying.credentials, target, known_version, on_bytes)
        if stored and (fetched is None or fetched.sha256 == stored.sha256):
            return structs.replace(stored, version=fetched.version if fetched else stored.version), None
        assert fetched
        copy = RawFile(
            source=copying.source.name,
            name=file.name,
            uri=redact(file.uri),
            variant=file.variant,
            version=fetched.version,
            sha256=fetched.sha256,
            size=fetched.size,
            blob="" if streamer else layout.blob(fetched.sha256),
            offset=0,
        )
        target.seek(0)
        if streamer:
            streamer.take(copy, target)
            return copy, None
        if fetched.size < PACKED_FILE_BYTES:
            return copy, target.read()
        if draft:
            draft.commit(copy.blob)
        else:  # it grew after it was listed
            copying.store.write_file(copy.blob, target.read())
        return copy, None


def _fetched_before(copying: Copying) -> dict[str, RawFile]:
    try:
        files = copying.store.read(copying.receipt, list[RawFile]) or []
    except ScratchLost:
        return {}
    whole = set(filter(copying.store.has, {file.blob for file in files if file.blob} - copying.damaged))
    return {file.address: file for file in files if file.blob in whole or (copying.streaming and not file.blob)}


def _report(context: Context, share: float, size: int | None, count: int) -> None:
    context.advance(share * count / size if size else 0)
