"""Cuts a stream of bytes into runs of whole rows: the one part of reading that must happen in order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.json_strings import SPACE, WIDTH, Bytes, Numbers
from corpus_ops.formats.json_values import CLOSE_ARRAY, LINE_FEED, RETURN, TAB, find_values
from corpus_ops.formats.row_limits import BATCH_ROWS, BLOCK_BYTES, RowLimit
from corpus_ops.formats.sampling import PAUSE
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_equal, load, store, trailing_zeros


class Rows(NamedTuple):
    """Row i is `data[starts[i]:ends[i]]`."""

    data: Bytes
    starts: Numbers
    ends: Numbers
    lines: Numbers

    def raw(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes()

    def select(self, rows: slice | Numbers) -> "Rows":
        return Rows(self.data, self.starts[rows], self.ends[rows], self.lines[rows])


def cut_lines(chunks: Iterator[bytes], limit: RowLimit) -> Iterator[Rows]:
    """Lines end at a line feed alone, and come without it or its carriage return. Blank ones are left out."""
    rest = memoryview(b"")
    line = 1
    more = True
    while more:
        block, more = next_block(rest, chunks, limit, f"line {line}", until=b"\n")
        data = np.frombuffer(block, np.uint8)
        end = block.rfind(b"\n") + 1 if more else len(block)
        rest = memoryview(block)[end:]
        at = 0
        while at < end:
            starts, ends, lines = np.empty((3, min(BATCH_ROWS, end - at)), np.int64)
            count, at, line = _find_lines(data, at, end, line, starts, ends, lines)
            if count:
                yield Rows(data, starts[:count], ends[:count], lines[:count].copy())


def line_bounds(data: Bytes) -> tuple[Numbers, Numbers]:
    """The starts and ends of all lines that are not blank."""
    runs = [np.empty((2, 0), np.int64)]
    at = 0
    while at < len(data):
        found = np.empty((3, min(BATCH_ROWS, len(data) - at)), np.int64)
        count, at, _ = _find_lines(data, at, len(data), 1, *found)
        runs.append(found[:2, :count])
    starts, ends = np.concatenate(runs, axis=1)
    return starts, ends


def cut_json_values(chunks: Iterator[bytes], limit: RowLimit, in_array: bool) -> Iterator[Rows]:
    """The elements of one or more JSON arrays, or else values that follow each other. They are numbered from 1."""
    rest = memoryview(b"")
    row = 1
    more = True
    inside = not in_array
    while more:
        block, more = next_block(rest, chunks, limit, f"row {row}", until=b"")
        data = np.frombuffer(block, np.uint8)
        at = 0
        while at < len(data):
            starts, ends = np.empty((2, min(BATCH_ROWS, len(data) - at) if inside else 0), np.int64)
            count, at = find_values(data, at, starts, ends)
            if count:
                yield Rows(data, starts[:count], ends[:count], np.arange(row, row + count))
                row += count
            elif at < len(data) and in_array and block[at] == (CLOSE_ARRAY if inside else ord("[")):
                at += 1
                inside = not inside
            elif at < len(data) and (not inside or block[at] in b"]}" or block[at] < SPACE):
                raise InputError(
                    f"its JSON is broken after row {row - 1}, at {bytes(block[at : at + 40])!r};"
                    ' if it has a row on each line, set `format = "jsonl"`'
                )
            else:
                break
        rest = memoryview(block)[at:]
    if rest or (in_array and inside):
        raise InputError(f"it is truncated or broken: its JSON is still open at the end, in row {row}")


def next_block(
    rest: memoryview, chunks: Iterator[bytes], limit: RowLimit, row: str, until: bytes
) -> tuple[bytearray, bool]:
    """`rest`, an unfinished row, and then a block's worth that holds `until`; and whether more may follow."""
    parts: list[bytes | memoryview] = [rest]
    size = len(rest)
    found = False
    # A long row is searched anew in each block, so blocks double.
    enough = max(BLOCK_BYTES, 2 * len(rest))
    limit.check(size, row)
    for chunk in chunks:
        parts.append(chunk)
        size += len(chunk)
        found = found or until in chunk
        if chunk is PAUSE:
            return bytearray().join(parts), True
        if not found:
            limit.check(size, row)
        elif size >= enough or size > limit.size:
            return bytearray().join(parts), True
    return bytearray().join(parts), False


@helper
def after_byte_order_marks(data: Bytes, at: int, end: int) -> int:
    """Files that were joined with `cat` keep theirs, at the start of a line."""
    while at + 3 <= end and load(data, at) == 0xEF and load(data, at + 1) == 0xBB and load(data, at + 2) == 0xBF:
        at += 3
    return at


@kernel
def _find_lines(
    data: Bytes, at: int, end: int, line: int, starts: Numbers, ends: Numbers, lines: Numbers
) -> tuple[int, int, int]:
    """Stops at `end` or when the arrays are full. Returns the count, and the place and number of the next line."""
    count = 0
    while at < end and count < len(starts):
        start = at = after_byte_order_marks(data, at, end)
        while at < end and (load(data, at) == SPACE or load(data, at) == TAB or load(data, at) == RETURN):
            at += 1
        content = at
        while at + WIDTH <= end:
            found = bytes_equal(data, at, WIDTH, LINE_FEED)
            if found:
                at += trailing_zeros(found)
                break
            at += WIDTH
        while at < end and load(data, at) != LINE_FEED:
            at += 1
        if at > content:
            store(starts, count, start)
            store(ends, count, at - 1 if load(data, at - 1) == RETURN else at)
            store(lines, count, line)
            count += 1
        at += 1
        line += 1
    return count, at, line
