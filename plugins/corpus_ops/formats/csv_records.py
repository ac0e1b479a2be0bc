"""Cuts a CSV file into records, with their lines, so that a bad one can be set aside before pyarrow parses the rest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.csv_kernel import DOUBLE, OPEN_QUOTE, STRAY_QUOTE, find_records
from corpus_ops.formats.csv_quotes import Quotes, line_end
from corpus_ops.formats.cutting import Rows, next_block
from corpus_ops.formats.json_strings import Numbers
from corpus_ops.formats.row_limits import BATCH_ROWS, RowLimit


class Dialect(NamedTuple):
    separator: str
    quoting: int


class Records(NamedTuple):
    rows: Rows  # without their line ends, one of which follows each in the data
    cells: Numbers
    breaks: Numbers  # the count of line ends inside each

    def select(self, rows: slice | Numbers) -> "Records":
        return Records(self.rows.select(rows), self.cells[rows], self.breaks[rows])


def cut_records(
    chunks: Iterator[bytes], dialect: Dialect, memory: int, columns: int = 0, first_line: int = 1
) -> Iterator[Records]:
    """Every record should have `columns` cells, or else as many as the first one from `first_line` on."""
    limit = RowLimit(memory, copies=5, advice="check its quotes")
    cutter = _Cutter(dialect, columns, first_line)
    rest = memoryview(b"")
    more = True
    while more:
        block, more = next_block(rest, chunks, limit, f"the row at line {cutter.line}", until=b"")
        if not more:
            block += b"\n\n"  # the kernel looks one byte past a line end
        cutter.at = 0
        count = BATCH_ROWS
        while count == BATCH_ROWS:
            records = cutter.cut(block, is_last=not more)
            count = len(records.cells)
            records = records.select(slice(np.searchsorted(records.rows.lines, first_line), None))
            if len(records.cells):
                yield records
        rest = memoryview(block)[cutter.at :]


class _Cutter:
    """The kernel cuts sound records, and hands over each that has both quotes and a fault."""

    def __init__(self, dialect: Dialect, columns: int, first_line: int) -> None:
        self._dialect = dialect
        self._quotes = Quotes(dialect.separator)
        self._columns = columns
        self._first_line = first_line
        self.at = 0
        self.line = 1

    def cut(self, block: bytearray, is_last: bool) -> Records:
        data = np.frombuffer(block, np.uint8)
        starts, ends, lines, cells, breaks = found = np.empty((5, min(BATCH_ROWS, len(data))), np.int64)
        rules = ord(self._dialect.separator), self._dialect.quoting
        count = 0
        while count < len(starts):
            place = count, self.at, self.line
            count, self.at, self.line = find_records(data, place, rules, self._columns, is_last, *found)
            if count == len(starts) or starts[count] < 0:
                break
            start = int(starts[count])
            end = self._end_of(block, start, int(ends[count]), int(cells[count]), is_last)
            if end is None:
                break
            ends[count] = end
            cells[count] = max(cells[count], STRAY_QUOTE)
            breaks[count] = len(block[start : end + 1].splitlines()) - 1
            self.at = end + (2 if block.startswith(b"\r\n", end) else 1)
            self.line += int(breaks[count]) + 1
            count += 1
        return Records(Rows(data, starts[:count], ends[:count], lines[:count].copy()), cells[:count], breaks[:count])

    def _end_of(self, block: bytearray, start: int, stop: int, cells: int, is_last: bool) -> int | None:
        """Where the record ends at which the kernel stopped; None if more must be read to tell."""
        if cells == OPEN_QUOTE:
            stop = line_end(block, start)
            # The lines that follow may be rows, or the rest of a cell that was cut off.
            if block[stop:].strip():
                other = "backslash" if self._dialect.quoting == DOUBLE and b'\\"' in block[start:stop] else "none"
                raise InputError(
                    f"it is truncated or broken: a quote in the row at line {self.line} never closes;"
                    f' if the file is whole, set `quoting = "{other}"`'
                )
            return stop
        if not self._columns and cells > 0:
            self._columns = cells if self.line >= self._first_line else 0
            return stop
        return self._quotes.end_of_bad_row(block, start, stop, is_last)
