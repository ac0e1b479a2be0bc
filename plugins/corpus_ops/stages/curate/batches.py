"""The batches of a group of files, each from its copy in the store or from its extract."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from corpus_ops.engine import Context
from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.stages.curate.early_steps import EarlySteps
from corpus_ops.stages.curate.extract_keys import HoldsPages
from corpus_ops.stages.curate.stored_batches import StoredBatch, StoredReader
from corpus_ops.store.blobs import open_raw_files
from corpus_ops.store.extracts import StoredText
from corpus_ops.store.index_rows import ROW
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store

_TINY_FILE_BYTES = 64 << 10
_JOINED_BYTES = 2 << 20

Batches = list[tuple[int, Batch]]  # each with the number of its file
_Parsers = Iterator[tuple[Parser, float]]  # each with the share of its file that has been read


class Reading(NamedTuple):
    files: list[RawFile]
    settings: ReadSettings
    stored: dict[int, StoredText]  # by their number, the files that are read from an extract
    early_steps: EarlySteps
    memory: int


def batches_of(store: Store, reading: Reading, context: Context) -> Iterator[Callable[[], Batches]]:
    """Parsing is left to the caller's threads, but the batches that are small by nature are parsed here, and joined."""
    total = max(1, sum(file.size for file in reading.files))
    joined: Batches = []
    joined_bytes = 0
    for number, parsers in enumerate(_parsers_by_file(store, reading)):
        file = reading.files[number]
        is_tiny = file.size < _TINY_FILE_BYTES
        joins = is_tiny or _has_small_batches(file, reading.settings)
        reached = 0.0
        for parse, share in parsers:
            if joins:
                joined.append((number, batch := parse()))
                rows = len(batch.lines) + len(batch.skipped)
                joined_bytes += batch.documents.text.nbytes + batch.documents.meta.nbytes + ROW.itemsize * rows
            if joined and (not joins or joined_bytes >= _JOINED_BYTES):
                yield joined.copy
                joined = []
                joined_bytes = 0
            if not joins:
                yield partial(_parsed, number, parse)
            if not is_tiny and share > reached:
                context.advance((share - reached) * file.size / total)
                reached = share
    if joined:
        yield joined.copy


def _has_small_batches(file: RawFile, settings: ReadSettings) -> bool:
    by_name = format_of(file.name)
    return by_name in ARCHIVES or (settings.format or by_name) in ("html", "warc")


def _parsers_by_file(store: Store, reading: Reading) -> Iterator[_Parsers]:
    copies = open_raw_files(store, [file for number, file in enumerate(reading.files) if number not in reading.stored])
    reader = StoredReader(store)
    for number, file in enumerate(reading.files):
        if stored := reading.stored.get(number):
            pages = enumerate(reader.packed_batches(stored), 1)
            yield ((partial(_unpacked, page, reading.early_steps), done / stored.file.pages) for done, page in pages)
        else:
            yield _of_copy(file, next(copies), reading.settings, reading.memory)


def _of_copy(file: RawFile, opened: IO[bytes], settings: ReadSettings, memory: int) -> _Parsers:
    from corpus_ops.formats.input_file import InputFile
    from corpus_ops.formats.reader import read_unextracted

    for parse in read_unextracted(InputFile(opened, file.name, settings, memory)):
        yield partial(_without_pages, parse), 1 if opened.closed else opened.tell() / max(file.size, 1)


def _without_pages(parse: Parser) -> Batch:
    if (batch := parse()).is_html:
        raise HoldsPages
    return batch


def _unpacked(page: Any, early_steps: EarlySteps) -> Batch:
    stored = StoredBatch.unpacked(page)
    return stored.as_batch(early_steps.stand_ins(stored))


def _parsed(number: int, parse: Parser) -> Batches:
    return [(number, parse())]
