"""Documents on their way into an export, as tokens or as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.formats.token_files import TokenLayout
from corpus_ops.snapshot.sides import Side, TokenizedFrame
from corpus_ops.store.index_rows import Table, join, take
from corpus_ops.texts import Texts, offsets_of

_FACTS = np.dtype([("key", "<u8"), ("tie", "<u8"), ("source", "<u4"), ("tokens", "<u4")])
ROW_OVERHEAD_BYTES = 64  # its facts and offsets, and sorting them


@dataclass(frozen=True)
class ExportRows:
    facts: Table
    columns: list[Texts]  # the bytes of the tokens; or the text and the metadata

    @classmethod
    def concatenate(cls, parts: list["ExportRows"]) -> "ExportRows":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(join([part.facts for part in parts], _FACTS), [Texts.concatenate(each) for each in columns])

    def __len__(self) -> int:
        return len(self.facts)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns) + ROW_OVERHEAD_BYTES * len(self)

    def slice(self, start: int, stop: int) -> "ExportRows":
        """A view, which keeps all the rows in memory."""
        return ExportRows(self.facts[start:stop], [column.slice(start, stop) for column in self.columns])

    def take(self, rows: NDArray[np.intp]) -> "ExportRows":
        return ExportRows(take(self.facts, rows), [_take(column, rows) for column in self.columns])


@dataclass(frozen=True, kw_only=True)
class RowForm:
    """What an export holds of each document. Without a `layout` that is its text."""

    layout: TokenLayout | None
    vocab_size: int
    begin_id: int | None

    @property
    def added_tokens(self) -> int:
        return int(self.begin_id is not None)

    def sizes(self, frame: TokenizedFrame) -> NDArray[np.int64]:
        """The bytes of each row, known without reading it."""
        if self.layout:
            return (frame.lengths + self.added_tokens) * self.layout.dtype(self.vocab_size).itemsize
        return frame.keys["text_size"].astype(np.int64) + frame.keys["meta_size"]

    def read(self, side: Side, frame: TokenizedFrame) -> ExportRows:
        facts = np.empty(len(frame.keys), _FACTS)
        facts["key"] = frame.keys["key"]
        facts["tie"] = frame.keys["tie"]
        facts["source"] = frame.sources
        facts["tokens"] = frame.lengths + self.added_tokens
        if self.layout:
            ids = self._ids(self.layout, side, frame)
            return ExportRows(facts, [Texts(ids.view(np.uint8), offsets_of(self.sizes(frame)))])
        from corpus_ops.formats.partitions import decode_rows

        documents = decode_rows(frame.read_lines())
        return ExportRows(facts, [documents.text, documents.meta])

    def _ids(self, layout: TokenLayout, side: Side, frame: TokenizedFrame) -> NDArray[Any]:
        ids = frame.read_tokens().view(side.dtype).astype(layout.dtype(self.vocab_size), copy=False)
        end_token_first = layout.end_token_first and self.begin_id is None
        if shift := end_token_first - side.layout.end_token_first:
            ids = np.roll(ids, shift)
        return ids if self.begin_id is None else np.insert(ids, offsets_of(frame.lengths)[:-1], self.begin_id)


def as_arrow(column: Texts, kind: Any) -> Any:
    """A view of `column` as an Arrow array of a `kind` with 64-bit offsets."""
    import pyarrow as pa

    return pa.Array.from_buffers(kind, len(column), [None, pa.py_buffer(column.offsets), pa.py_buffer(column.data)])


def _take(column: Texts, rows: NDArray[np.intp]) -> Texts:
    import pyarrow as pa

    indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)])  # pa.array would import pandas
    _, offsets, data = as_arrow(column, pa.large_binary()).take(indices).buffers()
    return Texts(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64, len(rows) + 1))
