"""The table of pair counts, and the lists of the places where pairs stand.

A place is the index of the first cell of a pair's right token. The table uses linear probing, and key 0 marks a free
slot. Updates for a pair that it lacks fall into a free slot, where they do no harm; that spares a branch.
Pairs rank by count, and among equals by the smaller key. A bar is the (count, key) that a pair must at least match.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, prefetch, store
from corpus_ops.tokenization.bpe.training_cells import BLOCK, BLOCK_BITS, GAP

# `total` is the pair's count in the text, `places` that among the distinct words; `cursor` is where its list goes on.
PAIR = np.dtype([("key", np.int64), ("total", np.int64), ("places", np.uint32), ("cursor", np.uint32)], align=True)
SYMBOL_BITS = 32
SYMBOL_MASK = (1 << SYMBOL_BITS) - 1
NO_LIST = 0  # a cursor that never advances, so what is written there is lost
LAST_KEY = (1 << 63) - 1
Bar = tuple[int, int]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def table_of(pairs: NDArray[Any], slots: int) -> NDArray[Any]:
    table = np.zeros(slots, PAIR)
    _insert(pairs, table)
    return table


def pairs_in(table: NDArray[Any], bar: Bar) -> NDArray[Any]:
    """The pairs that reach the bar. The table is spent."""
    return table[: _gather(table, *bar)].copy()


def best_of(pairs: NDArray[Any], most: int, bar: Bar) -> tuple[NDArray[Any], Bar]:
    """At most so many pairs, and the bar, raised to the last of them if any were left out."""
    if len(pairs) <= most:
        return pairs, bar
    totals = pairs["total"]
    keys = pairs["key"]
    total = np.partition(totals, -most)[-most]
    last_tie = most - np.count_nonzero(totals > total) - 1
    bar = int(total), int(np.partition(keys[totals == total], last_tie)[last_tie])
    return pairs_in(pairs, bar), bar


def count_pairs(
    cells: NDArray[Any], weights: NDArray[np.int64], symbols: int, most: int, bar: Bar
) -> tuple[NDArray[Any], Bar]:
    """`best_of` all pairs in a row whose tokens are one cell wide."""
    best = np.zeros(0, PAIR)
    slots = min(1 << 16, 4 * len(cells))
    ranges = [(GAP, symbols)]
    while ranges:
        low, high = ranges.pop()
        table = np.zeros(slots, PAIR)
        if _count(cells, weights, low=low, high=high, table=table):
            best, bar = best_of(np.concatenate([best, pairs_in(table, bar)]), most, bar)
        elif slots < len(cells) // 32 or high - low == 1:
            slots *= 4
            ranges.append((low, high))
        else:  # too many kinds of pairs to hold at once: take them by their left symbol
            ranges += (low, (low + high) // 2), ((low + high) // 2, high)
    return best, bar


def list_places(cells: NDArray[Any], pairs: NDArray[Any], lists: NDArray[np.uint32]) -> None:
    """Write each pair's places into `lists`, ascending from its cursor. Tokens must be one cell wide."""
    _list_places(cells, table_of(pairs, 3 * len(pairs) + min(len(cells), 1 << 14)), lists, np.empty(BLOCK, np.uint32))


@helper
def key_of(left: int, right: int) -> Any:
    """Keys sort as (left, right) does."""
    return np.int64(left) << SYMBOL_BITS | np.int64(right)


@helper
def reaches(total: int, key: int, bar_total: int, bar_key: int) -> bool:
    return (total > bar_total) | ((total == bar_total) & (key <= bar_key))


@helper
def home_of(table: Any, key: int) -> Any:
    return np.int64((np.uint64(key) * _GOLDEN >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))


@helper
def slot_of(table: Any, key: int) -> Any:
    """The key's slot, or the free one where it belongs."""
    slot = home_of(table, key)
    while True:
        found = table[np.uint64(slot)].key
        if min(found ^ key, found) <= 0:
            return np.uint64(slot)
        slot = slot + 1 if slot + 1 < len(table) else 0


@helper
def find(table: Any, key: int) -> Any:
    return table[slot_of(table, key)]


@helper
def advance(owner: Any) -> Any:
    """Where the next place goes in the list of a pair or neighbour."""
    cursor = owner.cursor
    owner.cursor = cursor + (cursor != NO_LIST)
    return cursor


@helper
def put(lists: Any, cursor: int, place: int) -> None:
    store(lists, cursor, place)
    prefetch(lists, cursor + 16)  # too many lists grow at once for the processor to foresee


@kernel
def _insert(pairs: Any, table: Any) -> None:
    for index in range(len(pairs)):
        prefetch(table, home_of(table, pairs[min(index + 16, len(pairs) - 1)].key))
        pair = pairs[index]
        slot = find(table, pair.key)
        slot.key, slot.total, slot.places, slot.cursor = pair.key, pair.total, pair.places, pair.cursor


@kernel
def _gather(table: Any, bar_total: int, bar_key: int) -> int:
    kept = 0
    for slot in range(len(table)):
        pair = table[slot]
        in_word = (pair.key >> SYMBOL_BITS != GAP) & (pair.key & SYMBOL_MASK != GAP)
        wanted = in_word & reaches(pair.total, pair.key, bar_total, bar_key)
        table[kept] = pair
        kept += wanted
    return kept


@helper
def _find_block(cells: Any, start: int, table: Any, slots: Any) -> None:
    for step in range(BLOCK):
        place = start + step
        store(slots, step, slot_of(table, key_of(load(cells, max(place - 1, 0)), load(cells, place))))


@kernel
def _count(cells: Any, weights: Any, low: int, high: int, table: Any) -> bool:
    """Count the pairs whose left symbol is in `range(low, high)`. False if they fill over half of the table."""
    used = 0
    for block in range(len(weights)):
        weight = weights[block]
        start = block << BLOCK_BITS
        for place in range(max(start, 1), start + BLOCK):
            if low <= load(cells, place - 1) < high:
                key = key_of(load(cells, place - 1), load(cells, place))
                pair = find(table, key)
                if pair.key == 0:
                    used += key != 0
                    if 2 * used > len(table):
                        return False
                    pair.key, pair.total, pair.places = key, 0, 0
                pair.total += weight
                pair.places += 1
    return True


@kernel
def _list_places(cells: Any, table: Any, lists: Any, slots: Any) -> None:
    for start in range(0, len(cells), BLOCK):
        _find_block(cells, start, table, slots)
        for step in range(0, BLOCK, 4):  # four at a time, so that loads seldom wait behind stores
            a, b, c, d = load(slots, step), load(slots, step + 1), load(slots, step + 2), load(slots, step + 3)
            a, b, c, d = advance(table[a]), advance(table[b]), advance(table[c]), advance(table[d])
            put(lists, a, start + step)
            put(lists, b, start + step + 1)
            put(lists, c, start + step + 2)
            put(lists, d, start + step + 3)
