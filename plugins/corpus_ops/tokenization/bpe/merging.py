"""Merges the symbols of words by rank: the lowest rank first, and the leftmost pair among equals.

A word under way is a ring of cells, closed by one cell that holds NO_SYMBOL. Each cell keeps a bid: the rank of the
pair that starts there, above the low bits of the cell's index. So the least bid names the next merge.

One merge is a long chain of reads that wait for each other. So many words are merged side by side, in short loops
that each do one step for all of them.
"""

from typing import Any

import numpy as np
from numba import int64
from numpy.typing import ArrayLike

from corpus_ops.errors import SettingsError
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import leading_zeros, least, load, prefetch, store
from corpus_ops.texts import offsets_of
from corpus_ops.tokenization.arrays import Ids, Offsets, Quads

_ID_BITS = 21
_RANK_BITS = 22
_CELL_BITS = 9
NO_SYMBOL = (1 << _ID_BITS) - 1
NO_RANK = (1 << _RANK_BITS) - 1
_NO_BID = NO_RANK << _CELL_BITS
_CELL_MASK = (1 << _CELL_BITS) - 1
_ROW = 16  # bids that one vector step compares
_BENCH = 2048  # cells of the short words that are merged side by side
_SYMBOL, _NEXT, _PREVIOUS, _FIELDS = range(4)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xD6E8FEB86659FD93)
_CELL, _PAIR, _SLOT, _ASK_SIZE = range(4)  # a request for a bid
Pairs = tuple[Quads, Any, Ids]  # slots, the pilot of each bucket, and what each rank merges into


