"""Numbers distinct words in the order in which they first appear. Counting and encoding both start here.

The table is open-addressed. A slot is two uint64: twelve bytes of key, then the word's number. A short word's key is
its own bytes, inverted: UTF-8 has no byte 0xFF, so the zeros after them tell its length. A long word's key is a
hash that starts with a zero byte, and the word is compared whole. An empty slot thus reads as the empty word, number 0.
"""

import sys
from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, load64, memcpy, prefetch, store, without_refcounts
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Bytes, Ids, Offsets, Quads, with_room

SHORT = 12
_STRIDE = 512  # words whose slots are fetched together, ahead of use
_MAX_LOAD = 0.6
_MIX, _STIR = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_LOW_HALF, _ZERO = np.uint64(0xFFFFFFFF), np.uint64(0)
_HEAD_MASKS = np.array([(1 << 8 * min(size, 8)) - 1 for size in range(SHORT + 1)], np.uint64)
_TAIL_MASKS = np.array([(1 << 8 * max(size - 8, 0)) - 1 for size in range(SHORT + 1)], np.uint64)
# Rows of the scratch array, each _STRIDE long.
_HEAD, _TAIL, _SLOT, _LONG, _UNSETTLED = (row * _STRIDE for row in range(5))
Quad = Any  # one uint64


