"""Cuts a document into words as fastText does, and finds them in a model's dictionary."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import (
    bytes_between,
    bytes_equal,
    count_ones,
    load,
    prefetch,
    store,
    trailing_zeros,
)
from corpus_ops.steps.fasttext.hashing import eight_bytes, extend_fingerprint, hash_words
from corpus_ops.steps.fasttext.model_file import LABEL_PREFIX, MOST_ENTRIES, ModelFile

UNKNOWN = -1
_NUMBER = np.uint64(MOST_ENTRIES)  # the bits of a slot that hold it
_FEWEST_SLOTS = 1 << 16
_ENTRY_TAIL = 10  # after each spelling come a zero, a count and a kind
_STRIDE = 64
_END_OF_LINE = np.uint64(int.from_bytes(b"</s>", "little"))
_END_OF_LINE_HASH = np.uint32(3617362777)
_LABEL_START, _LABEL_NINTH = np.uint64(int.from_bytes(LABEL_PREFIX[:8], "little")), LABEL_PREFIX[8]


class Dictionary(NamedTuple):
    """Open addressing by a fingerprint's low bits. A slot is 0, or has the other bits, and the entry's number plus 1.

    The words are numbered first, then the labels. An unknown word passes for a known one about once in 10**12.
    """

    slots: NDArray[np.uint64]
    words: int


def read_dictionary(file: NDArray[np.uint8], layout: ModelFile) -> Dictionary:
    entries = layout.words + len(layout.labels)
    slots = np.zeros(max(_FEWEST_SLOTS, 2 << entries.bit_length()), np.uint64)
    _fill(file, layout.words_at, entries, slots)
    return Dictionary(slots, layout.words)


@helper
def _first_slot(slots: Any, fingerprint: Any) -> Any:
    return np.int64(fingerprint) & len(slots) - 1


@helper
def _slot_of(slots: Any, fingerprint: Any) -> Any:
    """The slot that has the word, or else the empty one that would."""
    slot = _first_slot(slots, fingerprint)
    while min(load(slots, slot), load(slots, slot) ^ fingerprint) > _NUMBER:
        slot = slot + 1 & len(slots) - 1
    return slot


@helper
def _number_of(dictionary: Any, fingerprint: Any) -> Any:
    return np.int64(load(dictionary.slots, _slot_of(dictionary.slots, fingerprint)) & _NUMBER) - 1


@kernel
def _fill(file: Any, start: int, entries: int, slots: Any) -> None:
    for number in range(entries):
        end = start
        while load(file, end):
            end += 1
        fingerprint = np.uint64(0)
        for at in range(start, end, 8):
            fingerprint = extend_fingerprint(fingerprint, eight_bytes(file, at, end))
        store(slots, _slot_of(slots, fingerprint), fingerprint & ~_NUMBER | np.uint64(number + 1))
        start = end + _ENTRY_TAIL


@helper
def _word_bytes(data: Any, at: int, end: int) -> Any:
    """A bit for each of the next 64 bytes, set unless it is a space or past the end."""
    if at + _STRIDE <= len(data):
        spaces = bytes_between(data, at, _STRIDE, 9, 13) | bytes_equal(data, at, _STRIDE, 32)
        inside = ~(spaces | bytes_equal(data, at, _STRIDE, 0))
        return inside if at + _STRIDE <= end else inside & (np.uint64(1) << np.uint64(end - at)) - np.uint64(1)
    inside = np.uint64(0)
    for step in range(end - at):
        byte = load(data, at + step)
        inside |= np.uint64(not (9 <= byte <= 13 or byte == 32 or byte == 0)) << np.uint64(step)
    return inside


@helper
def _find_edges(data: Any, at: int, end: int, edges: Any) -> tuple[int, int]:
    """Returns where to go on, which is past `end` once all is read, and the count of words."""
    size = 0
    in_word = np.uint64(0)
    while at <= end and size + _STRIDE + 2 < len(edges):
        inside = _word_bytes(data, at, end)
        changes = inside ^ (inside << np.uint64(1) | in_word)
        in_word = inside >> np.uint64(_STRIDE - 1)
        stop = size + count_ones(changes)
        for group in range(size, stop, 8):  # writing a few too many is quicker than stopping exactly
            for index in range(group, group + 8):
                store(edges, index, at + trailing_zeros(changes))
                changes &= changes - np.uint64(1)
        size = stop
        at += _STRIDE
    return load(edges, size - 1) if in_word else at, size // 2


@helper
def _spells_label(data: Any, start: int, end: int) -> bool:
    return eight_bytes(data, start, end) == _LABEL_START and end > start + 8 and load(data, start + 8) == _LABEL_NINTH


@helper
def _put(words: Any, index: int, start: int, end: int, hashed: Any, number: int) -> None:
    store(words.edges, 2 * index, start)
    store(words.edges, 2 * index + 1, end)
    store(words.hashes, index, hashed)
    store(words.numbers, index, number)


@helper
def read_words(data: Any, at: int, end: int, dictionary: Any, words: Any) -> tuple[int, Any]:
    """Fill `words` from `data[at:end]`, leaving out labels. Returns where to go on, or past `end`, and the count.

    The last word of all is `</s>`, with no bytes. As in fastText, a document that spells it out ends there.
    """
    at, found = _find_edges(data, at, end, words.edges)
    hash_words(data, words, found)
    for index in range(found):
        prefetch(dictionary.slots, _first_slot(dictionary.slots, load(words.fingerprints, index)))
    end_of_line = extend_fingerprint(np.uint64(0), _END_OF_LINE)
    count = np.int64(0)
    for index in range(found):
        if load(words.fingerprints, index) == end_of_line:
            at = end + 1
            break
        start, stop = load(words.edges, 2 * index), load(words.edges, 2 * index + 1)
        number = _number_of(dictionary, load(words.fingerprints, index))
        _put(words, count, start, stop, load(words.hashes, index), number)
        count += number < dictionary.words and not (_spells_label(data, start, stop) and number == UNKNOWN)
    if at > end:
        number = _number_of(dictionary, end_of_line)
        _put(words, count, end, end, _END_OF_LINE_HASH, number)
        count += number < dictionary.words
    return at, count
