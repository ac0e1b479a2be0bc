"""Documents on their way into an export, as tokens or as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.formats.token_files import TokenLayout
from corpus_ops.snapshot.sides import Side, TokenizedFrame
from corpus_ops.store.index_rows import Table, join, take
from corpus_ops.texts import Texts, offsets_of

_FACTS = np.dtype([("key", "<u8"), ("tie", "<u8"), ("source", "<u4"), ("tokens", "<u4")])
ROW_OVERHEAD_BYTES = 160  # its facts and offsets, and sorting and gathering it


@dataclass(frozen=True)
class ExportRows:
    facts: Table
    columns: list[Texts]  # the bytes of the tokens; or the text and the metadata

    @classmethod
    def gather(cls, parts: list["ExportRows"], order: NDArray[np.intp] | None = None) -> "ExportRows":
        """A copy of the parts' rows, which `order` numbers from the first part to the last."""
        facts = joined_facts(parts)
        order = np.arange(len(facts)) if order is None else order
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(take(facts, order), [_gathered(each, order) for each in columns])

    def __len__(self) -> int:
        return len(self.facts)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns) + ROW_OVERHEAD_BYTES * len(self)

    def slice(self, start: int, stop: int) -> "ExportRows":
        """A view, which keeps all the rows in memory."""
        return ExportRows(self.facts[start:stop], [column.slice(start, stop) for column in self.columns])

    def take(self, rows: NDArray[np.intp]) -> "ExportRows":
        return self.gather([self], rows)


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


def joined_facts(parts: list[ExportRows]) -> Table:
    return join([part.facts for part in parts], _FACTS)


def _gathered(parts: Sequence[Texts], order: NDArray[np.intp]) -> Texts:
    """Each byte is copied once, and rows that lie side by side are copied together."""
    numbers = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]
    starts = np.concatenate([part.offsets[:-1] for part in parts])[order]
    stops = np.concatenate([part.offsets[1:] for part in parts])[order]
    breaks = (starts[1:] != stops[:-1]) | (numbers[1:] != numbers[:-1])
    firsts, lasts = np.append(True, breaks), np.append(breaks, True)
    views = [part.data.data for part in parts]
    pieces = zip(numbers[firsts].tolist(), starts[firsts].tolist(), stops[lasts].tolist(), strict=True)
    data = bytearray().join([views[number][start:stop] for number, start, stop in pieces])
    return Texts(np.frombuffer(data, np.uint8), offsets_of(stops - starts))
