"""Numbers distinct words in the order in which they first appear. Counting and encoding both start here.

The table is open-addressed. A slot is two uint64: twelve bytes of key, then the word's number. A short word's key is
its own bytes, inverted: UTF-8 has no byte 0xFF, so the zeros after them tell its length. A long word's key is a
hash that starts with a zero byte, and the word is compared whole. An empty slot thus reads as the empty word, number 0.

In front stands a small table of recent short words, in slots of the same form, that stays in the processor's cache.
"""

import sys
from typing import Any

import numpy as np
from numba import int64

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, load64, memcpy, prefetch, store, trailing_zeros
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Bytes, Ids, Offsets, Quads, with_room

SHORT = 12
_STRIDE = 1024  # words whose slots are fetched together, ahead of use
_GROUP = 64  # words that are looked for in the recent table together
_RECENT_BITS = 16
_MAX_LOAD = 0.7
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STIR = np.uint64(0xD6E8FEB86659FD93)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_ZERO = np.uint64(0)
_ONE = np.uint64(1)
# By length: the bytes of a word in its head, then those in its tail.
_MASKS = np.array([divmod((1 << 8 * size) - 1, 1 << 64)[::-1] for size in range(SHORT + 2)], np.uint64).T.copy()
_WORD, _HEAD, _TAIL, _SLOT, _FIELDS = range(5)  # a query: which word, its key, and where to look
Quad = Any  # one uint64


class WordTable:
    """Serves one thread. Words of over `longest` bytes get number 0, like the empty word."""

    def __init__(self, longest: int = sys.maxsize) -> None:
        self._longest = longest
        self._count = 1
        self._slots = np.zeros(2 << 12, np.uint64)
        self._recent = np.zeros(2 << _RECENT_BITS, np.uint64)
        self._data = np.empty(1 << 12, np.uint8)
        self._offsets = np.zeros(1 << 10, np.int64)
        self._keys = np.empty(_FIELDS * _GROUP, np.uint64)
        self._numbers = np.empty(0, np.int32)
        self._queries = np.empty(_FIELDS * _STRIDE, np.uint64)

    def __len__(self) -> int:
        return self._count

    @property
    def words(self) -> Texts:
        """By number."""
        return Texts(self._data, self._offsets[: self._count + 1])

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._recent.nbytes + 8 * self._count + int(self._offsets[self._count])

    def number(self, words: Texts) -> Ids:
        """The number of each word, in an array that the next call overwrites."""
        done = 0
        total = len(words.offsets) - 1
        self._numbers = with_room(self._numbers, total)
        while True:
            # By position, since keywords would slow down the encoding of one short text.
            done, self._count = _number_words(
                words.data,
                words.offsets,
                done,
                self._longest,
                self._numbers,
                self._recent,
                self._slots,
                self._data,
                self._offsets,
                self._count,
                self._keys,
                self._queries,
            )
            if done == total:
                return self._numbers[:done]
            self._make_room(words.slice(done, done + _STRIDE).nbytes)

    def _make_room(self, size: int) -> None:
        count = self._count
        used = int(self._offsets[self._count])
        self._data = with_room(self._data, used + size + 16, used)
        self._offsets = with_room(self._offsets, count + _STRIDE + 1, count + 1)
        if count + _STRIDE > len(self._slots) // 2 * _MAX_LOAD:
            # Small tables grow in long steps, since each step files every word again.
            slots = len(self._slots) * (8 if len(self._slots) < 1 << 20 else 2)
            del self._slots  # never two at once
            self._slots = np.zeros(slots, np.uint64)
            _refile(self._data, self._offsets[: count + 1], self._slots, self._queries)


@helper
def _quad(data: Bytes, at: int) -> Quad:
    """Eight bytes, or as many as the array still has."""
    if at + 8 <= len(data):
        return load64(data, at)
    quad = _ZERO
    end = len(data)
    while end > at:
        end -= 1
        quad = quad << 8 | load(data, end)
    return quad


@helper
def _stirred(state: Quad, quad: Quad) -> Quad:
    state *= _MIX
    return (state ^ state >> 32 ^ quad) * _STIR


@helper
def _short_key(first: Quad, second: Quad, length: int) -> tuple[Quad, Quad]:
    """For a long word, the tail is too large to be in any slot."""
    length = min(length, SHORT + 1)
    return ~first & load(_MASKS, length), ~second & load(_MASKS, length + SHORT + 2)


@helper
def _recent_slot(head: Quad, tail: Quad) -> int:
    return 2 * int64((head ^ tail) * _MIX >> 64 - _RECENT_BITS)


@helper
def _differs(slots: Quads, slot: int, head: Quad, tail: Quad) -> bool:
    return load(slots, slot) ^ head | load(slots, slot + 1) & _LOW_HALF ^ tail != _ZERO


@helper
def _fill(slots: Quads, slot: int, head: Quad, tail: Quad, number: int) -> None:
    store(slots, slot, head)
    store(slots, slot + 1, np.uint64(number) << 32 | tail)


@helper
def _recall(data: Bytes, bounds: Offsets, first: int, size: int, recent: Quads, keys: Quads, numbers: Ids) -> Quad:
    """Number up to 64 words from `recent`, without a branch. Returns a bit for each word that was not there."""
    for index in range(size):
        start, stop = load(bounds, first + index), load(bounds, first + index + 1)
        head, tail = _short_key(load64(data, start), load64(data, start + 8), stop - start)
        slot = _recent_slot(head, tail)
        prefetch(recent, slot)
        store(keys, index * _FIELDS + _HEAD, head)
        store(keys, index * _FIELDS + _TAIL, tail)
        store(keys, index * _FIELDS + _SLOT, slot)
    missed = _ZERO
    for index in range(size - 1, -1, -1):
        head, tail = load(keys, index * _FIELDS + _HEAD), load(keys, index * _FIELDS + _TAIL)
        slot = int64(load(keys, index * _FIELDS + _SLOT))
        missed += missed + np.uint64(_differs(recent, slot, head, tail))
        store(numbers, first + index, load(recent, slot + 1) >> 32)
    return missed