class MergeTable:
    """`merges` has a row (left id, right id, merged id) for each rank. A repeated pair keeps its last rank."""

    def __init__(self, merges: ArrayLike) -> None:
        rows = np.asarray(merges, np.int64).reshape(-1, 3)
        if len(rows) >= NO_RANK or rows[:, :2].max(initial=0) >= NO_SYMBOL or rows.max(initial=0) > NO_SYMBOL:
            raise SettingsError(f"a vocabulary may have up to {NO_SYMBOL:,} tokens and {NO_RANK - 1:,} merges")
        entries = np.sort((rows[:, 0] << _ID_BITS | rows[:, 1]) << _RANK_BITS | np.arange(len(rows))).view(np.uint64)
        keys = entries >> _RANK_BITS
        entries = entries[keys != np.append(keys[1:], ~np.uint64(0))]

        # A perfect hash, so that a look-up never branches: each bucket's pilot steers its pairs to free slots.
        size = 1 << max(len(entries) * 5 // 4, 4).bit_length()
        hashes = (entries >> _RANK_BITS) * _MIX
        buckets = (hashes >> 40).astype(np.int64) & (size // 4 - 1)
        order = np.argsort(buckets - np.bincount(buckets)[buckets] * size)  # crowded buckets choose first
        slots = np.full(size, NO_RANK, np.uint64)
        pilots = np.zeros(size // 4, np.uint16)
        if not _place(entries[order], buckets[order], slots, pilots):
            raise SettingsError("the merges of this vocabulary cannot be hashed")
        self._pairs = slots, pilots, rows[:, 2].astype(np.int32)

    def apply(self, symbols: Ids, offsets: Offsets) -> tuple[Ids, Offsets]:
        """The tokens of the words `symbols[offsets[i]:offsets[i + 1]]`, and their offsets. It overwrites `symbols`."""
        sizes = offsets[1:] - offsets[:-1]
        order = np.minimum(sizes, _CELL_MASK + 1).astype(np.uint16).argsort(kind="stable")
        cells = max(int(sizes.max(initial=0)) + _ROW, _BENCH)
        total = _merge_words(
            symbols,
            offsets,
            order=order,
            sizes=sizes,
            pairs=self._pairs,
            ring=np.empty(cells * _FIELDS, np.int32),
            bids=np.empty(cells, np.int32),
            asks=np.empty(_ASK_SIZE * _BENCH, np.int64),
            spare=np.empty(2 * cells // _ROW, np.int64),
        )
        return symbols[:total], offsets_of(sizes)


@helper
def _slot(slots: Quads, hashed: Any, pilot: int) -> int:
    return int64((hashed ^ np.uint64(pilot)) * _STIR >> 40) & (len(slots) - 1)


@kernel
def _place(entries: Quads, buckets: Offsets, slots: Quads, pilots: Any) -> bool:
    first = at = pilot = 0
    while at < len(entries):
        if load(buckets, at) != load(buckets, first):
            first = at
            pilot = 0
        slot = _slot(slots, (load(entries, at) >> _RANK_BITS) * _MIX, pilot)
        if load(slots, slot) == np.uint64(NO_RANK):
            store(slots, slot, load(entries, at))
            store(pilots, load(buckets, at), pilot)
            at += 1
            continue
        while at > first:  # take the bucket back, and try the next pilot
            at -= 1
            store(slots, _slot(slots, (load(entries, at) >> _RANK_BITS) * _MIX, pilot), NO_RANK)
        pilot += 1
        if pilot >> 16:
            return False
    return True


@helper
def _ask(asks: Offsets, at: int, cell: int, left: int, right: int) -> int:
    """Note that `cell` needs a bid for this pair. Returns the place of the next note."""
    store(asks, at + _CELL, cell)
    store(asks, at + _PAIR, left << _ID_BITS | right)
    return at + _ASK_SIZE


@helper
def _answer(pairs: Pairs, bids: Ids, asks: Offsets, end: int) -> int:
    """Set the bids asked for. Returns where the next note goes: at the front."""
    slots, pilots, _ = pairs
    for at in range(0, end, _ASK_SIZE):
        hashed = np.uint64(load(asks, at + _PAIR)) * _MIX
        slot = _slot(slots, hashed, int64(load(pilots, int64(hashed >> 40) & (len(pilots) - 1))))
        prefetch(slots, slot)
        store(asks, at + _SLOT, slot)
    for at in range(0, end, _ASK_SIZE):
        cell = load(asks, at + _CELL)
        entry = load(slots, load(asks, at + _SLOT))
        rank = min(entry ^ np.uint64(load(asks, at + _PAIR)) << _RANK_BITS, np.uint64(NO_RANK))
        store(bids, cell, int64(rank) << _CELL_BITS | cell & _CELL_MASK)
    return 0


@helper
def _lay_out(
    symbols: Ids, start: int, size: int, base: int, pairs: Pairs, ring: Ids, bids: Ids, asks: Offsets, asked: int
) -> int:
    """Make a ring of a word from cell `base` on, and ask for its bids."""
    previous = base + size
    left = NO_SYMBOL
    store(ring, previous * _FIELDS + _SYMBOL, NO_SYMBOL)
    for cell in range(base, base + size):
        symbol = int64(load(symbols, start + cell - base))
        store(ring, cell * _FIELDS + _SYMBOL, symbol)
        store(ring, cell * _FIELDS + _NEXT, cell + 1)
        store(ring, cell * _FIELDS + _PREVIOUS, previous)
        asked = _ask(asks, asked, previous, left, symbol)
        previous = cell
        left = symbol
        if asked == len(asks):
            asked = _answer(pairs, bids, asks, asked)
    return asked


@helper
def _merge(pairs: Pairs, ring: Ids, bids: Ids, asks: Offsets, asked: int, cell: int, rank: int) -> int:
    """Merge `cell` with the next, and ask for the two bids that change."""
    before = int64(load(ring, cell * _FIELDS + _PREVIOUS))
    gone = load(ring, cell * _FIELDS + _NEXT)
    after = load(ring, gone * _FIELDS + _NEXT)
    merged = int64(load(pairs[2], rank))
    store(ring, cell * _FIELDS + _SYMBOL, merged)
    store(ring, cell * _FIELDS + _NEXT, after)
    store(ring, after * _FIELDS + _PREVIOUS, cell)
    store(bids, gone, _NO_BID)
    asked = _ask(asks, asked, before, int64(load(ring, before * _FIELDS + _SYMBOL)), merged)
    return _ask(asks, asked, cell, merged, int64(load(ring, after * _FIELDS + _SYMBOL)))


@helper
def _merge_side_by_side(pairs: Pairs, ring: Ids, bids: Ids, asks: Offsets, words: int, width: int, busy: Any) -> None:
    """`busy` holds the first cell and the least bid of each unfinished word."""
    for word in range(words):
        store(busy, 2 * word, word * width)
    while words:
        unfinished = asked = 0
        for word in range(words):
            base = load(busy, 2 * word)
            best = least(bids, base, _ROW)
            row = base + _ROW
            while row < base + width:
                best = min(best, least(bids, row, _ROW))
                row += _ROW
            prefetch(pairs[2], best >> _CELL_BITS)
            store(busy, 2 * unfinished, base)
            store(busy, 2 * unfinished + 1, best)
            unfinished += best < _NO_BID
        words = unfinished
        for word in range(words):
            base = load(busy, 2 * word)
            best = load(busy, 2 * word + 1)
            asked = _merge(pairs, ring, bids, asks, asked, base | best & _CELL_MASK, best >> _CELL_BITS)
        _answer(pairs, bids, asks, asked)


@helper
def _replay(bids: Ids, tree: Offsets, rows: int, row: int) -> None:
    """Carry a row's least bid up the tournament, whose nodes hold a rank above a whole cell index."""
    best = int64(least(bids, row * _ROW, _ROW))
    node = rows + row
    winner = best >> _CELL_BITS << 32 | row * _ROW | best & (_ROW - 1)
    while node and load(tree, node) != winner:
        store(tree, node, winner)
        winner = min(winner, load(tree, node ^ 1))
        node >>= 1


@helper
def _merge_long(pairs: Pairs, ring: Ids, bids: Ids, asks: Offsets, width: int, tree: Offsets) -> None:
    """A tournament among the rows finds each merge of a long word in logarithmic time."""
    rows = width // _ROW
    for node in range(2 * rows):
        store(tree, node, NO_RANK << 32)
    for row in range(rows):
        _replay(bids, tree, rows, row)
    while load(tree, 1) >> 32 < NO_RANK:
        cell = load(tree, 1) & 0xFFFFFFFF
        before = load(ring, cell * _FIELDS + _PREVIOUS)
        gone = load(ring, cell * _FIELDS + _NEXT)
        _answer(pairs, bids, asks, _merge(pairs, ring, bids, asks, 0, cell, load(tree, 1) >> 32))
        for changed in (before, gone):
            if changed // _ROW != cell // _ROW:
                _replay(bids, tree, rows, changed // _ROW)
        _replay(bids, tree, rows, cell // _ROW)


@kernel
def _merge_words(
    symbols: Ids,
    offsets: Offsets,
    order: Offsets,
    sizes: Offsets,
    pairs: Pairs,
    ring: Ids,
    bids: Ids,
    asks: Offsets,
    spare: Offsets,
) -> int:
    """Leave the tokens of all words at the front of `symbols`, and their numbers in `sizes`. Returns their sum."""
    stop = len(order)
    while stop:
        # `order` is by size: take as many of the longest words as fit the bench, and need the same width.
        # Widths are powers of two, so that the low bits of a cell's index rise all through a short word.
        first = stop - 1
        size = load(sizes, load(order, stop - 1))
        is_long = size > _CELL_MASK
        width = (size // _ROW + 1) * _ROW if is_long else max(_ROW, 1 << 64 - leading_zeros(size))
        while not is_long and first > max(0, stop - _BENCH // width):
            if width > _ROW and 2 * load(sizes, load(order, first - 1)) < width:
                break
            first -= 1
        for cell in range((stop - first) * width):
            store(bids, cell, _NO_BID)
        asked = 0
        for turn in range(first, stop):
            word = load(order, turn)
            base = (turn - first) * width
            asked = _lay_out(symbols, load(offsets, word), load(sizes, word), base, pairs, ring, bids, asks, asked)
        _answer(pairs, bids, asks, asked)
        if is_long:
            _merge_long(pairs, ring, bids, asks, width, spare)
        else:
            _merge_side_by_side(pairs, ring, bids, asks, stop - first, width, spare)
        for turn in range(first, stop):
            word = load(order, turn)
            cell = (turn - first) * width
            count = 0
            end = cell + load(sizes, word)
            while cell != end:
                store(symbols, load(offsets, word) + count, load(ring, cell * _FIELDS + _SYMBOL))
                cell = load(ring, cell * _FIELDS + _NEXT)
                count += 1
            store(sizes, word, count)
        stop = first

    total = 0
    for word in range(len(sizes)):
        at = load(offsets, word)
        end = total + load(sizes, word)
        while total < end:
            store(symbols, total, load(symbols, at))
            at += 1
            total += 1
    return total
