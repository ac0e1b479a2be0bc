"""Sets of hashed grams (a fixed number of letters in a row), made to be asked about every position of a text."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, load64
from corpus_ops.texts import Texts, offsets_of

ABSENT = -1
_FRONT, _BACK = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_GRAMS_PER_CELL = 4  # at most, on average


class GramTable(NamedTuple):
    """Sorted hashes, which may repeat, in cells by their top bits. A cell's sieve has three bits set for each."""

    hashes: NDArray[np.uint64]
    cell_starts: NDArray[np.int64]
    sieves: NDArray[np.uint64]


def table_of(sorted_hashes: NDArray[np.uint64]) -> GramTable:
    cells = 2 << (len(sorted_hashes) // _GRAMS_PER_CELL // 2).bit_length()
    sieves, sizes = np.zeros(cells, np.uint64), np.zeros(cells, np.int64)
    _fill_cells(sorted_hashes, sieves, sizes)
    return GramTable(sorted_hashes, offsets_of(sizes), sieves)


def hashes_at(letters: Texts, places: NDArray[np.int64], width: int) -> NDArray[np.uint64]:
    hashes = np.empty(len(places), np.uint64)
    _hash_all(letters.data, places, width, hashes)
    return hashes


def count_holders(letters: Texts, hashes: NDArray[np.uint64], width: int) -> NDArray[np.int32]:
    """For each hash, how many of the texts have its gram anywhere."""
    distinct, entries = np.unique(hashes, return_inverse=True)
    counts, last_holders = np.zeros(len(distinct), np.int32), np.full(len(distinct), -1, np.int32)
    _count_holders(letters.data, letters.offsets, table_of(distinct), width, last_holders, counts)
    return counts[entries]


@helper
def gram_hash(letters: Any, at: int, width: int) -> Any:
    """Of the 8 to 16 letters from `at` on."""
    front = load64(letters, at) * _FRONT
    mixed = (front ^ front >> np.uint64(29) ^ load64(letters, at + width - 8)) * _BACK
    return mixed ^ mixed >> np.uint64(40)


@helper
def _cell(hashed: Any, sieves: Any) -> Any:
    return np.int64((hashed >> np.uint64(32)) * np.uint64(len(sieves)) >> np.uint64(32))


@helper
def _sieve_bits(hashed: Any) -> Any:
    one, low = np.uint64(1), np.uint64(63)
    return one << (hashed & low) | one << (hashed >> np.uint64(6) & low) | one << (hashed >> np.uint64(12) & low)


@helper
def may_hold(table: Any, hashed: Any) -> Any:
    """False for nearly all hashes that the table lacks."""
    return _sieve_bits(hashed) & ~load(table.sieves, _cell(hashed, table.sieves)) == 0


@helper
def first_entry(table: Any, hashed: Any) -> int:
    cell = _cell(hashed, table.sieves)
    for entry in range(load(table.cell_starts, cell), load(table.cell_starts, cell + 1)):
        if load(table.hashes, entry) == hashed:
            return entry
    return ABSENT


@kernel
def _fill_cells(hashes: Any, sieves: Any, sizes: Any) -> None:
    for hashed in hashes:
        sieves[_cell(hashed, sieves)] |= _sieve_bits(hashed)
        sizes[_cell(hashed, sieves)] += 1


@kernel
def _hash_all(letters: Any, places: Any, width: int, hashes: Any) -> None:
    for index in range(len(places)):
        hashes[index] = gram_hash(letters, places[index], width)


@kernel
def _count_holders(letters: Any, offsets: Any, table: Any, width: int, last_holders: Any, counts: Any) -> None:
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1] - width + 1):
            hashed = gram_hash(letters, at, width)
            entry = first_entry(table, hashed) if may_hold(table, hashed) else ABSENT
            if entry != ABSENT and last_holders[entry] != text:
                last_holders[entry] = text
                counts[entry] += 1