@helper
def _ask(data: Bytes, bounds: Offsets, word: int, slots: Quads, queries: Quads, query: int) -> None:
    """Note a word's key and first slot, and start fetching that slot."""
    start, stop = load(bounds, word), load(bounds, word + 1)
    if stop - start <= SHORT:
        head, tail = _short_key(_quad(data, start), _quad(data, start + 8), stop - start)
    else:
        state = _stirred(np.uint64(stop - start), load64(data, start))
        state = _stirred(state, load64(data, min(start + 8, stop - 8)))
        while start + 24 < stop:
            state = _stirred(state, load64(data, start + 16))
            start += 8
        state = _stirred(state, load64(data, stop - 8))
        head, tail = (state | _ONE) << 8, state >> 32
    slot = _stirred(head, tail) >> 32 & np.uint64(len(slots) - 2)
    prefetch(slots, slot)
    store(queries, query + _WORD, word)
    store(queries, query + _HEAD, head)
    store(queries, query + _TAIL, tail)
    store(queries, query + _SLOT, slot)


@helper
def _fetch_spellings(slots: Quads, spellings: Bytes, offsets: Offsets, queries: Quads, asked: int) -> None:
    """Start fetching what long words will be compared with. Word 0 stands in for the others, to save a branch."""
    for query in range(0, asked, _FIELDS):
        head = load(queries, query + _HEAD)
        slot = int64(load(queries, query + _SLOT))
        slot = (slot + 2 * (load(slots, slot) != head)) & (len(slots) - 2)
        number = int64(load(slots, slot + 1) >> 32) * (np.uint8(head) == 0)
        prefetch(spellings, load(offsets, number))


@helper
def _is_word(data: Bytes, start: int, length: int, spellings: Bytes, offsets: Offsets, number: int) -> bool:
    """Whether a long word is word `number` of the table."""
    known = load(offsets, number)
    last = length - 8
    if load(offsets, number + 1) - known != length:
        return False
    differs = load64(data, start) ^ load64(spellings, known)
    differs |= load64(data, start + min(8, last)) ^ load64(spellings, known + min(8, last))
    at = 16
    while at < last:
        differs |= load64(data, start + at) ^ load64(spellings, known + at)
        at += 8
    return not differs | load64(data, start + last) ^ load64(spellings, known + last)


@kernel
def _number_words(
    data: Bytes,
    bounds: Offsets,
    first: int,
    longest: int,
    numbers: Ids,
    recent: Quads,
    slots: Quads,
    spellings: Bytes,
    offsets: Offsets,
    count: int,
    keys: Quads,
    queries: Quads,
) -> tuple[int, int]:
    """Number words from `first` on while the table has room. Returns the next word and the table's new count."""
    room = min(int64(len(slots) // 2 * _MAX_LOAD), len(offsets) - 1)
    while first < len(bounds) - 1:
        stop = min(first + _STRIDE, len(bounds) - 1)
        most_bytes = load(offsets, count) + load(bounds, stop) - load(bounds, first)
        if count + stop - first > room or most_bytes + 16 > len(spellings):
            break
        asked = 0
        while first < stop:
            size = min(_GROUP, stop - first)
            if load(bounds, first + size) + 16 <= len(data):
                missed = _recall(data, bounds, first, size, recent, keys, numbers)
            else:
                missed = ~_ZERO >> 64 - size
            while missed:
                _ask(data, bounds, first + trailing_zeros(missed), slots, queries, asked)
                asked += _FIELDS
                missed &= missed - _ONE
            first += size
        _fetch_spellings(slots, spellings, offsets, queries, asked)

        for query in range(0, asked, _FIELDS):
            word = int64(load(queries, query + _WORD))
            slot = int64(load(queries, query + _SLOT))
            head, tail = load(queries, query + _HEAD), load(queries, query + _TAIL)
            start = load(bounds, word)
            length = load(bounds, word + 1) - load(bounds, word)
            number = 0
            while 0 < length <= longest:
                number = int64(load(slots, slot + 1) >> 32)
                if not _differs(slots, slot, head, tail):
                    if length <= SHORT or _is_word(data, start, length, spellings, offsets, number):
                        break
                elif not number:
                    number = count
                    count += 1
                    store(offsets, count, load(offsets, number) + length)
                    memcpy(spellings, load(offsets, number), data, start, length)
                    _fill(slots, slot, head, tail, number)
                    break
                slot = (slot + 2) & (len(slots) - 2)
            store(numbers, word, number)
            if length <= SHORT:
                _fill(recent, _recent_slot(head, tail), head, tail, number)
    return first, count


@kernel
def _refile(spellings: Bytes, offsets: Offsets, slots: Quads, queries: Quads) -> None:
    """Put distinct words into empty slots. The earliest, which are the most frequent, get their first choice."""
    for first in range(1, len(offsets) - 1, _STRIDE):
        size = min(_STRIDE, len(offsets) - 1 - first)
        for index in range(size):
            _ask(spellings, offsets, first + index, slots, queries, index * _FIELDS)
        for index in range(size):
            query = index * _FIELDS
            slot = int64(load(queries, query + _SLOT))
            while load(slots, slot + 1):
                slot = (slot + 2) & (len(slots) - 2)
            _fill(slots, slot, load(queries, query + _HEAD), load(queries, query + _TAIL), first + index)
