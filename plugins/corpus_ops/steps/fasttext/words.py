"""Cuts a document into words as fastText does, and finds them in a model's dictionary."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_between, bytes_equal, load, load64, prefetch, store, trailing_zeros
from corpus_ops.steps.fasttext.model_file import LABEL_PREFIX, ModelFile

UNKNOWN = -1
EMPTY_HASH = np.uint32(2166136261)
_PRIME = np.uint32(16777619)
_ENTRY_TAIL = 10  # after each spelling come a zero, a count and a kind
_STRIDE = 32
_END_OF_LINE = np.frombuffer(b"</s>", np.uint8)
_END_OF_LINE_HASH = np.uint32(3617362777)
_LABEL_PREFIX = np.frombuffer(LABEL_PREFIX, np.uint8)


class Dictionary(NamedTuple):
    """Entry i is spelled from `starts[i]` on in the file. The words come first, then the labels."""

    file: NDArray[np.uint8]
    starts: NDArray[np.int64]
    slots: NDArray[np.int64]  # open addressing: 0, or the entry's hash above its number plus one
    words: int


class Words(NamedTuple):
    """Room for a block of a document's words."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    numbers: NDArray[np.int64]  # in the dictionary, or UNKNOWN


def read_dictionary(file: NDArray[np.uint8], layout: ModelFile) -> Dictionary:
    entries = layout.words + len(layout.labels)
    slots = np.zeros(1 << (2 * entries).bit_length(), np.int64)
    dictionary = Dictionary(file, np.empty(entries + 1, np.int64), slots, layout.words)
    _fill(dictionary, layout.words_at)
    return dictionary


def room_for_words(count: int) -> Words:
    return Words(*(np.empty(count, kind) for kind in (np.int64, np.int64, np.uint32, np.int64)))  # type: ignore[arg-type]


@helper
def extend_hash(hashed: Any, byte: Any) -> Any:
    """A step of FNV-1a. fastText takes the byte as signed."""
    return np.uint32((hashed ^ np.uint32(np.int8(byte))) * _PRIME)


@helper
def _hash(data: Any, start: int, end: int) -> Any:
    hashed = EMPTY_HASH
    for at in range(start, end):
        hashed = extend_hash(hashed, load(data, at))
    return hashed


@helper
def _same(data: Any, at: int, other: Any, other_at: int, size: int) -> bool:
    if size < 8 and at + 8 <= len(data) and other_at + 8 <= len(other):
        return (load64(data, at) ^ load64(other, other_at)) << np.uint64(64 - 8 * size) == 0
    done = 0
    while done < size and load(data, at + done) == load(other, other_at + done):
        done += 1
    return done == size


@helper
def _first_slot(dictionary: Any, hashed: Any) -> Any:
    return np.int64(hashed) & len(dictionary.slots) - 1


@helper
def _look_up(dictionary: Any, data: Any, start: int, end: int, hashed: Any) -> int:
    slot = _first_slot(dictionary, hashed)
    while load(dictionary.slots, slot):
        entry = load(dictionary.slots, slot)
        if np.uint32(entry >> 32) == hashed:
            number = (entry & 0xFFFFFFFF) - 1
            spelled_at = load(dictionary.starts, number)
            size = load(dictionary.starts, number + 1) - spelled_at - _ENTRY_TAIL
            if size == end - start and _same(data, start, dictionary.file, spelled_at, size):
                return number
        slot = slot + 1 & len(dictionary.slots) - 1
    return UNKNOWN


@kernel
def _fill(dictionary: Any, at: int) -> None:
    store(dictionary.starts, 0, at)
    for number in range(len(dictionary.starts) - 1):
        end = at
        while load(dictionary.file, end):
            end += 1
        hashed = _hash(dictionary.file, at, end)
        slot = _first_slot(dictionary, hashed)
        while load(dictionary.slots, slot):
            slot = slot + 1 & len(dictionary.slots) - 1
        store(dictionary.slots, slot, np.int64(hashed) << 32 | number + 1)
        at = end + _ENTRY_TAIL
        store(dictionary.starts, number + 1, at)


@helper
def _next_where(data: Any, at: int, end: int, space: bool) -> int:
    """The first position from `at` on that is a space, or that is not; else `end`."""
    while at + _STRIDE <= end:
        spaces = bytes_between(data, at, _STRIDE, 9, 13) | bytes_equal(data, at, _STRIDE, 32)
        spaces |= bytes_equal(data, at, _STRIDE, 0)
        step = trailing_zeros(spaces if space else ~spaces)
        if step < _STRIDE:
            return at + step
        at += _STRIDE
    while at < end and (9 <= load(data, at) <= 13 or load(data, at) == 32 or load(data, at) == 0) != space:
        at += 1
    return at


@helper
def _starts_with(data: Any, start: int, end: int, prefix: Any) -> bool:
    return end - start >= len(prefix) and _same(data, start, prefix, 0, len(prefix))


@helper
def read_words(data: Any, at: int, end: int, dictionary: Any, words: Any) -> tuple[int, int, bool]:
    """Fill `words` from `data[at:end]`, leaving out labels. Returns the new `at`, the count and whether that was all.

    The last word of all is `</s>`, with no bytes. As in fastText, a document that spells it out ends there.
    """
    found = 0
    ended = False
    while found < len(words.starts) - 1 and not ended:
        start = _next_where(data, at, end, np.bool_(False))
        at = _next_where(data, start, end, np.bool_(True))
        hashed = _hash(data, start, at)
        ended = start == end or (
            hashed == _END_OF_LINE_HASH and at - start == 4 and _starts_with(data, start, at, _END_OF_LINE)
        )
        prefetch(dictionary.slots, _first_slot(dictionary, hashed))
        store(words.starts, found, start)
        store(words.ends, found, at)
        store(words.hashes, found, hashed)
        found += not ended

    count = np.int64(0)
    for index in range(found):
        start, stop, hashed = load(words.starts, index), load(words.ends, index), load(words.hashes, index)
        number = _look_up(dictionary, data, start, stop, hashed)
        is_label = _starts_with(data, start, stop, _LABEL_PREFIX) if number == UNKNOWN else number >= dictionary.words
        _put(words, count, start, stop, hashed, number)
        count += not is_label
    if ended:
        number = _look_up(dictionary, _END_OF_LINE, np.int64(0), len(_END_OF_LINE), _END_OF_LINE_HASH)
        _put(words, count, at, at, _END_OF_LINE_HASH, number)
        count += number < dictionary.words
    return at, count, ended


@helper
def _put(words: Any, index: int, start: int, end: int, hashed: Any, number: int) -> None:
    store(words.starts, index, start)
    store(words.ends, index, end)
    store(words.hashes, index, hashed)
    store(words.numbers, index, number)
