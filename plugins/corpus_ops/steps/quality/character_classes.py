"""What the quality rules know of characters. The facts come from a shipped table, so no Python's own tables matter."""

import functools
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, trailing_zeros
from corpus_ops.jit.searching import block_between, bytes_of, count_between
from corpus_ops.similarity.plain_forms import code_point

# A character's class is a set of these bits. scripts/make_character_classes.py says which characters have each.
SPACE = 1 << 0
LINE_BREAK = 1 << 1
LETTER = 1 << 2
DIGIT = 1 << 3
ALPHANUMERIC = 1 << 4
MEANINGFUL = 1 << 5  # not punctuation
MARK = 1 << 6  # comes off the start or the end of a word
SEPARATOR = 1 << 7  # parts two words that have no space between them
APOSTROPHE = 1 << 8
ELLIPSIS = 1 << 9
BULLET = 1 << 10
SENTENCE_END = 1 << 11
CLOSING = 1 << 12
DOT = 1 << 13
HYPHEN = 1 << 14

TABLE = Path(__file__).with_suffix(".zlib")
_BLANK, _FIRST_VISIBLE, _LAST_VISIBLE = bytes_of(" !~")
FIRST_FOLLOWER, LAST_FOLLOWER = np.uint8(0x80), np.uint8(0xBF)  # the bytes that continue a character in UTF-8


@functools.cache
def character_classes() -> NDArray[np.uint16]:
    """The class of each code point."""
    return np.frombuffer(bytearray(zlib.decompress(TABLE.read_bytes())), np.uint16)


@helper
def class_at(data: Any, at: int, end: int, classes: Any) -> tuple[int, int]:
    """The class of the character that starts at `at`, and where the next starts. The end counts as a space."""
    if at >= end:
        return SPACE, end
    code, after = int64(load(data, at)), at + 1
    if code >= FIRST_FOLLOWER:
        code, after = code_point(data, at, end)
    return int64(load(classes, code)), after


@helper
def class_before(data: Any, start: int, at: int, classes: Any) -> tuple[int, int]:
    """The class of the character that ends at `at`, and where it starts. Before `start` is a space."""
    if at <= start:
        return SPACE, start
    before = at - 1
    while before > start and FIRST_FOLLOWER <= load(data, before) <= LAST_FOLLOWER:
        before -= 1
    return class_at(data, before, at, classes)[0], before


@helper
def count_characters(data: Any, start: int, end: int) -> int:
    return end - start - count_between(data, start, end, FIRST_FOLLOWER, LAST_FOLLOWER)


@helper
def skip_spaces(data: Any, at: int, end: int, classes: Any) -> int:
    at += trailing_zeros(~block_between(data, at, end, _BLANK, _BLANK))  # a short cut through indentation
    while at < end:
        found, after = class_at(data, at, end, classes)
        if not found & SPACE:
            break
        at = after
    return at


@helper
def skip_to_space(data: Any, at: int, end: int, classes: Any) -> int:
    at += trailing_zeros(~block_between(data, at, end, _FIRST_VISIBLE, _LAST_VISIBLE))
    while True:
        found, after = class_at(data, at, end, classes)
        if found & SPACE:
            return at
        at = after


@helper
def trim(data: Any, start: int, end: int, classes: Any) -> tuple[int, int]:
    """The range without the whitespace at either end."""
    start = skip_spaces(data, start, end, classes)
    while end > start:
        found, before = class_before(data, start, end, classes)
        if not found & SPACE:
            break
        end = before
    return start, end
