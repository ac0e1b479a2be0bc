"""The kernel that finds CSV records. A quote opens a cell only at its start, and must close it at its end."""

from corpus_ops.formats.cutting import after_byte_order_marks
from corpus_ops.formats.json_strings import BACKSLASH, QUOTE, SPACE, WIDTH, Bytes, Numbers
from corpus_ops.formats.json_values import LINE_FEED, RETURN, TAB
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_equal, load, store, trailing_zeros

STRAY_QUOTE, OPEN_QUOTE = -1, -2  # in place of a count of cells
# Much TSV knows no quoting, so by default a line of it with a stray quote is a row by itself.
DOUBLE, BACKSLASHED, UNQUOTED, DOUBLE_OR_UNQUOTED = range(4)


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
                    return end, OPEN_QUOTE, 0, True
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
def find_records(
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
        is_open = cell_count == OPEN_QUOTE and is_last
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
