"""Writes a scan: the index of its rows, their signatures, what the steps found, and the rejected rows."""

import base64
from collections import Counter
from contextlib import ExitStack
from functools import partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import text_digests
from corpus_ops.formats.documents import Batch
from corpus_ops.stages.curate.pieces import Piece
from corpus_ops.stages.curate.step_counter import StepCounter
from corpus_ops.store import layout
from corpus_ops.store.index_rows import ORIGINAL, ROW, Table, join, take
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Reason, Scan, Segment
from corpus_ops.store.pages import PageWriter, write_table, writing
from corpus_ops.store.step_results import Removals
from corpus_ops.store.store import Store
from corpus_ops.texts import Texts

_SEGMENT_ROWS = 1 << 17
_SHOWN_REJECTIONS = 3
_LISTED_MEMBERS = 1000


class _Rejections:
    """Sets rejected rows aside, and notices the files that give nothing else."""

    def __init__(self, store: Store, artifact: str, stack: ExitStack) -> None:
        self._open = lambda: stack.enter_context(writing(store, layout.rejected_file(artifact)))
        self._writer: PageWriter | None = None
        self._first_of_part: dict[int, tuple[int, int, str]] = {}
        self._fruitful: set[int] = set()
        self.first: list[tuple[int, int, str]] = []
        self.rows = 0
        self.size = 0

    def add(self, part: int, name: str, batch: Batch) -> None:
        if len(batch.lines) or len(batch.empty_lines) or batch.skipped:
            self._fruitful.add(part)
        if not batch.rejected:
            return
        self._writer = self._writer or self._open()
        records = [{"file": name, "line": row.line, "reason": row.reason, **_whole(row.raw)} for row in batch.rejected]
        self._writer.write(msgspec.json.Encoder().encode_lines(records))
        self.rows += len(records)
        self.size += sum(len(row.raw) for row in batch.rejected)
        places = [(part, row.line, row.reason) for row in batch.rejected[:_SHOWN_REJECTIONS]]
        self.first = [*self.first, *places][:_SHOWN_REJECTIONS]
        self._first_of_part.setdefault(part, places[0])

    def barren(self) -> list[tuple[int, int, str]]:
        return [first for part, first in self._first_of_part.items() if part not in self._fruitful][:_SHOWN_REJECTIONS]

    def commit(self) -> File | None:
        return self._writer.commit() if self._writer else None


