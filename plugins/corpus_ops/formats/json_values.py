"""Kernels that step over JSON values. Of what they do not unescape they check only that quotes and brackets pair up."""

import numpy as np

from corpus_ops.formats.json_strings import FAILED, QUOTE, SPACE, Bytes, Numbers, closing_quote, unescape
from corpus_ops.formats.screening import BROKEN, GOOD, NOT_A_STRING, REPAIRED
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store

COMMA, COLON, DOT, TAB, LINE_FEED, RETURN = b",:.\t\n\r"
OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = b"{}[]"
NULL = np.frombuffer(b"null", np.uint8)
ANY_DEPTH = 1 << 62
NESTED_TOO_DEEP = -2


@helper
def peek(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The next byte that is no whitespace, and its place; 0 at the end."""
    while at < end:
        byte = load(data, at)
        if byte != SPACE and byte != LINE_FEED and byte != RETURN and byte != TAB:
            return byte, at
        at += 1
    return 0, end


@helper
def end_of_value(data: Bytes, at: int, end: int, max_depth: int) -> int:
    """The place after the value at `at`; FAILED if it reaches past `end`."""
    depth = 0
    while at < end:
        byte = load(data, at)
        closes = (byte == CLOSE_OBJECT) | (byte == CLOSE_ARRAY)
        if depth == 0 and (closes or byte == COMMA or byte <= SPACE):
            return at
        if (byte == OPEN_OBJECT) | (byte == OPEN_ARRAY):
            depth += 1
            if depth > max_depth:
                return NESTED_TOO_DEEP
        elif closes or byte == QUOTE:
            if closes:
                depth -= 1
            else:
                at = closing_quote(data, at + 1, end)
            if depth == 0 and at < end:
                return at + 1
        at += 1
    return FAILED


@helper
def spells(key: Bytes, at: int, size: int, name: Bytes, name_at: int) -> bool:
    same = 0
    while same < size and name_at + same < len(name) and load(key, at + same) == load(name, name_at + same):
        same += 1
    return same == size


@helper
def is_null(data: Bytes, at: int, end: int) -> bool:
    return at + len(NULL) <= end and spells(data, at, len(NULL), NULL, 0)


@helper
def paragraphs(data: Bytes, at: int, end: int, text: Bytes, text_start: int) -> tuple[int, int]:
    """Unescape the strings of the array at `at` into `text`, with a blank line between. Nulls are left out.

    Returns the state and the text's end.
    """
    state = GOOD
    text_end = text_start
    is_first = True
    if peek(data, at + 1, end)[0] == CLOSE_ARRAY:
        return state, text_end
    byte = COMMA
    while byte == COMMA:
        byte, at = peek(data, at + 1, end)
        if is_null(data, at, end):
            at += len(NULL)
        elif byte == QUOTE:
            if not is_first:
                store(text, text_end, LINE_FEED)
                store(text, text_end + 1, LINE_FEED)
                text_end += 2
            is_first = False
            at, text_end, repaired = unescape(data, at + 1, end, text, text_end)
            if at == FAILED:
                return BROKEN, text_start
            state = REPAIRED if repaired else state
        else:
            return NOT_A_STRING, text_start
        byte, at = peek(data, at, end)
    return (state, text_end) if byte == CLOSE_ARRAY else (BROKEN, text_start)


@kernel
def find_values(data: Bytes, at: int, starts: Numbers, ends: Numbers) -> tuple[int, int]:
    """Find whole values, parted by commas or whitespace, until a closing bracket or the end of the data or arrays.

    Returns their count and where the search stopped.
    """
    count = 0
    while True:
        byte, at = peek(data, at, len(data))
        if byte == COMMA:
            at += 1
            continue
        end = end_of_value(data, at, len(data), ANY_DEPTH)
        if end <= at or count == len(starts):
            return count, at
        store(starts, count, at)
        store(ends, count, end)
        at = end
        count += 1
