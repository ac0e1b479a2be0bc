"""The two hashes of a word: fastText's, which picks buckets, and our fingerprint, which finds it in the dictionary."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, load64, store

EMPTY_HASH = np.uint32(2166136261)
_PRIME = np.uint32(16777619)
# Hashing a zero only multiplies by the prime, so these factors undo that many zeros.
_UNDO = np.array([pow(int(_PRIME), -zeros, 2**32) for zeros in range(8)], np.uint32)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ALL_BITS = np.uint64(2**64 - 1)


class WordBlock(NamedTuple):
    """Room for a block of words. Word i lies from `edges[2 * i]` to `edges[2 * i + 1]`."""

    edges: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    fingerprints: NDArray[np.uint64]
    numbers: NDArray[np.int64]  # in the dictionary
    unfinished: NDArray[np.int64]


def room_for_words(count: int) -> WordBlock:
    return WordBlock(
        edges=np.empty(2 * count, np.int64),
        hashes=np.empty(count, np.uint32),
        fingerprints=np.empty(count, np.uint64),
        numbers=np.empty(count, np.int64),
        unfinished=np.empty(count, np.int64),
    )


@helper
def extend_hash(hashed: Any, byte: Any) -> Any:
    """A step of FNV-1a. fastText takes the byte as signed."""
    return np.uint32((hashed ^ np.uint32(np.int8(byte))) * _PRIME)


@helper
def extend_fingerprint(fingerprint: Any, eight: Any) -> Any:
    mixed = (fingerprint ^ eight) * _GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(32)) * _GOLDEN
    return mixed ^ mixed >> np.uint64(32)


@helper
def eight_bytes(data: Any, at: int, end: int) -> Any:
    """The first of `data[at:end]`, which is not empty, filled up with zeros."""
    if at + 8 <= len(data):
        return load64(data, at) & _ALL_BITS >> np.uint64(64 - 8 * min(end - at, 8))
    eight = np.uint64(0)
    for step in range(end - at):
        eight |= np.uint64(load(data, at + step)) << np.uint64(8 * step)
    return eight


@helper
def hash_words(data: Any, words: Any, count: int) -> None:
    """Each round takes eight more bytes of every word that has them, so that no branch depends on a word's length."""
    for index in range(count):
        store(words.hashes, index, EMPTY_HASH)
        store(words.fingerprints, index, 0)
        store(words.unfinished, index, index)
    done = 0
    while count:
        left = 0
        for place in range(count):
            index = load(words.unfinished, place)
            at, end = load(words.edges, 2 * index) + done, load(words.edges, 2 * index + 1)
            eight = eight_bytes(data, at, end)
            hashed = load(words.hashes, index)
            for step in range(8):
                hashed = extend_hash(hashed, eight >> np.uint64(8 * step))
            store(words.hashes, index, hashed * load(_UNDO, max(at + 8 - end, 0)))
            store(words.fingerprints, index, extend_fingerprint(load(words.fingerprints, index), eight))
            store(words.unfinished, left, index)
            left += at + 8 < end
        count = left
        done += 8
