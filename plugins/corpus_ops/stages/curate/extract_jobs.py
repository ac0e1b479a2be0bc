"""The job that extracts what the store lacks of a group's files, from their copies or from their source."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, NamedTuple

from corpus_ops.engine import Context
from corpus_ops.errors import InputError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.curate.extracting import Extraction, ExtractWriter
from corpus_ops.stages.curate.stored_batches import StoredBatch, StoredReader
from corpus_ops.store.blobs import open_raw_files
from corpus_ops.store.extracts import StoredText
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store


class Needed(NamedTuple):
    file: RawFile
    earlier: StoredText | None  # an extract that other early steps held pages back from
    at_source: SourceFile | str = ""  # for a file whose raw bytes are not kept: where it is, or why that is unknown


@dataclass(frozen=True, kw_only=True)
class ExtractJob:
    source: Source
    credentials: Credentials | None
    extraction: Extraction
    files: list[Needed]


class Extracted(NamedTuple):
    made: list[StoredText]
    faults: list[str]


def extract_files(store: Store, job: ExtractJob, context: Context) -> Extracted:
    """A file that cannot be read does not cost the others their text."""
    reader = StoredReader(store)
    wanted = [(each, lack) for each in job.files if (lack := _lack(reader, job, each))]
    copies = open_raw_files(store, [each.file for each, _ in wanted if each.file.blob])
    total = max(1, sum(each.file.size for each, _ in wanted))
    faults = []
    with ExitStack() as stack:
        writer = ExtractWriter(store, job.extraction, context, stack)
        for each, lack in wanted:
            try:
                with ExitStack() as scratch:
                    opened = next(copies) if each.file.blob else _fetch_again(job, each, lack, scratch)
                    writer.add(each.file, opened, each.earlier, each.file.size / total)
            except InputError as error:
                faults.append(str(error))
        return Extracted(writer.commit(), faults)


def _lack(reader: StoredReader, job: ExtractJob, needed: Needed) -> str | None:
    """What the file is needed for, if it is."""
    if needed.earlier is None:
        return "the store has no text of it for these settings"
    batches: Iterator[StoredBatch] = map(StoredBatch.unpacked, reader.packed_batches(needed.earlier))
    count = sum(map(job.extraction.early_steps.lacking, batches))
    return f"the steps now let {count:,} of its pages pass that were never extracted" if count else None


def _fetch_again(job: ExtractJob, needed: Needed, lack: str, scratch: ExitStack) -> IO[bytes]:
    cause = needed.at_source
    if isinstance(needed.at_source, SourceFile):
        copy = scratch.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            fetched = fetch(needed.at_source, job.source, job.credentials, copy)
            if fetched and fetched.sha256 == needed.file.sha256:
                copy.seek(0)
                return copy
            cause = "it has changed at its source"
        except InputError as error:
            cause = str(error)
    raise InputError(
        f"{needed.file.uri} must be read again, as {lack}. Its raw bytes were not kept, and it cannot be fetched: "
        f"{cause}. Put the file back, undo the change to the recipe, or `corpus-ops forget` it"
    )
