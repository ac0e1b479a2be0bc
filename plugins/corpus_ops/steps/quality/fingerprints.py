"""Sets of words, lines and n-grams. Each stands for itself by a 63-bit hash, and 0 is an empty slot."""

from typing import Any

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import folded_product, load, load64_padded, low_bits, store

_SCATTER, _SCATTER_AGAIN = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_HALF, _ONE = np.uint64(32), np.uint64(1)
_LINES_UNDER_THREE_BYTES = 20_000  # at most so many differ. A longer line takes four bytes with its line feed


@helper
def combine(one: Any, other: Any) -> Any:
    """The fingerprint of a pair of 64-bit numbers."""
    return folded_product(np.uint64(one) ^ _SCATTER, np.uint64(other) ^ _SCATTER_AGAIN) | _ONE


@helper
def fingerprint(data: Any, at: int, stop: int) -> Any:
    bits = np.uint64(stop - at) * _SCATTER
    while True:
        bits = combine(bits ^ np.uint64(_eight_bytes(data, at, stop)), _eight_bytes(data, at + 8, stop))
        at += 16
        if at >= stop:
            return bits


@helper
def _eight_bytes(data: Any, at: int, stop: int) -> int:
    """Those from `stop` on count as zeros."""
    return load64_padded(data, at) & low_bits(8 * (stop - at))


@helper
def slot_of(members: Any, member: Any) -> int:
    """The slot that holds `member`, or the empty one where it belongs. A set is never full."""
    slot = int64((member >> _HALF) * np.uint64(len(members)) >> _HALF)
    # Members are odd, so the product is 0 only if a factor is. Two tests would make a branch that is hard to predict.
    while load(members, slot) * (load(members, slot) ^ member) != 0:
        slot = slot + 1 if slot + 1 < len(members) else 0
    return slot


@helper
def add(members: Any, member: Any) -> bool:
    """Whether it was in the set already."""
    slot = slot_of(members, member)
    known = load(members, slot) != 0
    store(members, slot, member)
    return known


@helper
def clear(members: Any) -> None:
    for slot in range(len(members)):
        store(members, slot, 0)


def room_for_lines(sizes: NDArray[np.int64]) -> NDArray[np.uint64]:
    """Twice the slots that the different lines of any of these texts can fill."""
    largest = int(sizes.max(initial=0))
    return np.empty(2 * min(largest + 1, largest // 4 + _LINES_UNDER_THREE_BYTES), np.uint64)
