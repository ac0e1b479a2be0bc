"""The last step of every reader: each row becomes a document, an empty row or a rejected one."""

from collections.abc import Callable

import numpy as np

from corpus_ops.formats.documents import Batch, Documents, Rejected
from corpus_ops.formats.json_strings import WIDTH, Bytes, Numbers
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_between, bytes_equal, load, memcpy, store, trailing_zeros
from corpus_ops.texts import Texts, offsets_of

# The state of a row. The first two are documents; those after EMPTY are rejected.
GOOD, REPAIRED, EMPTY, NOT_UTF8, BROKEN, TOO_DEEP, NO_TEXT, NOT_A_STRING, BY_COLUMNS = range(9)

_CHECK_ENCODING = ': check `encoding`, which is "cp1252" for much Western text from Windows'
_WORTH_A_KERNEL = 4096
_IS_SPACE = np.zeros(0x3001, np.uint8)  # by code point, as `str.isspace` has it
_IS_SPACE[[*range(9, 14), *range(28, 33), 0x85, 0xA0, 0x1680, *range(0x2000, 0x200B)]] = 1
_IS_SPACE[[0x2028, 0x2029, 0x202F, 0x205F, 0x3000]] = 1


def make_batch(
    text: Texts, meta: Texts, lines: Numbers, states: Bytes, explain: Callable[[int], tuple[str, bytes]]
) -> Batch:
    """`explain` gives the reason and the whole content of a rejected row."""
    if _mark_empty(text.data, text.offsets, states) == len(states):
        return Batch(Documents(text, meta), lines, rejected=[], empty_lines=lines[:0])
    kept = np.flatnonzero(states <= REPAIRED)
    if len(kept) < len(states):
        text, meta = (gather(part.data, part.offsets[kept], part.offsets[kept + 1]) for part in (text, meta))
    rejected = [Rejected(int(lines[row]), *explain(row)) for row in np.flatnonzero(states > EMPTY).tolist()]
    repaired = int(np.count_nonzero(states == REPAIRED))
    return Batch(Documents(text, meta), lines[kept], rejected, lines[states == EMPTY], repaired)


def gather(data: Bytes, starts: Numbers, ends: Numbers) -> Texts:
    offsets = offsets_of(ends - starts)
    target = np.empty(offsets[-1], np.uint8)
    _gather(data, starts, target, offsets)
    return Texts(target, offsets)


def is_utf8(data: Bytes) -> bool:
    """Several times as fast as `bytes.decode`, and without the GIL."""
    whole = (len(data) - 3) // WIDTH * WIDTH + 3  # the kernel reads three bytes back, and in whole vectors
    if len(data) < _WORTH_A_KERNEL:
        return utf8_fault(data.tobytes()) is None
    # The middle is checked in place, and both edges between zeros.
    edge = np.zeros(3 * WIDTH, np.uint8)
    edge[3:6] = data[:3]
    if _first_utf8_fault(edge, 3, 6) < 6 or _first_utf8_fault(data, 3, whole) < whole:
        return False
    edge[:] = 0
    edge[: len(data) - whole + 3] = data[whole - 3 :]
    return bool(_first_utf8_fault(edge, 3, 3 + WIDTH) == 3 + WIDTH)


def mark_invalid_utf8(data: Bytes, starts: Numbers, ends: Numbers, states: Bytes) -> None:
    """The rows are in order, with ASCII between them."""
    if len(starts) and not is_utf8(data[starts[0] : ends[-1]]):
        _mark_one_by_one(data, starts, ends, states)


def mark_invalid_texts(texts: Texts, states: Bytes) -> None:
    starts = texts.offsets[:-1]
    ends = texts.offsets[1:]
    # With nothing between the rows, halves of a character in two of them would pass as a whole.
    if not is_utf8(texts.data[starts[0] : ends[-1]]) or (texts.data[starts[starts < ends]] >> 6 == 0b10).any():
        _mark_one_by_one(texts.data, starts, ends, states)


def _mark_one_by_one(data: Bytes, starts: Numbers, ends: Numbers, states: Bytes) -> None:
    for row, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        if not is_utf8(data[start:end]):
            states[row] = NOT_UTF8


def utf8_fault(raw: bytes, advice: str = _CHECK_ENCODING) -> str | None:
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return f"invalid UTF-8 (0x{raw[error.start]:02x} at byte {error.start + 1}){advice}"
    return None


@kernel
def _mark_empty(text: Bytes, offsets: Numbers, states: Bytes) -> int:
    """Returns the count of rows that stay GOOD."""
    good = 0
    for row in range(len(states)):
        at = load(offsets, row)
        end = load(offsets, row + 1)
        while at < end and load(states, row) <= REPAIRED:
            code = load(text, at) + 0
            size = 1
            if code >= 0xE0:
                code = (code & 31) << 12 | (load(text, at + 1) & 63) << 6 | load(text, at + 2) & 63
                size = 3
            elif code >= 0xC0:
                code = (code & 31) << 6 | load(text, at + 1) & 63
                size = 2
            if code >= len(_IS_SPACE) or not load(_IS_SPACE, code):  # which takes in all of four bytes
                break
            at += size
        if at == end and load(states, row) <= REPAIRED:
            store(states, row, EMPTY)
        good += load(states, row) == GOOD
    return good


@kernel
def _gather(data: Bytes, starts: Numbers, target: Bytes, offsets: Numbers) -> None:
    for row in range(len(starts)):
        memcpy(target, load(offsets, row), data, load(starts, row), load(offsets, row + 1) - load(offsets, row))


@helper
def _utf8_faults(data: Bytes, at: int) -> int:
    """A bit for each of the WIDTH bytes from `at` on that may not follow the three before it (Unicode, table 3-7)."""
    faults = bytes_between(data, at - 1, WIDTH, 0xC0, 0xFF) | bytes_between(data, at - 2, WIDTH, 0xE0, 0xFF)
    faults = (faults | bytes_between(data, at - 3, WIDTH, 0xF0, 0xFF)) ^ bytes_between(data, at, WIDTH, 0x80, 0xBF)
    faults |= bytes_between(data, at, WIDTH, 0xC0, 0xC1) | bytes_between(data, at, WIDTH, 0xF5, 0xFF)
    faults |= bytes_equal(data, at - 1, WIDTH, 0xE0) & bytes_between(data, at, WIDTH, 0x80, 0x9F)
    faults |= bytes_equal(data, at - 1, WIDTH, 0xED) & bytes_between(data, at, WIDTH, 0xA0, 0xBF)
    faults |= bytes_equal(data, at - 1, WIDTH, 0xF0) & bytes_between(data, at, WIDTH, 0x80, 0x8F)
    return faults | bytes_equal(data, at - 1, WIDTH, 0xF4) & bytes_between(data, at, WIDTH, 0x90, 0xBF)


@kernel
def _first_utf8_fault(data: Bytes, at: int, end: int) -> int:
    while at < end:
        faults = _utf8_faults(data, at)
        if faults:
            return at + trailing_zeros(faults)
        at += WIDTH
    return at
