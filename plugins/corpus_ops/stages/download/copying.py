"""Copies source files into the store."""

import io
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, structs

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.grouping import grouped
from corpus_ops.basics.redaction import redact
from corpus_ops.engine import Context
from corpus_ops.errors import InputError, ScratchLost
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import Missing, fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.run import Run
from corpus_ops.stages.tidying import DOWNLOADS
from corpus_ops.store import layout
from corpus_ops.store.blobs import PACK_BYTES, PACKED_FILE_BYTES, Packer, blob_draft
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store

_FILES_PER_JOB = 4096
_JOBS_AT_LEAST = 64  # for remote files, whose cost is the wait for each


class Wanted(NamedTuple):
    source: Source
    file: SourceFile
    stored: RawFile | None  # a copy that will do if the file turns out to be unchanged


class Failure(Struct, frozen=True):
    missing: bool
    message: str


@dataclass(frozen=True, kw_only=True)
class _Copying:
    store: Store
    source: Source
    credentials: Credentials | None
    receipt: str  # lists what an earlier attempt fetched that has not entered the log
    damaged: set[str]


def copy_files(run: Run, wanted: list[Wanted]) -> list[RawFile | Failure]:
    """Each file as the store now holds it."""
    jobs, sizes = [], []
    for (source, drop), of_drop in groupby(wanted, lambda each: (each.source, each.file.drop)):
        files = [(each.file, each.stored) for each in of_drop]
        is_remote = is_url(files[0][0].uri)
        most = min(_FILES_PER_JOB, math.ceil(len(files) / _JOBS_AT_LEAST)) if is_remote else _FILES_PER_JOB
        for part in grouped(files, partial(_cost, PACK_BYTES / most), PACK_BYTES):
            addresses = [file.address for file, _ in part]
            artifact = layout.scratch(DOWNLOADS, run.recipe.name, drop, source.name, addresses)
            copying = _Copying(
                store=run.store,
                source=source,
                credentials=run.request.credentials_for(source.conn_id),
                receipt=layout.manifest(artifact),
                damaged=run.log.damaged,
            )
            jobs.append(partial(_copy_part, copying, part))
            sizes.append(sum(file.size or 1 for file, _ in part))
            run.notes.scratch.add(artifact)
    # Many local files cost more Python than waiting, and threads would queue for the interpreter.
    waiting = len(wanted) < _FILES_PER_JOB or any(is_url(each.file.uri) for each in wanted)
    return [result for results in run.engine.map("Downloading", jobs, sizes, waiting=waiting) for result in results]


def fits(stored: RawFile, file: SourceFile, source: Source) -> bool:
    """Whether the version of `stored` says anything about `file`."""
    return stored.address == file.address and (source.sha256 or stored.sha256).lower() == stored.sha256


def described(stored: RawFile, file: SourceFile, source: Source) -> RawFile:
    """The copy, as that of `file`."""
    return structs.replace(
        stored, source=source.name, name=file.name, listed_in=redact(file.listed_in or ""), is_meant=True
    )


def _cost(least: float, pair: tuple[SourceFile, RawFile | None]) -> float:
    return max(pair[0].size or 0, least)


def _copy_part(
    copying: _Copying, files: list[tuple[SourceFile, RawFile | None]], context: Context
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
            copy, content = _copy(copying, file, stored, partial(_report, context, share, file.size))
        except InputError as error:
            results[number] = Failure(isinstance(error, Missing), str(error))
        else:
            results[number] = described(copy, file, copying.source)
            if content is not None:
                packer.add(number, described(copy, file, copying.source), content)
        if file.size is None:
            context.advance(share)
    packer.flush()
    results |= packer.stored
    new = [copy for number, copy in results.items() if isinstance(copy, RawFile) and copy != files[number][1]]
    if new:
        copying.store.write(copying.receipt, new)
    return list(results.values())


def _copy(
    copying: _Copying, file: SourceFile, stored: RawFile | None, on_bytes: Callable[[int], None]
) -> tuple[RawFile, bytes | None]:
    """The copy, and the content of a small file that is still to be packed."""
    with ExitStack() as stack:
        is_small = file.size is not None and file.size < PACKED_FILE_BYTES
        draft = None if is_small else stack.enter_context(blob_draft(copying.store))
        target = draft.file if draft else io.BytesIO()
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
            blob=layout.blob(fetched.sha256),
            offset=0,
        )
        target.seek(0)
        if fetched.size < PACKED_FILE_BYTES:
            return copy, target.read()
        if draft:
            draft.commit(copy.blob)
        else:  # it grew after it was listed
            copying.store.write_file(copy.blob, target.read())
        return copy, None


def _fetched_before(copying: _Copying) -> dict[str, RawFile]:
    try:
        files = copying.store.read(copying.receipt, list[RawFile]) or []
    except ScratchLost:
        return {}
    whole = set(filter(copying.store.has, {file.blob for file in files} - copying.damaged))
    return {file.address: file for file in files if file.blob in whole}


def _report(context: Context, share: float, size: int | None, count: int) -> None:
    context.advance(share * count / size if size else 0)
