"""A batch as an extract holds it: one compressed page of the extract's file."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import msgspec
import numpy as np

from corpus_ops.formats.documents import Batch, Rejected, Skipped
from corpus_ops.formats.frames import compress_frame, decompress_frame
from corpus_ops.store.extracts import Extract, StoredText
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store

HELD_BACK = "held_back"  # the outcome of a page that was not extracted
_READ_BYTES = 4 << 20


class StoredBatch(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    outcomes: list[Any]  # each row's text, or the reason for which a web page has none
    metas: list[bytes]
    lines: list[int]
    format: str
    html_bytes: int | None = None  # None unless its rows are web pages
    rejected: list[Rejected] = []
    empty_lines: list[int] = []
    skipped: list[Skipped] = []
    repaired: int = 0
    member: str = ""
    passed_over: list[tuple[str, str]] = []

    @classmethod
    def of(cls, batch: Batch, outcomes: list[Any]) -> Self:
        return cls(
            outcomes=outcomes,
            metas=[batch.documents.meta[row] for row in range(len(outcomes))],
            lines=batch.lines.tolist(),
            format=batch.format,
            html_bytes=batch.documents.text.nbytes if batch.is_html else None,
            rejected=batch.rejected,
            empty_lines=batch.empty_lines.tolist(),
            skipped=batch.skipped,
            repaired=batch.repaired,
            member=batch.member,
            passed_over=batch.passed_over,
        )

    def packed(self) -> bytes:
        return compress_frame(msgspec.msgpack.encode(self), "zstd")

    @classmethod
    def unpacked(cls, page: Any) -> Self:
        return msgspec.msgpack.decode(decompress_frame(page, "zstd"), type=cls)

    def as_batch(self, stand_ins: dict[int, bytes]) -> Batch:
        """`stand_ins` take the place of some outcomes."""
        from corpus_ops.formats.web.outcomes import batch_of

        outcomes = [stand_ins.get(place, outcome) for place, outcome in enumerate(self.outcomes)]
        batch = batch_of(list(zip(self.lines, outcomes, self.metas, strict=True)), is_html=False)
        return replace(
            batch,
            rejected=self.rejected,
            empty_lines=np.array(self.empty_lines, np.int64),
            skipped=sorted([*self.skipped, *batch.skipped]),
            repaired=self.repaired,
            format=self.format,
            member=self.member,
            passed_over=self.passed_over,
            html_bytes=self.html_bytes or 0,
        )


class StoredReader:
    """Reads well ahead, since the many small files of one extract are asked for in turn."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._artifact = ""
        self._pages = range(0)
        self._data = np.empty(0, np.uint8)

    def packed_batches(self, stored: StoredText) -> Iterator[Any]:
        if stored.artifact != self._artifact:
            self._artifact = stored.artifact
            self._reader = PageReader(self._store, self._store.load(stored.artifact, Extract).batches)
            self._pages = range(0)
        reader = self._reader
        for page in range(stored.file.first_page, stored.file.first_page + stored.file.pages):
            if page not in self._pages:
                stop = page + 1
                while stop < len(reader) and reader.offset(stop) - reader.offset(page) < _READ_BYTES:
                    stop += 1
                self._pages = range(page, stop)
                self._data = reader.read(page, stop)
            start = reader.offset(self._pages.start)
            yield self._data[reader.offset(page) - start : reader.offset(page + 1) - start].data
