"""The job that reads a share of some source files where they lie, and leaves their documents in a working file."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO

from corpus_ops.engine import Context
from corpus_ops.errors import InputError
from corpus_ops.formats.documents import Documents
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.sources.credentials import Credentials, scheme_of
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.curate.extract_keys import extract_key, may_need_extract
from corpus_ops.stages.curate.stored_batches import StoredBatch, StoredReader
from corpus_ops.store.blobs import blob_draft, open_raw_files
from corpus_ops.store.extracts import ExtractFinder
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store


@dataclass(frozen=True, kw_only=True)
class SharesJob:
    path: str
    source: Source
    settings: ReadSettings
    credentials: Credentials | None
    files: list[tuple[SourceFile | RawFile, float]]  # each with the share of it to read


def read_shares(store: Store, job: SharesJob, context: Context) -> RawFile:
    """The documents as JSON Lines. A file that cannot be read gives none: the run for its own drop will name it."""
    from corpus_ops.formats.partitions import encode_rows

    finder = ExtractFinder(store)
    with blob_draft(store) as draft:
        for file, share in job.files:
            with tempfile.TemporaryFile() as rows:
                try:
                    for documents in _share(store, job, finder, (file, share), context.memory):
                        rows.write(encode_rows(documents).data)
                except InputError:
                    continue
                rows.seek(0)
                shutil.copyfileobj(rows, draft.file)
            context.advance(1 / len(job.files))
        size = draft.file.tell()
        draft.file.seek(0)
        sha256 = hashlib.file_digest(draft.file, "sha256").hexdigest()  # type: ignore[call-overload]
        draft.commit(job.path, durable=False)
    name = f"{job.path}.jsonl"  # the path is this run's own, and so is all that is made from the file
    return RawFile(job.source.name, name, uri=name, version=None, sha256=sha256, size=size, blob=job.path, offset=0)


def size_of(source: Source, credentials: Credentials | None, file: SourceFile, context: Context) -> int:
    """For a file whose listing does not tell. One that cannot be opened has nothing to give."""
    from corpus_ops.sources.ranges import open_lazily

    try:
        with open_lazily(file, source, credentials) as (_, size):
            return size
    except InputError:
        return 0


def _share(
    store: Store, job: SharesJob, finder: ExtractFinder, part: tuple[SourceFile | RawFile, float], memory: int
) -> Iterator[Documents]:
    from corpus_ops.formats.excerpting import phase_of, read_share, thinned
    from corpus_ops.formats.input_file import InputFile

    file, share = part
    if isinstance(file, RawFile) and may_need_extract(file, job.settings):
        stored = finder.by_key.get(extract_key(file, job.settings))
        if stored or not file.blob:
            pages = StoredReader(store).packed_batches(stored) if stored else ()
            batches = (StoredBatch.unpacked(page).as_batch({}) for page in pages)
            yield from (batch.documents for batch in thinned(batches, share, phase_of(file.name, file.size)))
            return
    with _open(store, job, file) as (opened, size):
        # By its address, so that the sample is the same whether or not the store has a copy yet.
        is_local = not scheme_of(file.uri)
        yield from read_share(InputFile(opened, file.name, job.settings, memory), size, share, is_local=is_local)


def _open(store: Store, job: SharesJob, file: SourceFile | RawFile) -> AbstractContextManager[tuple[IO[bytes], int]]:
    from corpus_ops.sources.ranges import open_lazily

    return _open_copy(store, file) if isinstance(file, RawFile) else open_lazily(file, job.source, job.credentials)


@contextmanager
def _open_copy(store: Store, file: RawFile) -> Iterator[tuple[IO[bytes], int]]:
    for opened in open_raw_files(store, [file]):
        yield opened, file.size
