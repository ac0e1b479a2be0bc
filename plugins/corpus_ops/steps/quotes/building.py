"""Makes the index of a benchmark's items. `index.py` says how it is used."""

import numpy as np
from numpy.typing import NDArray

from corpus_ops.steps.quotes.grams import count_holders, hashes_at, table_of
from corpus_ops.steps.quotes.index import ANCHOR, TILE
from corpus_ops.steps.quotes.index_file import Anchors, IndexFile, Tiles, pack
from corpus_ops.steps.quotes.items import MANY, PROSE_WEIGHT, Item, Wording, distinct_items, wordings_of
from corpus_ops.texts import Texts, offsets_of

# A quote in part is this share of an item's own tiles, but at least and at most so many tiles of prose.
_SHARE, _FEWEST_TILES, _MOST_TILES = 0.35, 4, 16

Numbers = NDArray[np.int64]


def build_index(items: Texts) -> bytes:
    """The same items in the same order give the same bytes."""
    distinct, places = distinct_items(items)
    letters = Texts.of([item.letters for item in distinct])
    numbers = np.array([item.number for item in distinct], np.int64)
    wordings = list(wordings_of(distinct, places))
    anchor_hashes, anchors = _anchors(letters, numbers, wordings)
    tile_hashes, tiles = _tiles(letters, numbers, distinct, len(items))
    sought = np.isin(numbers, np.concatenate([anchors.items, tiles.items]))
    skipped = np.flatnonzero(~sought[np.array(places, np.int64)])
    return pack(IndexFile(table_of(anchor_hashes), anchors, table_of(tile_hashes), tiles, skipped))


def _spread(counts: Numbers) -> tuple[Numbers, Numbers]:
    """For the counts 2, 3: the owners 0 0 1 1 1, and the steps 0 1 0 1 2."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - offsets_of(counts)[owners]


def _anchors(letters: Texts, numbers: Numbers, wordings: list[Wording]) -> tuple[NDArray[np.uint64], Anchors]:
    """A wording's anchor is the gram that the fewest items have, so that few wordings are compared at any place."""
    items, starts, sizes, asks = np.array(wordings, np.int64).reshape(-1, 4).T
    starts = starts + letters.offsets[items]
    counts = -(-sizes // ANCHOR)
    owners, steps = _spread(counts)
    leads = np.minimum(steps * ANCHOR, sizes[owners] - ANCHOR)
    hashes = hashes_at(letters, starts[owners] + leads, ANCHOR)
    rarest = np.lexsort((count_holders(letters, hashes, ANCHOR), owners))[offsets_of(counts)[:-1]]
    order = np.argsort(hashes[rarest], kind="stable")
    anchors = Anchors(
        items=numbers[items[order]],
        starts=starts[order],
        sizes=sizes[order],
        leads=leads[rarest][order],
        asks=asks[order].astype(np.uint8),
        letters=letters.data,
    )
    return hashes[rarest][order], anchors


def _tiles(letters: Texts, numbers: Numbers, items: list[Item], item_count: int) -> tuple[NDArray[np.uint64], Tiles]:
    owners, steps = _spread(letters.sizes // TILE)
    places = letters.offsets[owners] + steps * TILE
    hashes = hashes_at(letters, places, TILE)
    weights = _weights(letters, items, places)
    weights[count_holders(letters, hashes, TILE) >= MANY] = 0
    order = np.argsort(hashes, kind="stable")
    hashes, owners, weights = hashes[order], owners[order], weights[order]
    weights[1:][(hashes[1:] == hashes[:-1]) & (owners[1:] == owners[:-1])] = 0  # an item that repeats itself

    totals = np.bincount(owners, weights, len(items))
    needed = np.clip(np.ceil(_SHARE * totals), _FEWEST_TILES * PROSE_WEIGHT, _MOST_TILES * PROSE_WEIGHT)
    kept = (weights > 0) & (totals >= needed)[owners]
    needed_by_number = np.zeros(item_count, np.uint8)
    needed_by_number[numbers] = needed
    return hashes[kept], Tiles(numbers[owners[kept]], weights[kept], needed_by_number)


def _weights(letters: Texts, items: list[Item], places: Numbers) -> NDArray[np.uint8]:
    """The least weight among each tile's letters, and none for a tile of which half is digits."""
    sentences = [sentence for item in items for sentence in item.sentences]
    sizes = np.array([len(sentence.letters) for sentence in sentences], np.int64)
    letter_weights = np.repeat(np.array([sentence.weight for sentence in sentences], np.uint8), sizes)
    weights, digits = np.full(len(places), PROSE_WEIGHT, np.uint8), np.zeros(len(places), np.uint8)
    for step in range(TILE):
        np.minimum(weights, letter_weights[places + step], out=weights)
        digits += letters.data[places + step] <= ord("9")
    weights[digits >= TILE // 2] = 0
    return weights
