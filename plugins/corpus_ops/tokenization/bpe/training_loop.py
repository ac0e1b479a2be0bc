"""The merge loop.

Every merge makes a symbol that the row never held before. So a pair gets all its places at once, in ascending order,
and from then on only loses some. Lists and heap entries may therefore be stale: both are checked when they are used.
Loops read ahead (`coming`) and load before they store, since a load may have to wait for an earlier store's address.
"""

from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, prefetch, store, trailing_zeros
from corpus_ops.tokenization.bpe.training_cells import BLOCK_BITS, GAP
from corpus_ops.tokenization.bpe.training_pairs import (
    NO_LIST,
    SYMBOL_BITS,
    SYMBOL_MASK,
    advance,
    find,
    home_of,
    key_of,
    put,
    reaches,
)

# A heap entry: a pair, an upper bound of its count, and its list.
CANDIDATE = np.dtype([("total", np.int64), ("key", np.int64), ("start", np.uint32), ("end", np.uint32)], align=True)
# What one merge has seen of one symbol on one side. Symbol s has entry 2s + side.
NEIGHBOUR = np.dtype([("total", np.int64), ("places", np.uint32), ("cursor", np.uint32)], align=True)
LEFT, RIGHT = 0, 1
# `uses` falls short of `total` where a pair overlaps itself, as in "aaa".
MERGE = np.dtype([(field, np.int64) for field in ("left", "right", "result", "total", "uses")], align=True)
STATE = np.dtype(
    [
        ("merges", np.int64),
        ("next_symbol", np.int64),
        ("reserved_end", np.int64),  # where the reserved words end in the row
        ("table_total", np.int64),  # the table's bar: it holds all pairs that reach it
        ("table_key", np.int64),
        ("heap_total", np.int64),  # the heap's bar, which is no lower: these pairs also have lists
        ("heap_key", np.int64),
        ("table_used", np.int64),
        ("heap_used", np.int64),
        ("lists_used", np.int64),
    ],
    align=True,
)
_BATCH = 64  # places that are checked at once, a bit for each
_AHEAD = 64  # how far prefetching runs ahead


@helper
def _beats(total: int, key: int, other: Any) -> bool:
    return reaches(total, key, other.total, other.key - 1)


@helper
def _put(entry: Any, total: int, key: int, start: int, end: int) -> None:
    entry.total, entry.key, entry.start, entry.end = total, key, start, end


@helper
def _push(heap: Any, state: Any, total: int, key: int, start: int, end: int) -> None:
    at = state.heap_used
    state.heap_used += 1
    while at and _beats(total, key, heap[(at - 1) >> 1]):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    _put(heap[at], total, key, start, end)


@helper
def _sink_top(heap: Any, size: int) -> None:
    top = heap[0]
    total, key, start, end = top.total, top.key, top.start, top.end
    at = 0
    child = 1
    while child < size:
        sibling = heap[min(child + 1, size - 1)]
        child += _beats(sibling.total, sibling.key, heap[child])
        if _beats(total, key, heap[child]):
            break
        heap[at] = heap[child]
        at = child
        child = 2 * child + 1
    _put(heap[at], total, key, start, end)


@helper
def _settle(heap: Any, table: Any, state: Any) -> None:
    """Bring the best pair to the top, or empty the heap if that pair may be one without a list."""
    while state.heap_used:
        top = heap[0]
        total = find(table, top.key).total
        if total == top.total:
            break
        top.total = total
        if not reaches(total, top.key, state.heap_total, state.heap_key):
            state.heap_used -= 1
            heap[0] = heap[state.heap_used]
        _sink_top(heap, state.heap_used)


@helper
def _new_symbol(cells: Any, widths: Any, lists: Any, top: Any, state: Any) -> int:
    """The symbol of the reserved word that the pair spells, or else the next free one."""
    left, right = top.key >> SYMBOL_BITS, top.key & SYMBOL_MASK
    for entry in range(top.start, top.end):
        place = lists[entry]
        if place >= state.reserved_end:
            break
        if cells[place - 1] != left or cells[place] != right:
            continue
        if cells[place - widths[left] - 1] == GAP and cells[place + widths[right]] == GAP:
            gaps = 0
            for at in range(place):
                gaps += cells[at] == GAP
            return gaps
    state.next_symbol += 1
    return state.next_symbol - 1


@helper
def _tally(neighbours: Any, seen: Any, seen_count: int, index: int, weight: int) -> int:
    neighbour = neighbours[np.uint64(index)]
    places = neighbour.places
    neighbour.total, neighbour.places = neighbour.total + weight, places + 1
    store(seen, seen_count, index)
    return seen_count + (places == 0)


