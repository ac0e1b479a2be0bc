"""What the finders share.

A finder is a kernel `find(data, spans)` that notes the [start, stop) of each match in `spans`, from left to right, and
returns their number. In `data` a zero byte stands before and after each text. No match holds one, so a finder needs
no other test for the edge of a text.
"""

import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load
from corpus_ops.jit.searching import after_word, bytes_of, find_between

SHORTEST_MATCH = 6  # a@b.cc
ZERO, NINE, DOT, HYPHEN = bytes_of("09.-")
_ANY_DIGIT = ord("#")


def alphabet(characters: str) -> NDArray[np.uint8]:
    """By byte: 1 if it is one of these."""
    table = np.zeros(256, np.uint8)
    table[bytes_of(characters)] = 1
    return table


DIGITS = alphabet(string.digits)
UPPER = alphabet(string.ascii_uppercase)
LOWER = alphabet(string.ascii_lowercase)
LETTERS = UPPER | LOWER
ALPHANUMERIC = LETTERS | DIGITS
IDENTIFIER = ALPHANUMERIC | alphabet("_")
BASE64 = ALPHANUMERIC | alphabet("+/=")
_WITHIN_NUMBERS = alphabet(".-")


@helper
def note(spans: Any, count: int, start: int, stop: int) -> int:
    """Add a match, and return the new count. One that overlaps the last becomes part of it."""
    if count > 0 and start < spans[count - 1, 1]:
        spans[count - 1, 1] = max(stop, spans[count - 1, 1])
        return count
    spans[count, 0], spans[count, 1] = start, stop
    return count + 1


@helper
def find_byte(data: Any, at: int, byte: int) -> int:
    return find_between(data, at, len(data), byte, byte)


@helper
def find_digit(data: Any, at: int) -> int:
    return find_between(data, at, len(data), ZERO, NINE)


@helper
def skip(data: Any, at: int, allowed: Any) -> int:
    while load(allowed, load(data, at)):
        at += 1
    return at


@helper
def skip_back(data: Any, at: int, allowed: Any) -> int:
    while load(allowed, load(data, at - 1)):
        at -= 1
    return at


@helper
def is_among(data: Any, start: int, stop: int, words: Any) -> bool:
    """Whether `data[start:stop]`, in lower case, is a row of `words`."""
    found = False
    for row in range(len(words)):
        found |= after_word(data, start, stop, words[row], True) == stop
    return found


@helper
def after_layout(data: Any, start: int, layouts: Any) -> int:
    """Where the first row of `layouts` ends that fits a whole number from `start` on, or 0. A `#` is any digit."""
    for row in range(len(layouts)):
        at = start
        for wanted in layouts[row]:
            if not (DIGITS[data[at]] if wanted == _ANY_DIGIT else wanted != 0 and data[at] == wanted):
                break
            at += 1
        if (at - start == layouts.shape[1] or layouts[row, at - start] == 0) and ends_number(data, at):
            return at
    return 0


@helper
def starts_number(data: Any, at: int, taken: int) -> bool:
    """Whether no name or longer number leads up to `at`. The last match, which ends at `taken`, is neither."""
    if at - 1 <= taken:
        return at == taken or not IDENTIFIER[data[at - 1]]
    return not (IDENTIFIER[data[at - 1]] or (_WITHIN_NUMBERS[data[at - 1]] and DIGITS[data[at - 2]]))


@helper
def ends_number(data: Any, at: int) -> bool:
    return not (IDENTIFIER[data[at]] or (_WITHIN_NUMBERS[data[at]] and DIGITS[data[at + 1]]))
