"""Reads source files through: the only place where they are parsed."""

import base64
import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import digests_of, mix
from corpus_ops.engine import Context
from corpus_ops.errors import InputError
from corpus_ops.formats.documents import Batch, Documents, Rejected
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.stages.curate.spill import SpillPlan, SpillWriter
from corpus_ops.store import layout
from corpus_ops.store.index_rows import ROW, Table, join, take
from corpus_ops.store.manifests import File, RawFile, Reason, Scan, Segment
from corpus_ops.store.pages import PageWriter, write_table, writing
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

_SEGMENT_ROWS = 1 << 17
_TINY_FILE_BYTES = 64 << 10
_JOINED_BYTES = 2 << 20
_SHOWN_REJECTIONS = 3
_MOST_LINES = 2**32 - 1


class ScanSettings(msgspec.Struct, frozen=True):
    read: ReadSettings
    nfc: bool
    min_chars: int
    near: bool


@dataclass(frozen=True)
class _Piece:
    """Consecutive rows. In `rows` the documents come first."""

    documents: Documents
    rows: Table
    signatures: NDArray[np.uint8] | None  # of the documents that may be kept
    rejected: list[tuple[int, Rejected]]  # with the file's number
    repaired: int


def scan_files(
    store: Store,
    artifact: str | None,
    files: list[RawFile],
    settings: ScanSettings,
    spill_plan: SpillPlan,
    context: Context,
) -> str | None:
    """Write the spill and, if it is asked for, the scan. Return what is wrong if a file cannot be read."""
    spill = SpillWriter(store, spill_plan)
    with ExitStack() as stack:
        scan = _ScanWriter(store, artifact, [file.name for file in files], stack) if artifact else None
        examine = partial(_examine, settings, settings.near and scan is not None)
        pieces = context.in_order(partial(examine, batches) for batches in _batches(store, files, settings, context))
        try:
            spill.commit(list(context.in_order(_record(pieces, spill, scan, files[-1].name))))
        except InputError as error:
            store.discard(spill_plan.artifact)
            return str(error)
        if scan:
            scan.commit()
    return None


def _record(
    pieces: Iterator[_Piece], spill: SpillWriter, scan: "_ScanWriter | None", name: str
) -> Iterator[Callable[[], File]]:
    """Numbers the rows, and gives the calls that write the spill."""
    first_row = 0
    for piece in pieces:
        if first_row + len(piece.rows) > _MOST_LINES:
            raise InputError(f"{name} has over {_MOST_LINES:,} rows: split it")
        piece.rows["row"] = np.arange(first_row, first_row + len(piece.rows))
        rows = piece.rows[: len(piece.documents)]
        yield from spill.add(piece.documents, first_row, rows["digest"], rows["reason"] == Reason.KEPT)
        if scan:
            scan.add(piece)
        first_row += len(piece.rows)
    yield from spill.flush()


_Batches = Callable[[], list[tuple[int, Batch]]]


def _batches(store: Store, files: list[RawFile], settings: ScanSettings, context: Context) -> Iterator[_Batches]:
    """Parsing is left to the caller's threads, but tiny files are parsed here and travel together."""
    from corpus_ops.formats.reader import read_batches

    total = max(1, sum(file.size for file in files))
    joined: list[tuple[int, Batch]] = []
    joined_bytes = 0
    for number, (file, opened) in enumerate(zip(files, store.open_raw_files(files), strict=True)):
        tiny, reached = file.size < _TINY_FILE_BYTES, 0
        for parse in read_batches(opened, file.name, settings.read, context.memory):
            if tiny:
                joined.append((number, batch := parse()))
                joined_bytes += (
                    batch.documents.text.nbytes + batch.documents.meta.nbytes + ROW.itemsize * len(batch.lines)
                )
            if joined and (not tiny or joined_bytes >= _JOINED_BYTES):
                yield joined.copy
                joined, joined_bytes = [], 0
            if not tiny:
                yield partial(_parsed, number, parse)
                position = max(reached, file.size if opened.closed else opened.tell())
                context.advance((position - reached) / total)
                reached = position
    if joined:
        yield joined.copy


def _parsed(number: int, parse: Callable[[], Batch]) -> list[tuple[int, Batch]]:
    return [(number, parse())]


def _examine(settings: ScanSettings, with_signatures: bool, parse: _Batches) -> _Piece:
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
    rows, count = np.zeros(len(lines), ROW), len(text)
    first_rejected = len(rows) - len(rejected)
    rows["line"] = np.minimum(lines, _MOST_LINES)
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
    return _Piece(Documents(text, meta), rows, signed, rejected, sum(batch.repaired for batch in batches))


class _ScanWriter:
    def __init__(self, store: Store, artifact: str, names: list[str], stack: ExitStack) -> None:
        self._store, self._artifact, self._names, self._stack = store, artifact, names, stack
        self._tables: list[Table] = []
        self._signatures: list[NDArray[np.uint8]] = []
        self._segments: list[Segment] = []
        self._first_rejections: list[tuple[int, int, str]] = []
        self._rejections: PageWriter | None = None
        self._written = self._rows = self._rejected = self._repaired = 0

    def add(self, piece: _Piece) -> None:
        self._tables.append(piece.rows)
        if piece.signatures is not None:
            self._signatures.append(piece.signatures)
        self._rows += len(piece.rows)
        self._repaired += piece.repaired
        if piece.rejected:
            self._set_aside(piece.rejected)
        if self._rows - self._written >= _SEGMENT_ROWS:
            self._write_segment()

    def commit(self) -> None:
        self._write_segment()
        rejections = self._rejections.commit() if self._rejections else None
        counts = self._rows, self._rejected, self._repaired
        self._store.commit(
            self._artifact, Scan(self._names, *counts, self._first_rejections, self._segments, rejections)
        )

    def _set_aside(self, rejected: list[tuple[int, Rejected]]) -> None:
        if self._rejections is None:
            self._rejections = self._stack.enter_context(writing(self._store, layout.rejected_file(self._artifact)))
        records = [
            {"file": self._names[number], "line": row.line, "reason": row.reason, **_whole(row.raw)}
            for number, row in rejected
        ]
        self._rejections.write(msgspec.json.Encoder().encode_lines(records))
        self._rejected += len(rejected)
        room = _SHOWN_REJECTIONS - len(self._first_rejections)
        self._first_rejections += [(number, row.line, row.reason) for number, row in rejected[:room]]

    def _write_segment(self) -> None:
        if self._rows == self._written:
            return
        path = partial(layout.index_file, self._artifact, len(self._segments))
        rows = join(self._tables, ROW)
        rows = take(rows, np.argsort(rows["prefix"], kind="stable"))
        table, signatures = write_table(self._store, path("rows"), rows, rows["prefix"]), None
        if self._signatures:
            with writing(self._store, path("signatures")) as writer:
                candidates = np.sort(rows["row"][rows["reason"] == Reason.KEPT])
                writer.page(candidates)
                writer.page(np.concatenate(self._signatures))
                signatures = writer.commit()
        self._segments.append(Segment(self._written, len(rows), table, signatures))
        self._tables, self._signatures, self._written = [], [], self._rows


def _whole(raw: bytes) -> dict[str, str]:
    try:
        return {"row": raw.decode()}
    except UnicodeDecodeError:
        return {"row_base64": base64.b64encode(raw).decode()}
