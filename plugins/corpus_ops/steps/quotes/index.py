"""Searches documents for a benchmark's items. Both are compared as letters alone (see `letters.py`).

A document quotes an item in either of two ways:
- It holds a whole *wording* of it. One gram of each wording is its *anchor*, at which the rest is compared.
- It holds enough of the item's own *tiles*, close together. Tiles are the grams that an item falls into, end to end.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.steps.quotes.grams import ABSENT, first_entry, gram_hash, may_hold
from corpus_ops.steps.quotes.index_file import unpack
from corpus_ops.steps.quotes.letters import QUESTION, SPACE, STOP, extend_letters, letter_forms
from corpus_ops.texts import Texts

NO_ITEM = -1
ANCHOR, TILE = 12, 16  # in letters, like the next four
SHORT = 64  # a shorter wording could be part of an innocent sentence
LONGEST_WORDING = 2048  # longer items are found by their tiles
_NEAR = 128  # from one tile to the next of the same quote
_BLOCK = 1 << 15


class _Streaks(NamedTuple):
    """Tiles met close together. Places count on from one document to the next, with a distance between them."""

    started: NDArray[np.int64]  # by item
    last: NDArray[np.int64]
    weights: NDArray[np.int64]
    met: NDArray[np.int64]  # by tile: where it last counted


class Index:
    """Uses what `build_index` made in place. Threads may share one.

    `skipped` holds the numbers of the items that are too short or too plain to be looked for.
    """

    def __init__(self, buffer: Any, name: str = "the index of items") -> None:
        self._file = unpack(buffer, name)
        self.skipped = self._file.skipped

    def find(self, texts: Texts) -> NDArray[np.int64]:
        """For each document, the item with the longest wording in it, else the first quoted in part, else NO_ITEM."""
        file = self._file
        started, last, weights = np.zeros((3, len(file.tiles.needed)), np.int64)
        streaks = _Streaks(started, last, weights, met=np.zeros(len(file.tiles.items), np.int64))
        sought = file.anchor_table, file.anchors, file.tile_table, file.tiles
        scratch = np.zeros(_BLOCK, np.uint8), np.zeros(_BLOCK, np.uint8), np.empty(_BLOCK, np.int32), streaks
        found = np.empty(len(texts), np.int64)
        _search(texts.data, texts.offsets, letter_forms(), *sought, *scratch, found)
        return found


@helper
def _sift(letters: Any, start: int, stop: int, width: int, table: Any, places: Any) -> int:
    """List the places at which a gram of the table may start. Without a branch, the look-ups overlap."""
    count = 0
    for at in range(start, stop):
        store(places, count, at)
        count += may_hold(table, gram_hash(letters, at, width))
    return count


@helper
def _holds_wording(letters: Any, gaps: Any, start: int, size: int, anchors: Any, entry: int) -> bool:
    length, wording = anchors.sizes[entry], anchors.starts[entry]
    if start < 0 or start + length > size:
        return False
    for step in range(length):
        if load(letters, start + step) != load(anchors.letters, wording + step):
            return False
    before, after = gaps[start], gaps[start + length]
    if length >= SHORT:
        return True
    if anchors.asks[entry] and not (after & QUESTION or before & after & STOP):
        return False  # as in "Bell, who invented the telephone, was a teacher"
    return before != 0 and after != 0


@helper
def _longest_wording(
    letters: Any, gaps: Any, at: int, size: int, table: Any, anchors: Any, best: int, best_size: int
) -> tuple[int, int]:
    """The item and size of the best wording so far, after those with their anchor at `at`."""
    hashed = gram_hash(letters, at, ANCHOR)
    entry = first_entry(table, hashed)
    while entry != ABSENT and entry < len(table.hashes) and table.hashes[entry] == hashed:
        longer = anchors.sizes[entry] > best_size
        if longer and _holds_wording(letters, gaps, at - anchors.leads[entry], size, anchors, entry):
            best, best_size = anchors.items[entry], anchors.sizes[entry]
        entry += 1
    return best, best_size


@helper
def _meet_tile(hashed: Any, place: int, table: Any, tiles: Any, streaks: Any) -> int:
    """Count the tile for the items that have it. Returns one that is thereby quoted, or NO_ITEM."""
    entry = first_entry(table, hashed)
    while entry != ABSENT and entry < len(table.hashes) and table.hashes[entry] == hashed:
        item = tiles.items[entry]
        if place - streaks.last[item] > _NEAR:
            streaks.started[item], streaks.weights[item] = place, 0
        if streaks.met[entry] < streaks.started[item]:
            streaks.met[entry] = streaks.last[item] = place
            streaks.weights[item] += tiles.weights[entry]
            if streaks.weights[item] >= tiles.needed[item]:
                return item
        entry += 1
    return NO_ITEM


@kernel
def _search(
    data: Any,
    offsets: Any,
    forms: Any,
    anchor_table: Any,
    anchors: Any,
    tile_table: Any,
    tiles: Any,
    letters: Any,
    gaps: Any,
    places: Any,
    streaks: Any,
    found: Any,
) -> None:
    origin: Any = _NEAR + 1  # the place of letters[0]
    for document in range(len(found)):
        at, end = offsets[document], offsets[document + 1]
        whole = partly = np.int64(NO_ITEM)
        size = searched = whole_size = np.int64(0)
        gaps[0] = SPACE | STOP
        while at < end:
            at, size = extend_letters(data, at, end, forms, letters, gaps, size)
            # Unless the document ends here, leave the letters whose wordings may reach into the next block.
            stop = size if at == end else size - LONGEST_WORDING
            if at == end:
                gaps[size] |= SPACE | STOP
            for index in range(_sift(letters, searched, min(stop, size - ANCHOR + 1), ANCHOR, anchor_table, places)):
                place = np.int64(places[index])
                whole, whole_size = _longest_wording(
                    letters, gaps, place, size, anchor_table, anchors, whole, whole_size
                )
            if whole == partly == NO_ITEM:
                for index in range(_sift(letters, searched, min(stop, size - TILE + 1), TILE, tile_table, places)):
                    hashed = gram_hash(letters, np.int64(places[index]), TILE)
                    partly = _meet_tile(hashed, origin + places[index], tile_table, tiles, streaks)
                    if partly != NO_ITEM:
                        break
            if at < end:
                dropped = stop - LONGEST_WORDING
                for kept in range(dropped, size + 1):
                    store(letters, kept - dropped, load(letters, kept))
                    store(gaps, kept - dropped, load(gaps, kept))
                origin += dropped
                size -= dropped
                searched = stop - dropped
        found[document] = partly if whole == NO_ITEM else whole
        origin += size + _NEAR + 1
