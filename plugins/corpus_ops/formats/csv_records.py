"""Finds the records of a CSV file, with their lines, so that a bad one can be set aside before pyarrow parses the rest.

A quote opens a cell only at the cell's start. Such a cell must close with a quote that ends it; where it does not,
the record is taken to be its first line alone, so that a stray quote swallows none of the rows after it.
"""

from collections.abc import Iterator

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.cutting import Rows, after_byte_order_mark, next_block
from corpus_ops.formats.json_rows import LINE_FEED, RETURN, TAB
from corpus_ops.formats.json_strings import QUOTE, SPACE, WIDTH, Bytes, Numbers
from corpus_ops.formats.row_limits import BATCH_ROWS, RowLimit
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_equal, load, store, trailing_zeros

STRAY_QUOTE, _OPEN_QUOTE = -1, -2  # in place of a count of cells


def cut_records(chunks: Iterator[bytes], separator: int, memory: int) -> Iterator[tuple[Rows, Numbers]]:
    """Records without their line ends, and the count of cells in each. A line end follows each in the data."""
    rest, line, more = memoryview(b""), 1, True
    while more:
        block, more = next_block(rest, chunks, RowLimit(memory, copies=5), f"the row at line {line}", until=b"")
        if not more:
            block += b"\n\n"  # the kernel looks one byte past a line end
        data, at, count = np.frombuffer(block, np.uint8), 0, BATCH_ROWS
        while count == BATCH_ROWS:
            starts, ends, lines, cells = np.empty((4, min(BATCH_ROWS, len(data))), np.int64)
            count, at, line = _find_records(data, at, line, separator, not more, starts, ends, lines, cells)
            _check_open_quotes(block, ends[:count], lines[:count], cells[:count], separator)
            if count:
                yield Rows(data, starts[:count], ends[:count], lines[:count].copy()), cells[:count]
        rest = memoryview(block)[at:]


def _check_open_quotes(block: bytearray, ends: Numbers, lines: Numbers, cells: Numbers, separator: int) -> None:
    for row in np.flatnonzero(cells == _OPEN_QUOTE):
        # The lines that follow may be rows, or the rest of a cell that was cut off.
        if separator != TAB and block[ends[row] :].strip():
            raise InputError(f"it is truncated or broken: a quote in the row at line {lines[row]} never closes")
        cells[row] = STRAY_QUOTE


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
def _record(data: Bytes, at: int, end: int, separator: int) -> tuple[int, int, int]:
    """The place of the record's line end (`end` if it is unfinished), its cells and the line ends inside it."""
    cells, breaks = 1, 0
    while at < end:
        if load(data, at) == QUOTE:
            while True:
                at = _next_of(data, at + 1, end, QUOTE)
                if at >= end:
                    return end, _OPEN_QUOTE, 0
                if load(data, at) != QUOTE:
                    breaks += load(data, at) == LINE_FEED or load(data, at + 1) != LINE_FEED
                    continue
                at += 1
                if load(data, at) != QUOTE:
                    break
            if load(data, at) != separator and load(data, at) != LINE_FEED and load(data, at) != RETURN:
                return at, STRAY_QUOTE, 0
        else:
            at = _next_of(data, at, end, separator)
        if at >= end or load(data, at) != separator:
            break
        at, cells = at + 1, cells + 1
    return at, cells, breaks


@kernel
def _find_records(
    data: Bytes,
    at: int,
    line: int,
    separator: int,
    is_last: bool,
    starts: Numbers,
    ends: Numbers,
    lines: Numbers,
    cells: Numbers,
) -> tuple[int, int, int]:
    """Stops at an unfinished record or when the arrays are full. Returns the count, and the next place and line."""
    count, end = 0, len(data) - 1
    while at < end and count < len(starts):
        start = content = after_byte_order_mark(data, at, end)
        stop, cell_count, breaks = _record(data, start, end, separator)
        if cell_count == STRAY_QUOTE or (cell_count == _OPEN_QUOTE and is_last):
            stop = _next_of(data, start, end, LINE_FEED)
        if stop >= end:
            break
        while content < stop and (load(data, content) == SPACE or load(data, content) == TAB):
            content += 1
        if content < stop:
            store(starts, count, start)
            store(ends, count, stop)
            store(lines, count, line)
            store(cells, count, cell_count)
            count += 1
        at = stop + 2 if load(data, stop) == RETURN and load(data, stop + 1) == LINE_FEED else stop + 1
        line += breaks + 1
    return count, at, line