@helper
def _rewrite(
    cells: Any, widths: Any, weights: Any, lists: Any, neighbours: Any, seen: Any, merge: Any, first: int, end: int
) -> tuple[int, int]:
    """Merge the pair from left to right and tally its neighbours. Its list shrinks to the places that were merged."""
    left, right, result = merge.left, merge.right, merge.result
    left_width, right_width = widths[left], widths[right]
    merged = first
    seen_count = 0
    uses = 0
    for entry in range(first, min(first + _AHEAD, end)):
        prefetch(cells, load(lists, entry))
    for batch in range(first, end, _BATCH):
        # Stale places come at random, so they are sifted out first, without a branch.
        valid = np.uint64(0)
        for entry in range(batch, min(batch + _BATCH, end)):
            prefetch(cells, load(lists, min(entry + _AHEAD, end - 1)))
            place = load(lists, entry)
            prefetch(weights, place >> BLOCK_BITS)
            stands = (load(cells, place - 1) == left) & (load(cells, place) == right)
            valid |= np.uint64(stands) << np.uint64(entry - batch)
        coming = load(lists, batch + trailing_zeros(valid) % _BATCH)
        while valid:
            valid &= valid - np.uint64(1)
            place, coming = coming, load(lists, batch + trailing_zeros(valid) % _BATCH)
            if load(cells, place - 1) != left:  # in a run such as "aaa", the merge before took this token
                continue
            start = place - left_width
            after = place + right_width
            weight = load(weights, place >> BLOCK_BITS)
            on_left, on_right = 2 * load(cells, start - 1) + LEFT, 2 * load(cells, after) + RIGHT
            store(cells, start, result)
            store(cells, place, result)  # marks the place as stale
            store(cells, after - 1, result)
            store(lists, merged, place)
            seen_count = _tally(neighbours, seen, seen_count, on_left, weight)
            seen_count = _tally(neighbours, seen, seen_count, on_right, weight)
            merged += 1
            uses += weight
    merge.uses = uses
    return merged, seen_count


@helper
def _key_beside(index: int, left: int, right: int) -> Any:
    """The pair that a neighbour forms with a token that starts as `left` and ends as `right`."""
    return key_of(index >> 1, left) if index & 1 == LEFT else key_of(right, index >> 1)


@helper
def _recount(table: Any, heap: Any, neighbours: Any, seen: Any, seen_count: int, merge: Any, state: Any) -> None:
    """Move the neighbours' counts from the old pairs to the new ones, and set lists aside for those."""
    left, right, result = merge.left, merge.right, merge.result
    for at in range(seen_count + _AHEAD):
        if at < seen_count:
            prefetch(table, home_of(table, _key_beside(load(seen, at), left, right)))
        if at >= _AHEAD:
            index = load(seen, at - _AHEAD)
            neighbour = neighbours[np.uint64(index)]
            old = find(table, _key_beside(index, left, right))
            old.total -= neighbour.total
            old.places -= neighbour.places
    find(table, key_of(left, right)).total = 0
    # In "abab" the first merge saw "a" on its right, which the second has taken since.
    taken = neighbours[2 * left + RIGHT]
    twice = neighbours[2 * result + LEFT]
    taken.total -= twice.total
    taken.places -= twice.places
    for at in range(seen_count):
        index = load(seen, at)
        neighbour = neighbours[np.uint64(index)]
        key = _key_beside(index, result, result)
        if reaches(neighbour.total, key, state.table_total, state.table_key) and index >> 1 != GAP:
            new = find(table, key)
            new.key, new.total, new.places = key, neighbour.total, neighbour.places
            state.table_used += 1
            if reaches(neighbour.total, key, state.heap_total, state.heap_key):
                neighbour.cursor = state.lists_used
                state.lists_used += neighbour.places
                _push(heap, state, neighbour.total, key, neighbour.cursor, state.lists_used)


@helper
def _list_new_pairs(cells: Any, widths: Any, lists: Any, neighbours: Any, merge: Any, start: int, end: int) -> None:
    left_width, right_width = widths[merge.left], widths[merge.right]
    coming = load(lists, start)
    for entry in range(start, end):
        prefetch(cells, load(lists, min(entry + _AHEAD, end - 1)))
        first = coming - left_width
        after = coming + right_width
        on_left, on_right = 2 * load(cells, first - 1) + LEFT, 2 * load(cells, after) + RIGHT
        coming = load(lists, min(entry + 1, end - 1))
        left_cursor, right_cursor = advance(neighbours[np.uint64(on_left)]), advance(neighbours[np.uint64(on_right)])
        put(lists, left_cursor, first)
        put(lists, right_cursor, after)


@kernel
def merge_until(
    cells: Any,
    widths: Any,
    weights: Any,
    table: Any,
    heap: Any,
    lists: Any,
    neighbours: Any,
    seen: Any,
    merges: Any,
    states: Any,
    symbol_limit: int,
) -> bool:
    """Merge until the next symbol would be `symbol_limit`. False if the lists must be made anew before that."""
    state = states[0]
    while state.next_symbol < symbol_limit:
        _settle(heap, table, state)
        if not state.heap_used:
            return False
        top = heap[0]
        places = np.int64(find(table, top.key).places)
        new_pairs = 2 * min(places, state.next_symbol + 1)
        if (
            state.lists_used + min(2 * places, len(cells)) > len(lists)
            or state.heap_used + new_pairs > len(heap)
            or 2 * (state.table_used + new_pairs) > len(table)
        ):
            return False
        merge = merges[state.merges]
        state.merges += 1
        merge.left, merge.right, merge.total = top.key >> SYMBOL_BITS, top.key & SYMBOL_MASK, top.total
        merge.result = _new_symbol(cells, widths, lists, top, state)
        widths[merge.result] = widths[merge.left] + widths[merge.right]
        start = np.int64(top.start)
        end, seen_count = _rewrite(cells, widths, weights, lists, neighbours, seen, merge, start, np.int64(top.end))
        _recount(table, heap, neighbours, seen, seen_count, merge, state)
        _list_new_pairs(cells, widths, lists, neighbours, merge, start, end)
        for at in range(seen_count):
            neighbour = neighbours[np.uint64(load(seen, at))]
            neighbour.total, neighbour.places, neighbour.cursor = 0, 0, NO_LIST
    return True
