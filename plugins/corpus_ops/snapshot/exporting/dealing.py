"""Deals the rows of one side into few files of even size."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import Partitioner
from corpus_ops.engine.base import Context
from corpus_ops.errors import SettingsError
from corpus_ops.snapshot.exporting.record import DataFile
from corpus_ops.snapshot.exporting.rows import ExportRows
from corpus_ops.snapshot.exporting.windows import ChosenRows
from corpus_ops.snapshot.exporting.writers import DataWriter

OpenWriter = Callable[[str, int], DataWriter]  # takes the path without its suffix, and about how many tokens will come
_MOST_FILES = 32_766  # that Megatron blends


def write_side(
    chosen: ChosenRows, folder: str, open_writer: OpenWriter, context: Context, *, by_source: bool, file_tokens: int
) -> list[DataFile]:
    totals = chosen.totals
    if by_source:
        amounts = zip(chosen.side.sources, totals.documents.tolist(), totals.tokens.tolist(), strict=True)
        series = [_Series(f"{folder}/{name}", name, rows, tokens, file_tokens) for name, rows, tokens in amounts]
    else:
        series = [_Series(folder, None, int(totals.documents.sum()), int(totals.tokens.sum()), file_tokens)]
    if (count := sum(each.file_count for each in series)) > _MOST_FILES:
        raise SettingsError(f"the export would have {count:,} files, and may have {_MOST_FILES:,}: raise file_tokens")
    for rows in chosen.in_windows(context, by_source):
        for number, part in _stretches(rows, rows.facts["source"]) if by_source else [(0, rows)]:
            series[number].write(part, open_writer)
        context.advance(int(rows.facts["tokens"].sum()))
    return [file for each in series for file in each.finish()]


class _Series:
    """The files of one folder."""

    def __init__(self, folder: str, source: str | None, rows: int, tokens: int, file_tokens: int) -> None:
        self.file_count = min(math.ceil(tokens / file_tokens), rows)
        self._folder = folder
        self._source = source
        self._tokens = tokens
        self._partitioner = Partitioner(self.file_count, rows, tokens)
        self._files: list[DataFile] = []
        self._writer: DataWriter | None = None

    def write(self, rows: ExportRows, open_writer: OpenWriter) -> None:
        for number, part in _stretches(rows, self._partitioner.assign(rows.facts["tokens"])):
            if number == len(self._files):
                self.finish()
                self._writer = open_writer(f"{self._folder}/{number:05d}", self._tokens // self.file_count)
                self._files.append(DataFile(path=self._writer.path, source=self._source))
            assert self._writer
            self._writer.write(part)
            self._files[-1].documents += len(part)
            self._files[-1].tokens += int(part.facts["tokens"].sum())

    def finish(self) -> list[DataFile]:
        if self._writer:
            self._writer.finish()
            self._writer = None
        return self._files


def _stretches(rows: ExportRows, numbers: NDArray[np.integer]) -> Iterator[tuple[int, ExportRows]]:
    """Each of the ascending `numbers`, with the rows that have it."""
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(rows)]):
        yield int(numbers[start]), rows.slice(start, stop)
