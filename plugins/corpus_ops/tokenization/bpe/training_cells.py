"""The words under training, laid out as one row of cells.

A cell holds a symbol (a token's id plus one) or the GAP that follows each word. A token covers `widths[symbol]`
cells and stands in the first and the last of them, so both neighbours of any token are one read away.
Words with the same count form a group that starts at a block, so a cell's weight is that of its block.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store

GAP = 0
BLOCK_BITS = 7
BLOCK = 1 << BLOCK_BITS
MAX_CELLS = (1 << 31) - 1  # lists have 32-bit cursors, and at worst two entries for each cell
_SMALL_COUNTS = 256  # below this, a count is the number of its group, which spares sorting most words


@dataclass(frozen=True, slots=True)
class Words:
    """Distinct words: the ids of word i are `alphabet[letters[offsets[i]:offsets[i + 1]]]`. Count 0 leaves it out."""

    letters: NDArray[Any]
    offsets: NDArray[np.int64]
    counts: NDArray[np.int64]
    alphabet: NDArray[np.int64]


@dataclass(slots=True)
class Row:
    cells: NDArray[Any]
    widths: NDArray[np.int32]
    group_sizes: NDArray[np.int64]
    group_weights: NDArray[np.int64]

    @classmethod
    def of(cls, words: Words, reserved: Sequence[Sequence[int]], id_limit: int) -> Self:
        """Group 0 weighs nothing. It holds the `reserved` words, to notice when a merge spells one of them."""
        head = [GAP, *(symbol for word in reserved for symbol in (*(id_ + 1 for id_ in word), GAP))]
        groups = np.minimum(words.counts, _SMALL_COUNTS).astype(np.int32)
        frequent = np.flatnonzero(groups == _SMALL_COUNTS)
        large_counts, ranks = np.unique(words.counts[frequent], return_inverse=True)
        groups[frequent] = _SMALL_COUNTS + ranks
        weights = np.concatenate([np.arange(_SMALL_COUNTS), large_counts])
        sizes = np.zeros(len(weights), np.int64)
        _measure_groups(words.offsets, groups, sizes)
        sizes[0] = len(head)
        padded = _blocks(sizes) * BLOCK
        if padded.sum() > MAX_CELLS:
            raise SettingsError("the distinct words exceed 2 GB, too much to train on: lower tokenizer.sample")
        cells = np.zeros(padded.sum(), np.uint16 if id_limit < 1 << 16 else np.uint32)
        cells[: len(head)] = head
        symbols = (words.alphabet + 1).astype(cells.dtype)
        _place_words(
            words.letters,
            words.offsets,
            symbols=symbols,
            groups=groups,
            cursors=np.cumsum(padded) - padded,
            cells=cells,
        )
        return cls(cells, np.ones(id_limit + 1, np.int32), sizes, weights)

    def block_weights(self) -> NDArray[np.int64]:
        return np.repeat(self.group_weights, _blocks(self.group_sizes))

    def shrink(self) -> None:
        """Make every token one cell wide again. All places change."""
        self.cells = self.cells[: _shrink(self.cells, self.widths, self.group_sizes)]
        self.widths[:] = 1


def _blocks(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return (sizes + BLOCK - 1) >> BLOCK_BITS


@kernel
def _measure_groups(offsets: Any, groups: Any, sizes: Any) -> None:
    for word in range(len(groups)):
        sizes[groups[word]] += offsets[word + 1] - offsets[word] + 1


@kernel
def _place_words(letters: Any, offsets: Any, symbols: Any, groups: Any, cursors: Any, cells: Any) -> None:
    for word in range(len(groups)):
        group = groups[word]
        if group:
            start = offsets[word]
            to = cursors[group]
            size = offsets[word + 1] - start
            for step in range(size):
                store(cells, to + step, load(symbols, load(letters, start + step)))
            cursors[group] = to + size + 1


@helper
def _next_block(at: int) -> int:
    return (at + BLOCK - 1) & -BLOCK


@kernel
def _shrink(cells: Any, widths: Any, group_sizes: Any) -> int:
    at = to = 0
    for group in range(len(group_sizes)):
        start, end = to, at + group_sizes[group]
        while at < end:
            symbol = load(cells, at)
            store(cells, to, symbol)
            at += load(widths, symbol)
            to += 1
        group_sizes[group] = to - start
        while to % BLOCK:
            cells[to] = GAP
            to += 1
        at = _next_block(at)
    return to
