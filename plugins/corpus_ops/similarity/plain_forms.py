"""What curation knows of characters, and the plain form of a text.

The plain form is in lower case, has no punctuation (Unicode's, and ASCII's symbols), and has one space for each run of
whitespace between words. The facts come from a shipped table, so they are the same under every Python.
"""

import functools
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, store

CODE_POINTS = 0x110000
SPACE = ord(" ")
REMOVED = -1
STABLE = 0
COMBINING = 1
UNSTABLE = 2
LETTER = 0
SIGN = 1
BLANK = 2
FOLDED = 0x20000  # above the first two planes there is no case, sign or space


@functools.cache
def _facts() -> dict[str, Any]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())


def _mark(table: NDArray[Any], fact: str, value: int) -> None:
    for start, stop in _facts()[fact]:
        table[start:stop] = value


@functools.cache
def lower_cases() -> NDArray[np.int32]:
    """By code point: its lower case."""
    table = np.arange(FOLDED, dtype=np.int32)
    upper, lower = np.array(_facts()["lower"]).T
    table[upper] = lower
    return table


@functools.cache
def sign_classes() -> NDArray[np.uint8]:
    """By code point: punctuation and symbols are a SIGN, whitespace is BLANK, and all else counts as a LETTER."""
    table = np.full(FOLDED, LETTER, np.uint8)
    _mark(table, "punctuation", SIGN)
    _mark(table, "symbol", SIGN)
    _mark(table, "space", BLANK)
    return table


@functools.cache
def plain_forms() -> NDArray[np.int32]:
    """By code point: what it becomes in the plain form."""
    table = lower_cases().copy()
    _mark(table, "space", SPACE)
    _mark(table, "punctuation", REMOVED)
    return table


@functools.cache
def nfc_classes() -> NDArray[np.uint8]:
    """By code point: NFC may change an UNSTABLE character, or reorder adjacent COMBINING ones."""
    table = np.full(CODE_POINTS, STABLE, np.uint8)
    _mark(table, "combining", COMBINING)
    _mark(table, "unstable", UNSTABLE)
    return table


@helper
def code_point(data: Any, at: int, end: int) -> tuple[Any, int]:
    """The character whose UTF-8 starts at `at` with a byte above 127, and where the next starts."""
    lead = np.int64(load(data, at))
    if lead < 0xE0 and at + 2 <= end:
        return (lead & 0x1F) << 6 | load(data, at + 1) & 0x3F, at + 2
    if lead < 0xF0 and at + 3 <= end:
        return (lead & 0xF) << 12 | (load(data, at + 1) & 0x3F) << 6 | load(data, at + 2) & 0x3F, at + 3
    code = lead & 0x7
    stop = min(at + 4, end)
    for follower in range(at + 1, stop):
        code = code << 6 | load(data, follower) & 0x3F
    return min(code, CODE_POINTS - 1), stop


@helper
def next_character(data: Any, at: int, end: int) -> tuple[Any, int]:
    """Like `code_point`, for ASCII too."""
    if load(data, at) < 0x80:
        return np.int64(load(data, at)), at + 1
    return code_point(data, at, end)


@helper
def extend_plain(data: Any, at: int, end: int, forms: Any, plain: Any, size: int) -> tuple[int, int, int]:
    """Add the plain form of `data[at:end]` to `plain[:size]` until that is full.

    Returns the new `at`, the new size, and the size without a last space, which counts only if a word follows.
    """
    after_space = size == 0 or plain[size - 1] == SPACE
    while at < end and size < len(plain):
        code = np.int64(load(data, at))
        if code < 0x80:
            form = np.int64(load(forms, code))
            at += 1
        else:
            code, at = code_point(data, at, end)
            form = load(forms, code) if code < FOLDED else code
        store(plain, size, form)
        space = form == SPACE
        removed = form == REMOVED
        size += not (removed | (space & after_space))
        after_space = space | (removed & after_space)
    return at, size, max(size - after_space, 0)
