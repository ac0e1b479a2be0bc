"""Words as the quality rules count them. The published limits were set on spaCy's English words, so these come close.

Whitespace parts words. Each mark at the start or the end of one is a word of its own, and so is a run of dots. Marks
inside a word stay, but for an ellipsis, and for a separator or an apostrophe before a letter. A URL stays whole:

    "Don't re-use (3.5 km/h)..."    ->    "  Don  't  re  -  use  (  3.5  km  /  h  )  ...  "
"""

from typing import Any

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import bytes_between, load, trailing_zeros
from corpus_ops.jit.searching import byte_at
from corpus_ops.steps.quality.character_classes import (
    ALPHANUMERIC,
    APOSTROPHE,
    DIGIT,
    ELLIPSIS,
    LETTER,
    MARK,
    MEANINGFUL,
    SEPARATOR,
    SPACE,
    class_at,
    class_before,
    skip_spaces,
)

_DOT, _HYPHEN, _COLON, _SLASH = b".-:/"
_LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_Z = b"azAZ"
_ASCII_LETTER = LETTER | ALPHANUMERIC | MEANINGFUL
_STRIDE = 16


@helper
def next_word(data: Any, first: int, at: int, end: int, classes: Any) -> tuple[int, int, int, int]:
    """The first word from `at` on in the text `data[first:end]`.

    Returns its start, its stop, its length in characters (0 if there is none) and all its characters' classes.
    """
    start = at = stop = skip_spaces(data, at, end, classes)
    length = held = 0  # up to `stop`
    length_seen = seen = 0  # up to `at`, with marks that belong to the word only if it goes on
    in_url = False
    while True:
        letters = _ascii_letters(data, at, end)
        if letters > 0:
            at += letters
            length_seen += letters
            seen |= _ASCII_LETTER
            stop, length, held = at, length_seen, seen
        found, after = class_at(data, at, end, classes)
        if found & SPACE:
            break
        if found & (MARK | SEPARATOR) and not in_url:
            joint = _after_joint(data, first, at, end, classes)
            if at > start:
                if joint > at:
                    break
                in_url = _is_url(data, at, end)
            elif joint > at and not found & APOSTROPHE:
                return start, joint, 1 + joint - after, found
            elif joint == at and found & MARK and not _is_leading_dot(data, at, end, classes):
                return start, after, 1, found
        at = after
        length_seen += 1
        seen |= found
        if not found & MARK:
            stop, length, held = at, length_seen, seen
    return start, stop, length, held


@helper
def _ascii_letters(data: Any, at: int, end: int) -> int:
    """How many bytes from `at` on are sure to be letters: a short cut through most words."""
    if at + _STRIDE > end:
        return 0
    lower = bytes_between(data, at, _STRIDE, _LOWER_A, _LOWER_Z)
    upper = bytes_between(data, at, _STRIDE, _UPPER_A, _UPPER_Z)
    return trailing_zeros(~(lower | upper))


@helper
def _after_joint(data: Any, first: int, at: int, end: int, classes: Any) -> int:
    """Where the ellipsis, separator or apostrophe at `at` ends, if it cuts a word. Otherwise `at`."""
    found, after = class_at(data, at, end, classes)
    byte = load(data, at)
    if byte == _DOT:
        while byte_at(data, after, first, end) == _DOT:
            after += 1
        return after if after > at + 1 else at
    if not found & (SEPARATOR | APOSTROPHE):
        return after if found & ELLIPSIS else at
    dash = byte == _HYPHEN and byte_at(data, after, first, end) == _HYPHEN
    left, _ = class_before(data, first, at, classes)
    right, _ = class_at(data, after + dash, end, classes)
    before_letter = left & ALPHANUMERIC and right & LETTER
    in_range_of_numbers = byte == _HYPHEN and not dash and left & right & DIGIT
    return after + dash if before_letter or in_range_of_numbers else at


@helper
def _is_url(data: Any, at: int, end: int) -> bool:
    return at + 3 <= end and load(data, at) == _COLON and load(data, at + 1) == load(data, at + 2) == _SLASH


@helper
def _is_leading_dot(data: Any, at: int, end: int, classes: Any) -> bool:
    """As in `.5` or `.profile`."""
    return load(data, at) == _DOT and not class_at(data, at + 1, end, classes)[0] & (SPACE | MARK)
