"""What a document's digest decides: its place in the shuffle, its side of the holdout and its number of copies.

Digests are rows of four little-endian 64-bit words. Each decision reads its own words, so they are independent.
"""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.texts import Texts

Words = NDArray[np.uint64]
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_PARTITION_BYTES = 48_000_000
_LARGE_PARTITION_BYTES = 1_000_000_000
_MANY_PARTITIONS = 256


def digests_of(texts: Iterable[Any]) -> Words:
    sha256 = hashlib.sha256
    return np.frombuffer(bytearray().join([sha256(text).digest() for text in texts]), "<u8").reshape(-1, 4)


def text_digests(texts: Texts) -> Words:
    return digests_of(texts.views())


def shuffle_keys(seed: int, digests: Words, copy_numbers: NDArray[np.integer] | int) -> Words:
    secret = np.frombuffer(hashlib.sha256(f"corpus-ops shuffle {seed}".encode()).digest(), "<u8")
    key = mix(mix(digests[:, 0] ^ secret[0]) + (digests[:, 1] ^ secret[1]))
    return mix(key + np.atleast_1d(copy_numbers).astype(np.uint64) * _GOLDEN_RATIO)


def tie_breakers(digests: Words) -> Words:
    """Among billions of documents some share a key."""
    return digests[:, 1]


def shuffled_order(keys: Words, ties: Words) -> NDArray[np.intp]:
    order = np.argsort(keys)
    ordered = keys[order]
    return np.lexsort((ties, keys)) if (ordered[1:] == ordered[:-1]).any() else order


def is_held_out(digests: Words, share: float) -> NDArray[np.bool_]:
    return digests[:, 2] < np.uint64(int(share * 2**64))


def copies_of(digests: Words, weight: float) -> NDArray[np.int64]:
    fraction, whole = math.modf(weight)
    return int(whole) + (digests[:, 3] < np.uint64(int(fraction * 2**64))).astype(np.int64)


def mix(words: Words) -> Words:
    """SplitMix64's finalizer: a bijection in which every bit depends on every bit."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def default_partitions(rows: int, text_bytes: int) -> int:
    """A power of two, which workers and data-parallel ranks share evenly."""
    count = 1 << max(0, math.ceil(text_bytes / _PARTITION_BYTES) - 1).bit_length()
    if count > _MANY_PARTITIONS:
        count = max(_MANY_PARTITIONS, math.ceil(text_bytes / _LARGE_PARTITION_BYTES))
    return min(count, rows)


class Partitioner:
    """Deals rows that arrive in shuffle order into partitions of about equal text. None is empty while rows last."""

    def __init__(self, partitions: int, rows: int, text_bytes: int) -> None:
        self._partitions, self._rows, self._text_bytes = partitions, rows, max(text_bytes, 1)
        self._rows_seen = self._bytes_seen = self._lag = 0

    def assign(self, sizes: NDArray[np.integer]) -> NDArray[np.int64]:
        if not len(sizes):
            return np.empty(0, np.int64)
        row = np.arange(self._rows_seen, self._rows_seen + len(sizes))
        ends = self._bytes_seen + np.cumsum(sizes, dtype=np.int64)
        ideal = ((ends - sizes / 2) * self._partitions / self._text_bytes).astype(np.int64)
        # Advance by one partition a row at most, however large a document is.
        lag = np.minimum.accumulate(np.minimum(np.minimum(ideal, self._partitions - 1) - row, self._lag))
        self._rows_seen, self._bytes_seen, self._lag = int(row[-1]) + 1, int(ends[-1]), int(lag[-1])
        return row + np.maximum(lag, min(0, self._partitions - self._rows))