class WordTable:
    """Serves one thread. Words of over `longest` bytes get number 0, like the empty word."""

    def __init__(self, longest: int = sys.maxsize) -> None:
        self._longest, self._count = longest, 1
        self._slots = np.zeros(2 << 10, np.uint64)
        self._data, self._offsets = np.empty(1 << 12, np.uint8), np.zeros(1 << 10, np.int64)
        self._numbers, self._scratch = np.empty(0, np.int32), np.empty(5 * _STRIDE, np.uint64)

    def __len__(self) -> int:
        return self._count

    @property
    def words(self) -> Texts:
        """By number."""
        return Texts(self._data, self._offsets[: self._count + 1])

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 8 * self._count + int(self._offsets[self._count])

    def number(self, words: Texts) -> Ids:
        """The number of each word, in an array that the next call overwrites."""
        self._numbers = with_room(self._numbers, len(words))
        done = 0
        while True:
            room = min(int(len(self._slots) // 2 * _MAX_LOAD), len(self._offsets) - 1)
            done, self._count = _number_words(
                words.data, words.offsets, done, self._longest, self._numbers,
                self._slots, self._data, self._offsets, self._count, room, self._scratch,
            )  # fmt: skip
            if done == len(words):
                return self._numbers[:done]
            self._make_room(words.slice(done, done + _STRIDE).nbytes)

    def _make_room(self, size: int) -> None:
        count, used = self._count, int(self._offsets[self._count])
        self._data = with_room(self._data, used + size + 16, used)
        self._offsets = with_room(self._offsets, count + _STRIDE + 1, count + 1)
        if count + _STRIDE > len(self._slots) // 2 * _MAX_LOAD:
            # Small tables grow in long steps, since each step files every word again.
            slots = len(self._slots) * (8 if len(self._slots) < 1 << 20 else 2)
            del self._slots  # never two at once
            self._slots = np.zeros(slots, np.uint64)
            _refile(self._data, self._offsets[: count + 1], self._slots, self._scratch)


@helper
def _quad(data: Bytes, at: int) -> Quad:
    """Eight bytes, or as many as the array still has."""
    if at + 8 <= len(data):
        return load64(data, at)
    quad, end = _ZERO, len(data)
    while end > at:
        end -= 1
        quad = quad << 8 | load(data, end)
    return quad


@helper
def _stirred(state: Quad, quad: Quad) -> Quad:
    state *= _MIX
    return (state ^ state >> 32 ^ quad) * _STIR


@helper
def _aim(slots: Quads, scratch: Quads, index: int, head: Quad, tail: Quad) -> None:
    """Note a word's key and first slot, and start fetching that slot."""
    slot = _stirred(head, tail) >> 32 & np.uint64(len(slots) - 2)
    prefetch(slots, slot)
    store(scratch, _HEAD + index, head)
    store(scratch, _TAIL + index, tail)
    store(scratch, _SLOT + index, slot)


@helper
def _aim_all(data: Bytes, bounds: Offsets, first: int, size: int, slots: Quads, scratch: Quads) -> int:
    """Aim `size` words from `first` on. Returns how many are long; row _LONG lists those."""
    longs = 0
    for index in range(size):
        start = load(bounds, first + index)
        length = load(bounds, first + index + 1) - start
        store(scratch, _LONG + longs, index)
        longs += length > SHORT
        length = min(length, SHORT)
        head = ~_quad(data, start) & load(_HEAD_MASKS, length)
        _aim(slots, scratch, index, head, ~_quad(data, start + 8) & load(_TAIL_MASKS, length))
    for long in range(longs):
        index = np.int64(load(scratch, _LONG + long))
        start, last = load(bounds, first + index), load(bounds, first + index + 1) - 8
        state = _stirred(np.uint64(last - start), load64(data, start))
        state = _stirred(state, load64(data, min(start + 8, last)))
        at = start + 16
        while at < last:
            state = _stirred(state, load64(data, at))
            at += 8
        state = _stirred(state, load64(data, last))
        _aim(slots, scratch, index, (state | np.uint64(1)) << 8, state >> 32)
    return longs


@helper
def _is_word(data: Bytes, start: int, length: int, spellings: Bytes, offsets: Offsets, number: int) -> bool:
    """Whether a long word is word `number` of the table."""
    known, last = load(offsets, number), length - 8
    if load(offsets, number + 1) - known != length:
        return False
    differs = load64(data, start) ^ load64(spellings, known)
    differs |= load64(data, start + min(8, last)) ^ load64(spellings, known + min(8, last))
    at = 16
    while at < last:
        differs |= load64(data, start + at) ^ load64(spellings, known + at)
        at += 8
    return not differs | load64(data, start + last) ^ load64(spellings, known + last)


@without_refcounts
@kernel
def _number_words(
    data: Bytes,
    bounds: Offsets,
    first: int,
    longest: int,
    numbers: Ids,
    slots: Quads,
    spellings: Bytes,
    offsets: Offsets,
    count: int,
    room: int,
    scratch: Quads,
) -> tuple[int, int]:
    """Number words from `first` on while the table has room. Returns the next word and the table's new count."""
    while first < len(bounds) - 1:
        size = min(_STRIDE, len(bounds) - 1 - first)
        most_bytes = load(offsets, count) + load(bounds, first + size) - load(bounds, first)
        if count + size > room or most_bytes + 16 > len(spellings):
            break
        longs = _aim_all(data, bounds, first, size, slots, scratch)

        # Most words sit in their first slot. This loop has no branch to guess wrong.
        unsettled = 0
        for index in range(size):
            slot = load(scratch, _SLOT + index)
            rest = load(slots, np.int64(slot) + 1)
            store(numbers, first + index, rest >> 32)
            differs = load(slots, slot) ^ load(scratch, _HEAD + index) | rest & _LOW_HALF ^ load(scratch, _TAIL + index)
            store(scratch, _UNSETTLED + unsettled, index)
            unsettled += differs != _ZERO
        for long in range(longs):
            prefetch(offsets, load(numbers, first + np.int64(load(scratch, _LONG + long))))
        for long in range(longs):
            prefetch(spellings, load(offsets, load(numbers, first + np.int64(load(scratch, _LONG + long)))))

        # The others, and long words once more, since their keys prove nothing.
        for turn in range(unsettled + longs):
            index = np.int64(load(scratch, _UNSETTLED + turn if turn < unsettled else _LONG + turn - unsettled))
            start = load(bounds, first + index)
            length = load(bounds, first + index + 1) - start
            head, tail = load(scratch, _HEAD + index), load(scratch, _TAIL + index)
            slot, number = np.int64(load(scratch, _SLOT + index)), 0
            while 0 < length <= longest:
                rest = load(slots, slot + 1)
                number = np.int64(rest >> 32)
                if not number:
                    number, used = count, load(offsets, count)
                    count += 1
                    store(offsets, count, used + length)
                    memcpy(spellings, used, data, start, length)
                    store(slots, slot, head)
                    store(slots, slot + 1, np.uint64(number) << 32 | tail)
                    break
                same_key = load(slots, slot) ^ head | rest & _LOW_HALF ^ tail == _ZERO
                if same_key and (length <= SHORT or _is_word(data, start, length, spellings, offsets, number)):
                    break
                slot = (slot + 2) & (len(slots) - 2)
            store(numbers, first + index, number)
        first += size
    return first, count


@without_refcounts
@kernel
def _refile(spellings: Bytes, offsets: Offsets, slots: Quads, scratch: Quads) -> None:
    """Put distinct words into empty slots. The earliest, which are the most frequent, get their first choice."""
    for first in range(1, len(offsets) - 1, _STRIDE):
        size = min(_STRIDE, len(offsets) - 1 - first)
        _aim_all(spellings, offsets, first, size, slots, scratch)
        for index in range(size):
            slot = np.int64(load(scratch, _SLOT + index))
            while load(slots, slot + 1):
                slot = (slot + 2) & (len(slots) - 2)
            store(slots, slot, load(scratch, _HEAD + index))
            store(slots, slot + 1, np.uint64(first + index) << 32 | load(scratch, _TAIL + index))
