"""Chooses documents to meet a budget of tokens, and each source's share of it.

A document's digest puts it in a lot, and each source's lots stand in one order that no budget changes. A budget takes
whole epochs, and then the start of that order. So a larger budget holds a smaller one, repeats are even, and memory
depends on the number of lots alone.
"""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import mix
from corpus_ops.errors import SettingsError
from corpus_ops.recipe.export import checked_shares, parse_count
from corpus_ops.snapshot.sides import Side, TokenizedFrame

TOLERANCE = 0.01
MOST_EPOCHS = 10_000
# A lot is the exponent and the first bits of a hash as a float, so it is a thousandth of all lots before it.
_LOT_BITS = 10
_LOTS = (64 << _LOT_BITS) + 1
_MOST_WAITING = 256
_WHOLE_CORPUS = "the corpus"


@dataclass(frozen=True)
class Selection:
    """How often each row of a side is taken."""

    pool_of_source: NDArray[np.intp]  # a row of `copies_by_lot`
    copies_by_lot: NDArray[np.uint16]
    ignores_weights: bool  # the copies that a source's weight made are left out

    @classmethod
    def of_sources(cls, wanted: list[bool]) -> "Selection":
        """Each row of the wanted sources, once."""
        never_and_once = np.repeat(np.array([[0], [1]], np.uint16), _LOTS, axis=1)
        return cls(np.array(wanted, np.intp), never_and_once, ignores_weights=False)

    def copies(self, frame: TokenizedFrame) -> NDArray[np.int64]:
        copies = self.copies_by_lot[self.pool_of_source[frame.sources], _lots_of(frame)].astype(np.int64)
        return copies * (frame.keys["copy"] == 0) if self.ignores_weights else copies


def select(side: Side, shares: Mapping[str, float] | None, tokens: str | float | None, added: int) -> Selection:
    """`added` tokens count for each document beside its own. Without `tokens`, no source is repeated."""
    budget = None if tokens is None else parse_count("tokens", tokens)
    if shares is None and budget is None:
        return Selection.of_sources([True] * len(side.sources))
    pools = {_WHOLE_CORPUS: 1.0} if shares is None else _known_shares(shares, side.sources)
    if side.is_holdout:  # validation text is neither sampled nor repeated
        return Selection.of_sources([shares is None or source in pools for source in side.sources])
    names = list(pools)
    # The sources that a mix leaves out share a last pool, of which nothing is taken.
    numbers = [0 if shares is None else names.index(name) if name in pools else len(names) for name in side.sources]
    selection = Selection(
        pool_of_source=np.array(numbers, np.intp),
        copies_by_lot=np.zeros((len(names) + 1, _LOTS), np.uint16),
        ignores_weights=shares is not None,
    )
    sizes = dict(zip(names, _tokens_by_lot(side, selection, added), strict=False))
    if empty := [name for name in names if not sizes[name].any()]:
        raise SettingsError(f"{empty[0]} has no documents to take tokens from")
    budget = budget or round(min(int(sizes[name].sum()) / pools[name] for name in names))
    taken = {}
    for name, copies in zip(names, selection.copies_by_lot, strict=False):
        copies[:] = _copies_for(name, sizes[name], round(budget * pools[name]))
        taken[name] = int(sizes[name] @ copies)
    _require_met(pools, budget, taken)
    return selection


def repeat_keys(keys: NDArray[np.uint64], repeat: int) -> NDArray[np.uint64]:
    """The places in the shuffle of rows that are taken again. Repeat 0 is the row itself."""
    return mix(keys ^ mix(np.array([repeat], np.uint64))) if repeat else keys


def _known_shares(shares: Mapping[str, float], sources: list[str]) -> dict[str, float]:
    if unknown := [source for source in shares if source not in sources]:
        raise SettingsError(f"the mix names {unknown[0]!r}, but the snapshot's sources are {', '.join(sources)}")
    return {source: share for source, share in checked_shares(shares).items() if share}


def _lots_of(frame: TokenizedFrame) -> NDArray[np.int64]:
    hashes = mix(frame.keys["tie"] + frame.keys["copy"]) | np.uint64(1)
    return (hashes.astype(np.float64).view(np.int64) - np.float64(1).view(np.int64)) >> (52 - _LOT_BITS)


def _tokens_by_lot(side: Side, selection: Selection, added: int) -> NDArray[np.int64]:
    def look(frame: TokenizedFrame) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        counted = frame.keys["copy"] == 0 if selection.ignores_weights else True
        return selection.pool_of_source[frame.sources] * _LOTS + _lots_of(frame), (frame.lengths + added) * counted

    tokens = np.zeros(selection.copies_by_lot.size, np.int64)
    for places, lengths in side.survey(look):
        np.add.at(tokens, places, lengths)
    return tokens.reshape(-1, _LOTS)


def _copies_for(name: str, sizes: NDArray[np.int64], target: int) -> NDArray[np.uint16]:
    available = int(sizes.sum())
    if target > MOST_EPOCHS * available:
        raise SettingsError(
            f"{name} has {available:,} tokens, so {target:,} would repeat it more than {MOST_EPOCHS:,} times"
        )
    epochs, missing = divmod(target, available)
    copies = np.full(_LOTS, epochs, np.uint16)
    for lot, size in _in_taking_order(sizes):
        if size >= 2 * missing:  # stopping before it comes nearer
            break
        copies[lot] += 1
        missing -= size
    return copies


def _in_taking_order(sizes: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
    """Lots and their sizes, by number, but a large lot waits until it adds no more than the tolerance.

    Then the order can be cut near any budget. While none is small enough, the smallest of those that wait goes next.
    """
    filled = np.flatnonzero(sizes)[::-1]
    upcoming = list(zip(sizes[filled].tolist(), filled.tolist(), strict=True))
    waiting: list[tuple[int, int]] = []  # size and lot
    ready: list[tuple[int, int]] = []  # lot and size
    taken = 0
    while upcoming or waiting or ready:
        if waiting and waiting[0][0] <= TOLERANCE * taken:
            heapq.heappush(ready, heapq.heappop(waiting)[::-1])
        elif not ready and upcoming and len(waiting) < _MOST_WAITING:
            heapq.heappush(waiting, upcoming.pop())
        else:
            lot, size = heapq.heappop(ready) if ready else heapq.heappop(waiting)[::-1]
            taken += size
            yield lot, size


def _require_met(shares: dict[str, float], budget: int, taken: dict[str, int]) -> None:
    total = sum(taken.values())
    misses = {name: abs(taken[name] - budget * share) for name, share in shares.items()}
    left_out = [name for name in shares if not taken[name]]
    meets_shares = all(abs(taken[name] - total * share) <= TOLERANCE * total for name, share in shares.items())
    if not left_out and meets_shares and abs(total - budget) <= TOLERANCE * budget:
        return
    name = left_out[0] if left_out else max(misses, key=misses.__getitem__)
    raise SettingsError(
        f"{name} should give {round(budget * shares[name]):,} tokens, but its documents are too long for that: "
        f"whole ones come no nearer than {taken[name]:,}. Ask for more tokens"
        + (", or change its share" if len(shares) > 1 else "")
    )
