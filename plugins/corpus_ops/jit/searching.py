"""Finding and counting bytes in `data[at:end]`, a block at a time. Only kernels and helpers can call these.

Numba compiles a helper anew for each Python integer that it is given, so constants are passed as NumPy integers.
"""

from typing import Any

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import bytes_between_padded, count_ones, load, low_bits, trailing_zeros

BLOCK = 64
_UPPER_A, _UPPER_Z = b"AZ"
_TO_LOWER = 0x20


def bytes_of(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def rows_of(*words: str) -> NDArray[np.uint8]:
    """A row for each word, which zeros fill up."""
    return np.array([word.encode() for word in words]).view(np.uint8).reshape(len(words), -1)


@helper
def block_between(data: Any, at: int, end: int, low: int, high: int) -> int:
    """A bit for each of the next BLOCK bytes before `end`, set where `low <= byte <= high`."""
    return bytes_between_padded(data, at, low, high) & low_bits(end - at)


@helper
def find_between(data: Any, at: int, end: int, low: int, high: int) -> int:
    """Where the first byte from `low` to `high` is, or `end`."""
    while at < end:
        bits = block_between(data, at, end, low, high)
        if bits != 0:
            return at + trailing_zeros(bits)
        at += BLOCK
    return end


@helper
def count_between(data: Any, at: int, end: int, low: int, high: int) -> int:
    count = 0
    while at < end:
        count += count_ones(block_between(data, at, end, low, high))
        at += BLOCK
    return count


@helper
def byte_at(data: Any, at: int, start: int, end: int) -> int:
    """`data[at]`, or 0 outside `data[start:end]`."""
    return int64(load(data, at)) if start <= at < end else 0


@helper
def after_word(data: Any, at: int, end: int, word: Any, any_case: bool) -> int:
    """Where `word` ends if it stands at `at`, or else 0. With `any_case`, `word` is in lower case."""
    for wanted in word:
        if wanted == 0:
            break
        byte = byte_at(data, at, at, end)
        if any_case and _UPPER_A <= byte <= _UPPER_Z:
            byte += _TO_LOWER
        if byte != wanted:
            return 0
        at += 1
    return at
