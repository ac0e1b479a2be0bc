"""The grams of a text that is made of signs.

Such a text keeps its signs and its whitespace. It loses only case, carriage returns, blanks at the end of a line, and
empty lines at its start and end.

Thirteen characters of a maze, a table or an almost empty drawing say so little that all texts of that kind have the
same 13-grams. So a gram ends at each character, and reaches back until it occurs only once in the text: 13 characters,
or half as many again, and so on. Each part of the text then weighs as much as it is long.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.similarity.plain_forms import FOLDED, next_character

GRAM = 13
SIGN_BLOCK = 1 << 16  # characters at a time. A gram is unique in its block, and matches only in the same block

_BASE = np.uint64(0xD6E8FEB86659FD93)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_BASE_TO_GRAM = np.uint64(pow(int(_BASE), GRAM, 1 << 64))
_LINE_FEED, _RETURN, _SPACE, _TAB = map(ord, "\n\r \t")
_FREE = -1


class Workspace(NamedTuple):
    prefixes: NDArray[np.uint64]  # entry i is the hash of the block's first i characters
    ends: NDArray[np.int32]  # where the grams end that are not unique yet
    hashes: NDArray[np.uint64]  # of those grams
    repeated: NDArray[np.bool_]  # whether each occurs twice
    table: NDArray[np.int32]  # the first of those grams with each hash

    @classmethod
    def empty(cls) -> Self:
        return cls(
            prefixes=np.empty(SIGN_BLOCK + 1, np.uint64),
            ends=np.empty(SIGN_BLOCK, np.int32),
            hashes=np.empty(SIGN_BLOCK, np.uint64),
            repeated=np.empty(SIGN_BLOCK, np.bool_),
            table=np.empty(4 * SIGN_BLOCK, np.int32),
        )


@helper
def _read_block(data: Any, at: int, end: int, lower: Any, prefixes: Any) -> tuple[int, int]:
    """Hash the next block. Returns the new `at`, and the number of characters."""
    size = line_end = text_end = 0  # the last two are sizes without the whitespace that may turn out to trail
    prefixes[0] = 0
    while at < end and size < SIGN_BLOCK:
        code, at = next_character(data, at, end)
        if code == _LINE_FEED:
            size = line_end
        if code == _RETURN or (code == _LINE_FEED and text_end == 0):
            continue
        form = load(lower, code) if code < FOLDED else code
        store(prefixes, size + 1, load(prefixes, size) * _BASE + np.uint64(form + 1))
        size += 1
        if code != _SPACE and code != _TAB:
            line_end = size
            if code != _LINE_FEED:
                text_end = size
    return at, text_end


@helper
def _mark_repeats(hashes: Any, count: int, table: Any, repeated: Any) -> None:
    slots = 4 * count
    for index in range(slots):
        store(table, index, _FREE)
    for index in range(count):
        hashed = load(hashes, index)
        slot = np.int64((hashed * _SPREAD >> np.uint64(32)) * np.uint64(slots) >> np.uint64(32))
        while load(table, slot) != _FREE and load(hashes, load(table, slot)) != hashed:
            slot = slot + 1 if slot + 1 < slots else np.int64(0)
        if load(table, slot) == _FREE:
            store(table, slot, index)
        first = load(table, slot)
        repeated[index] = repeated[first] = first != index


@helper
def next_sign_grams(data: Any, at: int, end: int, lower: Any, block: int, space: Any, grams: Any) -> tuple[int, int]:
    """Write the hashed grams of the text's block number `block`. Returns the new `at`, and how many there are."""
    prefixes, ends, hashes, repeated, table = space
    at, size = _read_block(data, at, end, lower, prefixes)
    waiting = max(size - GRAM + 1, 0)
    for index in range(waiting):
        store(ends, index, index + GRAM)
    count = 0
    length = GRAM
    power = _BASE_TO_GRAM
    while waiting:
        for index in range(waiting):
            stop = load(ends, index)
            store(hashes, index, load(prefixes, stop) - load(prefixes, max(stop - length, 0)) * power)
        _mark_repeats(hashes, waiting, table, repeated)
        kept = 0
        for index in range(waiting):
            if repeated[index] and load(ends, index) >= length:
                store(ends, kept, load(ends, index))
                kept += 1
            else:
                store(grams, count, load(hashes, index) ^ np.uint64(block) * _BASE)
                count += 1
        waiting = kept
        for _ in range(length // 2):
            power *= _BASE
        length += length // 2
    return at, count
