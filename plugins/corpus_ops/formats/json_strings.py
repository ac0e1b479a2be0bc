"""JSON strings, as helpers of kernels.

Bytes that stand for themselves move a vector at a time, so a target needs SLACK bytes beyond what is written to it.
"""

import json
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import bytes_between, bytes_equal, load, memcpy, store, store64, trailing_zeros

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

WIDTH = 32
SLACK = 2 * WIDTH
QUOTE, BACKSLASH, SPACE, LETTER_U, QUESTION_MARK = b'"\\ u?'
FAILED = -1
_HIGH_SURROGATES, _LOW_SURROGATES, _PAST_SURROGATES = 0xD800, 0xDC00, 0xE000

_HEX_VALUE = np.full(256, -1, np.int8)
_HEX_VALUE[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_escapes = [json.dumps(chr(byte))[1:-1].encode() for byte in range(BACKSLASH + 1)]
_ESCAPE = np.array(_escapes, "S8").view(np.uint64)
_ESCAPE_SIZE = np.array([len(escape) for escape in _escapes], np.uint8)


def written_escaped(text_bytes: int, other_bytes: int, write: Callable[[Bytes], int]) -> Bytes:
    """Give room to a kernel that calls `escape`, and returns its end or FAILED: first as most text needs, then any."""
    for growth in (1.25, len("\\u0000")):
        target = np.empty(int(growth * text_bytes) + other_bytes + 2 * SLACK, np.uint8)
        if (size := write(target)) != FAILED:
            break
    return target[:size]


@helper
def plain_run(source: Bytes, at: int, end: int, target: Bytes, to: int) -> int:
    """Copy up to the next quote, backslash or control character, or to `end`. Returns the count of bytes."""
    start = at
    while at < end and at + WIDTH <= len(source):
        memcpy(target, to + at - start, source, at, WIDTH)
        special = bytes_equal(source, at, WIDTH, QUOTE) | bytes_equal(source, at, WIDTH, BACKSLASH)
        special |= bytes_between(source, at, WIDTH, 0, SPACE - 1)
        if special:
            at += trailing_zeros(special)
            return (at if at < end else end) - start
        at += WIDTH
    while at < end:
        byte = load(source, at)
        if (byte < SPACE) | (byte == QUOTE) | (byte == BACKSLASH):
            return at - start
        store(target, to + at - start, byte)
        at += 1
    return end - start


@helper
def escape(source: Bytes, at: int, end: int, target: Bytes, to: int, room: int) -> int:
    """Write a text as `json.dumps(ensure_ascii=False)` does. Returns its end, or FAILED if that is past `room`."""
    while to + end - at <= room:
        size = plain_run(source, at, end, target, to)
        at = at + size
        to = to + size
        if at == end:
            return to
        byte = load(source, at)
        store64(target, to, load(_ESCAPE, byte))
        at = at + 1
        to = to + load(_ESCAPE_SIZE, byte)
    return FAILED


@helper
def _code_unit(source: Bytes, at: int, end: int) -> int:
    """The value of the `\\uXXXX` at `at`; negative if there is none."""
    if at + 6 > end or load(source, at) != BACKSLASH or load(source, at + 1) != LETTER_U:
        return FAILED
    high = load(_HEX_VALUE, load(source, at + 2)) << 12 | load(_HEX_VALUE, load(source, at + 3)) << 8
    return high | load(_HEX_VALUE, load(source, at + 4)) << 4 | load(_HEX_VALUE, load(source, at + 5))


@helper
def _put_utf8(target: Bytes, to: int, code: int) -> int:
    last = code & 63
    second_last = code >> 6 & 63
    if code < 0x80:
        word = code
        size = 1
    elif code < 0x800:
        word = 0x80C0 | code >> 6 | last << 8
        size = 2
    elif code < 0x10000:
        word = 0x8080E0 | code >> 12 | second_last << 8 | last << 16
        size = 3
    else:
        word = 0x808080F0 | code >> 18 | (code >> 12 & 63) << 8 | second_last << 16 | last << 24
        size = 4
    store64(target, to, word)
    return to + size


@helper
def unescape(source: Bytes, at: int, end: int, target: Bytes, to: int) -> tuple[int, int, bool]:
    """Read the string whose content starts at `at`.

    Returns the place after its closing quote (or FAILED), the end of its text in `target`, and whether a lone
    surrogate became `?`.
    """
    repaired = False
    while True:
        size = plain_run(source, at, end, target, to)
        at = at + size
        to = to + size
        if at < end and load(source, at) == QUOTE:
            return at + 1, to, repaired
        if at + 1 >= end or load(source, at) != BACKSLASH:
            return FAILED, to, repaired
        byte = load(_UNESCAPED, load(source, at + 1))
        if byte:
            store(target, to, byte)
            at = at + 2
            to = to + 1
            continue
        code = _code_unit(source, at, end)
        if code < 0:
            return FAILED, to, repaired
        while code >= 0:  # escapes come in runs in most scripts
            at += 6
            following = _code_unit(source, at, end)
            if _HIGH_SURROGATES <= code < _LOW_SURROGATES <= following < _PAST_SURROGATES:
                code = 0x10000 + ((code - _HIGH_SURROGATES) << 10) + following - _LOW_SURROGATES
                continue
            if _HIGH_SURROGATES <= code < _PAST_SURROGATES:
                code = QUESTION_MARK
                repaired = True
            to = _put_utf8(target, to, code)
            code = following


@helper
def closing_quote(source: Bytes, at: int, end: int) -> int:
    """Where the string whose content starts at `at` closes; `end` or more if it does not. Nothing is checked."""
    while at < end:
        if at + WIDTH <= len(source):
            special = bytes_equal(source, at, WIDTH, QUOTE) | bytes_equal(source, at, WIDTH, BACKSLASH)
            if not special:
                at += WIDTH
                continue
            at += trailing_zeros(special)
        if load(source, at) == QUOTE:
            break
        at += 2 if load(source, at) == BACKSLASH else 1
    return at