class ScanWriter:
    def __init__(self, store: Store, artifact: str, names: list[str], steps: StepCounter, stack: ExitStack) -> None:
        self._store = store
        self._artifact = artifact
        self._names = names
        self._steps = steps
        self._rejections = _Rejections(store, artifact, stack)
        self._members: dict[tuple[int, str], int] = {}
        self._passed_over: list[tuple[int, str, str]] = []
        self._formats = Counter[str]()
        self._segments: list[Segment] = []
        self._rows = 0
        self._document_bytes = 0
        self._repaired = 0
        self._meta_corrected = False
        self._begin_segment()

    def add(self, piece: Piece) -> None:
        parts = np.array([self._add_batch(number, batch) for number, batch in piece.batches], np.uint32)
        piece.rows["file"] = parts[piece.rows["file"]]
        self._tables.append(piece.rows)
        if piece.signatures is not None:
            self._signatures.append(piece.signatures)
        removals = self._steps.add(piece)
        self._removals.rows.extend(removals.rows)
        self._removals.found.extend(removals.found)
        self._originals.append(_originals_of(piece))
        self._urls.append(_urls_of(piece))
        self._rows += len(piece.rows)
        if self._rows - self._first_row >= _SEGMENT_ROWS:
            self._write_segment()

    def commit(self, libraries: dict[str, str], memos: list[str], extracts: list[str], earlier: str | None) -> None:
        self._write_segment()
        scan = Scan(
            names=self._names,
            members=list(self._members),
            passed_over=self._passed_over,
            rows=self._rows,
            formats=dict(self._formats),
            document_bytes=self._document_bytes,
            repaired=self._repaired,
            rejected=self._rejections.rows,
            rejected_bytes=self._rejections.size,
            first_rejections=self._rejections.first,
            barren=self._rejections.barren(),
            rejected_file=self._rejections.commit(),
            segments=self._segments,
            steps=self._steps.counts(),
            memos=memos,
            extracts=extracts,
            same_as=self._same_as(earlier) if earlier and not self._meta_corrected else None,
            libraries=libraries,
        )
        self._store.commit(self._artifact, scan)

    def _add_batch(self, number: int, batch: Batch) -> int:
        """Return the number of its part: the file, or the member of an archive."""
        part = number
        name = self._names[number]
        if batch.member:
            part = len(self._names) + self._members.setdefault((number, batch.member), len(self._members))
            name = f"{name}/{batch.member}"
        self._rejections.add(part, name, batch)
        self._passed_over += [(number, *each) for each in batch.passed_over][: _LISTED_MEMBERS - len(self._passed_over)]
        if len(batch.lines):
            self._formats[batch.format] += len(batch.lines)
        self._document_bytes += (batch.html_bytes or batch.documents.text.nbytes) + batch.documents.meta.nbytes
        self._repaired += batch.repaired
        self._meta_corrected |= batch.meta_corrected
        return part

    def _same_as(self, earlier: str) -> str | None:
        scan = self._store.load(earlier, Scan)
        same_rows = [each.table.sha256 for each in scan.segments] == [each.table.sha256 for each in self._segments]
        return (scan.same_as or earlier) if same_rows else None

    def _begin_segment(self) -> None:
        self._first_row = self._rows
        self._tables: list[Table] = []
        self._signatures: list[NDArray[np.uint8]] = []
        self._originals: list[Table] = []
        self._urls: list[Table] = []
        self._removals = Removals([], [])

    def _write_segment(self) -> None:
        if self._rows == self._first_row:
            return
        path = partial(layout.index_file, self._artifact, len(self._segments))
        rows = join(self._tables, ROW)
        originals = join(self._originals, ORIGINAL)
        urls = join(self._urls, ORIGINAL)
        removals = msgspec.msgpack.encode(self._removals)
        segment = Segment(
            first_row=self._first_row,
            rows=len(rows),
            table=self._write_by_digest(path("rows"), rows),
            signatures=self._write_signatures(path("signatures"), rows) if self._signatures else None,
            originals=self._write_by_digest(path("originals"), originals) if len(originals) else None,
            removals=self._store.write_file(path("removals"), removals) if self._removals.rows else None,
            urls=self._write_by_digest(path("urls"), urls) if len(urls) else None,
        )
        self._segments.append(segment)
        self._begin_segment()

    def _write_by_digest(self, path: str, rows: Table) -> File:
        rows = take(rows, np.argsort(rows["prefix"], kind="stable"))
        return write_table(self._store, path, rows, rows["prefix"])

    def _write_signatures(self, path: str, rows: Table) -> File:
        with writing(self._store, path) as writer:
            writer.page(rows["row"][rows["reason"] == Reason.KEPT])
            writer.page(np.concatenate(self._signatures))
            return writer.commit()


def _originals_of(piece: Piece) -> Table:
    applied = piece.applied
    if not any(applied.rewritten):
        return np.empty(0, ORIGINAL)
    changed = np.flatnonzero((applied.digests != applied.original_digests).any(axis=1))
    originals = np.zeros(len(changed), ORIGINAL)
    originals["digest"] = applied.original_digests[changed]
    originals["row"] = piece.rows["row"][changed]
    return originals


def _urls_of(piece: Piece) -> Table:
    urls = np.zeros(len(piece.urls), ORIGINAL)
    if piece.urls:
        urls["digest"] = text_digests(Texts.of(list(piece.urls.values())))
        urls["row"] = piece.rows["row"][list(piece.urls)]
    return urls


def _whole(raw: bytes) -> dict[str, str]:
    try:
        return {"row": raw.decode()}
    except UnicodeDecodeError:
        return {"row_base64": base64.b64encode(raw).decode()}
