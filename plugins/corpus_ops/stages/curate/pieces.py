"""Turns source files into pieces: consecutive rows, parsed, taken through the steps and hashed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import mix
from corpus_ops.engine import Context
from corpus_ops.errors import StepError
from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.documents import Batch, Documents
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.steps.applying import NO_RULE, Application, DocumentFailure, Prepared
from corpus_ops.steps.candidates import Candidates
from corpus_ops.steps.cleaning import MinChars
from corpus_ops.store.blobs import open_raw_files
from corpus_ops.store.index_rows import ROW, RULE_SHIFT, Table
from corpus_ops.store.manifests import RawFile, Reason
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

MOST_LINES = 2**32 - 1
_TINY_FILE_BYTES = 64 << 10
_JOINED_BYTES = 2 << 20

Batches = list[tuple[int, Batch]]  # each with the number of its file


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What is done to each batch of a job."""

    files: list[RawFile]
    normalize: Prepared | None  # before all else, so a text counts as having come in normalised
    steps: list[Prepared]
    with_signatures: bool


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Consecutive rows. In `rows` the documents come first, and `file` is the number of a row's batch."""

    batches: Batches
    original: Texts  # the documents' texts as the steps got them
    applied: Application
    rows: Table
    signatures: NDArray[np.uint8] | None  # of the documents that may be kept

    @property
    def documents(self) -> Documents:
        return Documents(self.applied.text, self.applied.meta)


def batches_of(
    store: Store, files: list[RawFile], settings: ReadSettings, context: Context
) -> Iterator[Callable[[], Batches]]:
    """Parsing is left to the caller's threads, but tiny files and members of archives are parsed here, and joined."""
    from corpus_ops.formats.reader import read_batches

    total = max(1, sum(file.size for file in files))
    joined: Batches = []
    joined_bytes = 0
    for number, (file, opened) in enumerate(zip(files, open_raw_files(store, files), strict=True)):
        is_tiny = file.size < _TINY_FILE_BYTES
        joins = is_tiny or format_of(file.name) in ARCHIVES
        reached = 0
        for parse in read_batches(opened, file.name, settings, context.memory):
            if joins:
                joined.append((number, batch := parse()))
                documents = batch.documents
                joined_bytes += documents.text.nbytes + documents.meta.nbytes + ROW.itemsize * len(batch.lines)
            if joined and (not joins or joined_bytes >= _JOINED_BYTES):
                yield joined.copy
                joined = []
                joined_bytes = 0
            if not joins:
                yield partial(_parsed, number, parse)
            if not is_tiny:
                position = max(reached, file.size if opened.closed else opened.tell())
                context.advance((position - reached) / total)
                reached = position
    if joined:
        yield joined.copy


def examine(examination: Examination, parse: Callable[[], Batches]) -> Piece:
    numbered = parse()
    batches = [batch for _, batch in numbered]
    text, meta = batches[0].documents.text, batches[0].documents.meta
    if len(batches) > 1:
        text = Texts.concatenate(batch.documents.text for batch in batches)
        meta = Texts.concatenate(batch.documents.meta for batch in batches)
    if examination.normalize:
        text = examination.normalize.measure(Candidates(text, meta)).text or text
    rows = _rows_of(batches)
    try:
        applied = Application(examination.steps, text, meta)
    except DocumentFailure as failure:
        number, batch = numbered[rows["file"][failure.row]]
        place = " ".join(filter(None, [examination.files[number].uri, batch.member]))
        raise StepError(f"{place} line {rows['line'][failure.row]}: {failure.cause}") from None

    documents = rows[: len(text)]
    is_removed = applied.rules != NO_RULE
    documents["digest"] = applied.digests
    documents["text_size"] = np.where(is_removed, text.sizes, applied.text.sizes)
    documents["meta_size"] = np.where(is_removed, meta.sizes, applied.meta.sizes)
    documents["reason"][is_removed] = _reasons(examination.steps)[applied.rules[is_removed]]
    documents["reason"][documents["text_size"] == 0] = Reason.EMPTY  # a step has left nothing of it
    signed = None
    if examination.with_signatures:
        from corpus_ops.similarity.minhash import signatures

        signed = signatures(applied.text)[documents["reason"] == Reason.KEPT]
    return Piece(batches=numbered, original=text, applied=applied, rows=rows, signatures=signed)


def _parsed(number: int, parse: Callable[[], Batch]) -> Batches:
    return [(number, parse())]


def _rows_of(batches: list[Batch]) -> Table:
    """The documents of all batches, then their empty rows, then their rejected ones."""
    rejected_lines = [np.array([row.line for row in batch.rejected], np.int64) for batch in batches]
    kinds = [batch.lines for batch in batches], [batch.empty_lines for batch in batches], rejected_lines
    parts = [part for kind in kinds for part in kind]
    sizes = [len(part) for part in parts]
    lines = np.concatenate(parts)
    rows = np.zeros(len(lines), ROW)
    rows["line"] = np.minimum(lines, MOST_LINES)
    rows["file"] = np.repeat(np.tile(np.arange(len(batches)), len(kinds)), sizes)
    rows["reason"] = np.repeat(np.repeat([Reason.KEPT, Reason.EMPTY, Reason.REJECTED], len(batches)), sizes)
    documents = sum(sizes[: len(batches)])
    rows["prefix"][documents:] = mix(lines[documents:].astype(np.uint64))
    return rows


def _reasons(steps: list[Prepared]) -> NDArray[np.uint32]:
    """By rule, what a row that it removes has as its `reason`."""
    owners = [prepared.step for prepared in steps for _ in prepared.rules]
    reasons = [
        Reason.SHORT if isinstance(step, MinChars) else Reason.REMOVED | number << RULE_SHIFT
        for number, step in enumerate(owners)
    ]
    return np.array(reasons, np.uint32)
