"""Turns source files into pieces: consecutive rows, parsed, cleaned and hashed."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import digests_of, mix
from corpus_ops.engine import Context
from corpus_ops.formats.documents import Batch, Documents, Rejected
from corpus_ops.stages.curate.scan_settings import ScanSettings
from corpus_ops.store.blobs import open_raw_files
from corpus_ops.store.index_rows import ROW, Table
from corpus_ops.store.manifests import RawFile, Reason
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

MOST_LINES = 2**32 - 1
_TINY_FILE_BYTES = 64 << 10
_JOINED_BYTES = 2 << 20


@dataclass(frozen=True)
class Piece:
    """Consecutive rows. In `rows` the documents come first."""

    documents: Documents
    rows: Table
    signatures: NDArray[np.uint8] | None  # of the documents that may be kept
    rejected: list[tuple[int, Rejected]]  # with the file's number
    repaired: int


_Batches = Callable[[], list[tuple[int, Batch]]]


def batches_of(store: Store, files: list[RawFile], settings: ScanSettings, context: Context) -> Iterator[_Batches]:
    """Parsing is left to the caller's threads, but tiny files are parsed here and travel together."""
    from corpus_ops.formats.reader import read_batches

    total = max(1, sum(file.size for file in files))
    joined: list[tuple[int, Batch]] = []
    joined_bytes = 0
    for number, (file, opened) in enumerate(zip(files, open_raw_files(store, files), strict=True)):
        tiny = file.size < _TINY_FILE_BYTES
        reached = 0
        for parse in read_batches(opened, file.name, settings.read, context.memory):
            if tiny:
                joined.append((number, batch := parse()))
                joined_bytes += (
                    batch.documents.text.nbytes + batch.documents.meta.nbytes + ROW.itemsize * len(batch.lines)
                )
            if joined and (not tiny or joined_bytes >= _JOINED_BYTES):
                yield joined.copy
                joined = []
                joined_bytes = 0
            if not tiny:
                yield partial(_parsed, number, parse)
                position = max(reached, file.size if opened.closed else opened.tell())
                context.advance((position - reached) / total)
                reached = position
    if joined:
        yield joined.copy


def _parsed(number: int, parse: Callable[[], Batch]) -> list[tuple[int, Batch]]:
    return [(number, parse())]


def examine(settings: ScanSettings, with_signatures: bool, parse: _Batches) -> Piece:
    numbers, batches = zip(*parse(), strict=True)
    text, meta = batches[0].documents.text, batches[0].documents.meta
    if len(batches) > 1:
        text = Texts.concatenate(batch.documents.text for batch in batches)
        meta = Texts.concatenate(batch.documents.meta for batch in batches)
    if settings.nfc:
        from corpus_ops.steps.clean import normalize_nfc

        text = normalize_nfc(text)

    rejected = [(number, row) for number, batch in zip(numbers, batches, strict=True) for row in batch.rejected]
    groups = [*(batch.lines for batch in batches), *(batch.empty_lines for batch in batches)]
    lines = np.concatenate([*groups, np.array([row.line for _, row in rejected], np.int64)])
    rows = np.zeros(len(lines), ROW)
    count = len(text)
    first_rejected = len(rows) - len(rejected)
    rows["line"] = np.minimum(lines, MOST_LINES)
    rows["file"][:first_rejected] = np.repeat(numbers * 2, [len(group) for group in groups])
    rows["file"][first_rejected:] = [number for number, _ in rejected]
    rows["reason"][count:], rows["reason"][first_rejected:] = Reason.EMPTY, Reason.REJECTED
    rows["prefix"][count:] = mix(lines[count:].astype(np.uint64))
    view = text.data.data
    rows["digest"][:count] = digests_of(view[start:stop] for start, stop in itertools.pairwise(text.offsets.tolist()))
    rows["text_size"][:count], rows["meta_size"][:count] = text.sizes, meta.sizes
    if settings.min_chars:
        from corpus_ops.steps.clean import is_short

        rows["reason"][:count][is_short(text, settings.min_chars)] = Reason.SHORT
    signed = None
    if with_signatures:
        from corpus_ops.similarity.minhash import signatures

        signed = signatures(text)[rows["reason"][:count] == Reason.KEPT]
    return Piece(Documents(text, meta), rows, signed, rejected, sum(batch.repaired for batch in batches))
