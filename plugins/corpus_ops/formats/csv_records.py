"""Finds the records of a CSV file, with their lines, so that a bad one can be set aside before pyarrow parses the rest.

A quote opens a cell only at the cell's start, and such a cell must close with a quote that ends it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.csv_quotes import Quotes, line_end
from corpus_ops.formats.cutting import Rows, after_byte_order_marks, next_block
from corpus_ops.formats.json_rows import LINE_FEED, RETURN, TAB
from corpus_ops.formats.json_strings import BACKSLASH, QUOTE, SPACE, WIDTH, Bytes, Numbers
from corpus_ops.formats.row_limits import BATCH_ROWS, RowLimit
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_equal, load, store, trailing_zeros

STRAY_QUOTE, _OPEN_QUOTE = -1, -2  # in place of a count of cells
# Much TSV knows no quoting, so by default a line of it with a stray quote is a row by itself.
DOUBLE, BACKSLASHED, UNQUOTED, DOUBLE_OR_UNQUOTED = range(4)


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
            count, self.at, self.line = _find_records(
                data, (count, self.at, self.line), rules, self._columns, is_last, *found
            )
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
        if cells == _OPEN_QUOTE:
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


@helper
def _next_of(data: Bytes, at: int, end: int, wanted: int) -> int:
    """The place of the next `wanted` or line end; `end` or more if there is none before it."""
    while at + WIDTH <= end:
        found = bytes_equal(data, at, WIDTH, LINE_FEED) | bytes_equal(data, at, WIDTH, RETURN)
        found |= bytes_equal(data, at, WIDTH, wanted)
        if found:
            return at + trailing_zeros(found)
        at += WIDTH
    while at < end and load(data, at) != wanted and load(data, at) != LINE_FEED and load(data, at) != RETURN:
        at += 1
    return at


@helper
def _is_escaped(data: Bytes, quote: int) -> bool:
    """Only for a quote inside a cell, whose opening quote stops the search."""
    at = quote
    while load(data, at - 1) == BACKSLASH:
        at -= 1
    return (quote - at) % 2 == 1


@helper
def _record(data: Bytes, at: int, end: int, separator: int, quoting: int) -> tuple[int, int, int, bool]:
    """The place of the record's line end, its cells, the line ends inside it, and whether it has a quoted cell.

    The place is `end` if the record is unfinished, and just past the quote if one is stray.
    """
    cells = 1
    breaks = 0
    is_quoted = False
    while at < end:
        if load(data, at) == QUOTE and quoting != UNQUOTED:
            is_quoted = True
            while True:
                at = _next_of(data, at + 1, end, QUOTE)
                if at >= end:
                    return end, _OPEN_QUOTE, 0, True
                if load(data, at) != QUOTE:
                    breaks += load(data, at) == LINE_FEED or load(data, at + 1) != LINE_FEED
                elif quoting != BACKSLASHED or not _is_escaped(data, at):
                    at += 1
                    if load(data, at) != QUOTE:
                        break
            if load(data, at) != separator and load(data, at) != LINE_FEED and load(data, at) != RETURN:
                return at, STRAY_QUOTE, 0, True
        else:
            at = _next_of(data, at, end, separator)
        if at >= end or load(data, at) != separator:
            break
        at += 1
        cells += 1
    return at, cells, breaks, is_quoted


@kernel
def _find_records(
    data: Bytes,
    place: tuple[int, int, int],
    rules: tuple[int, int],
    columns: int,
    is_last: bool,
    starts: Numbers,
    ends: Numbers,
    lines: Numbers,
    cells: Numbers,
    breaks: Numbers,
) -> tuple[int, int, int]:
    """Takes and returns the count of records, and the place and line of the next.

    Stops when the arrays are full, at an unfinished record, or at one that it hands over in the next free entry.
    """
    count, at, line = place
    separator, quoting = rules
    end = len(data) - 1
    while count < len(starts):
        store(starts, count, -1)
        start = content = after_byte_order_marks(data, at, end)
        stop, cell_count, break_count, is_quoted = _record(data, start, end, separator, quoting)
        is_open = cell_count == _OPEN_QUOTE and is_last
        if quoting == DOUBLE_OR_UNQUOTED and (is_open or cell_count == STRAY_QUOTE):
            stop = _next_of(data, start, end, LINE_FEED)
            cell_count = STRAY_QUOTE
            is_open = False
        if stop >= end and not is_open:
            break
        while content < stop and (load(data, content) == SPACE or load(data, content) == TAB):
            content += 1
        if content < stop:
            store(starts, count, start)
            store(ends, count, stop)
            store(lines, count, line)
            store(cells, count, cell_count)
            store(breaks, count, break_count)
            if quoting != DOUBLE_OR_UNQUOTED and cell_count != columns and (is_quoted or not columns):
                break
            count += 1
        at = stop + 2 if load(data, stop) == RETURN and load(data, stop + 1) == LINE_FEED else stop + 1
        line += break_count + 1
    return count, at, line
