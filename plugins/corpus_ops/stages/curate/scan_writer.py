"""Writes a scan: the index of its rows, their signatures, and the rejected rows."""

import base64
from contextlib import ExitStack
from functools import partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from corpus_ops.formats.documents import Rejected
from corpus_ops.stages.curate.pieces import Piece
from corpus_ops.store import layout
from corpus_ops.store.index_rows import ROW, Table, join, take
from corpus_ops.store.manifests import Reason, Scan, Segment
from corpus_ops.store.pages import PageWriter, write_table, writing
from corpus_ops.store.store import Store

_SEGMENT_ROWS = 1 << 17
_SHOWN_REJECTIONS = 3


class ScanWriter:
    def __init__(self, store: Store, artifact: str, names: list[str], stack: ExitStack) -> None:
        self._store = store
        self._artifact = artifact
        self._names = names
        self._stack = stack
        self._tables: list[Table] = []
        self._signatures: list[NDArray[np.uint8]] = []
        self._segments: list[Segment] = []
        self._first_rejections: list[tuple[int, int, str]] = []
        self._rejections: PageWriter | None = None
        self._rows = 0
        self._written = 0  # of those rows
        self._rejected = 0
        self._repaired = 0

    def add(self, piece: Piece) -> None:
        self._tables.append(piece.rows)
        if piece.signatures is not None:
            self._signatures.append(piece.signatures)
        self._rows += len(piece.rows)
        self._repaired += piece.repaired
        if piece.rejected:
            self._set_aside(piece.rejected)
        if self._rows - self._written >= _SEGMENT_ROWS:
            self._write_segment()

    def commit(self, libraries: dict[str, str], earlier: str | None) -> None:
        self._write_segment()
        scan = Scan(
            names=self._names,
            rows=self._rows,
            rejected=self._rejected,
            repaired=self._repaired,
            first_rejections=self._first_rejections,
            segments=self._segments,
            rejected_file=self._rejections.commit() if self._rejections else None,
            same_as=self._same_as(earlier) if earlier else None,
            libraries=libraries,
        )
        self._store.commit(self._artifact, scan)

    def _same_as(self, earlier: str) -> str | None:
        scan = self._store.load(earlier, Scan)
        same_rows = [each.table.sha256 for each in scan.segments] == [each.table.sha256 for each in self._segments]
        return (scan.same_as or earlier) if same_rows else None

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
        table = write_table(self._store, path("rows"), rows, rows["prefix"])
        signatures = None
        if self._signatures:
            with writing(self._store, path("signatures")) as writer:
                candidates = np.sort(rows["row"][rows["reason"] == Reason.KEPT])
                writer.page(candidates)
                writer.page(np.concatenate(self._signatures))
                signatures = writer.commit()
        self._segments.append(Segment(self._written, len(rows), table, signatures))
        self._tables.clear()
        self._signatures.clear()
        self._written = self._rows


def _whole(raw: bytes) -> dict[str, str]:
    try:
        return {"row": raw.decode()}
    except UnicodeDecodeError:
        return {"row_base64": base64.b64encode(raw).decode()}
