"""Finds, for some documents, the earliest near-duplicate of each among all that came before.

The documents to judge are indexed by bands of their signatures, and the corpus streams past them in order. Two that
share a band are compared by all their bins. Of all documents that share one band, only the first 64 can win
through it: a band that common is boilerplate, and would make the work quadratic, while true copies of a later page also
share bands of its own text. The stream always starts at the corpus's first document, so no chunking changes this.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import count_ones, load, prefetch, store, trailing_zeros
from corpus_ops.similarity.signature import BAND_BYTES, BANDS, SIGNATURE_BYTES, most_different_bins

SIMILARITY = 0.8
WINNERS_PER_BAND = 64
NO_WINNER = -1

# The judged documents that have one value in one band, as a chain through `links`. Documents count from 1.
_BUCKET = np.dtype([("value", np.uint32), ("first", np.uint32), ("turns", np.uint32)])
_END = 0
_FREE = 0  # `turns` of a free bucket
_SPENT = 1  # and of one whose last winner has passed
_BUCKETS_PER_ENTRY = 1.5
_ENTRIES_PER_SIEVE_WORD = 2
_BATCH = 32  # documents whose memory accesses overlap
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_BIT_OF_BINS = np.uint64(0x5555555555555555)

_BYTES_PER_ENTRY = int(_BUCKETS_PER_ENTRY * _BUCKET.itemsize) + 4 + 8 // _ENTRIES_PER_SIEVE_WORD
BYTES_PER_DOCUMENT = SIGNATURE_BYTES + 2 * 8 + BANDS * _BYTES_PER_ENTRY


class NearMatcher:
    """Holds the documents to judge, at ascending `positions`.

    Pass `compare` every document of the corpus from the first to the last judged one, in ascending chunks.
    `winners` then holds the position of each judged document's earliest near-duplicate, or -1.

    `similarity` is the Jaccard similarity from which two documents are near-duplicates. The bands serve 0.75 to 1:
    they bring together 81% of the pairs at 0.75, 95% at 0.8 and 99% at 0.85, but 61% at 0.7 and 24% at 0.6.
    """

    def __init__(
        self, signatures: NDArray[np.uint8], positions: NDArray[np.int64], similarity: float = SIMILARITY
    ) -> None:
        self._most_different = most_different_bins(similarity)
        bands, self._words, self._positions = _views(signatures, positions)
        count = len(self._positions)
        self.winners = np.full(count, NO_WINNER, np.int64)
        # Two bits for each entry. The sieve stays in the cache, and spares most documents any other look-up.
        self._sieve = np.zeros(count * BANDS // _ENTRIES_PER_SIEVE_WORD + 1, np.uint64)
        self._buckets = np.zeros((BANDS, int(count * _BUCKETS_PER_ENTRY) + 1), _BUCKET)
        self._links = np.zeros((BANDS, count + 1), np.uint32)
        _index(bands, self._sieve, self._buckets, self._links)

    def compare(self, signatures: NDArray[np.uint8], positions: NDArray[np.int64]) -> None:
        bands, words, positions = _views(signatures, positions)
        _compare(
            bands,
            words,
            positions,
            sieve=self._sieve,
            buckets=self._buckets,
            links=self._links,
            passed=np.empty(_BATCH * BANDS, np.int64),
            judged=self._words,
            judged_positions=self._positions,
            winners=self.winners,
            most_different=self._most_different,
        )


def _views(signatures: NDArray[np.uint8], positions: NDArray[np.int64]) -> tuple[Any, Any, Any]:
    """Signatures as bands and as words, and positions; read-only, so that one compiled kernel serves any caller."""
    if signatures.shape != (len(positions), SIGNATURE_BYTES):
        raise ValueError(f"{len(positions)} positions need as many signatures, not an array of {signatures.shape}")
    signatures = np.require(signatures, np.uint8, "C")
    views = signatures.view(np.uint32), signatures.view(np.uint64), np.require(positions, np.int64, "C").view()
    for view in views:
        view.flags.writeable = False
    return views


@helper
def _hash(band: int, value: int) -> Any:
    return (np.uint64(value) << np.uint64(4) | np.uint64(band)) * _GOLDEN


@helper
def _scaled(hashed: Any, size: int) -> Any:
    return np.int64((hashed >> np.uint64(32)) * np.uint64(size) >> np.uint64(32))


@helper
def _sieve_bits(hashed: Any) -> Any:
    one = np.uint64(1)
    mask = np.uint64(63)
    return one << (hashed >> np.uint64(26) & mask) | one << (hashed >> np.uint64(20) & mask)


@helper
def _sift(values: Any, sieve: Any) -> int:
    """A bit for each band whose value may be in the index."""
    hits = 0
    for band in range(BANDS):
        hashed = _hash(band, load(values, band))
        bits = _sieve_bits(hashed)
        hits |= (load(sieve, _scaled(hashed, len(sieve))) & bits == bits) << band
    return hits


@helper
def _prefetch_bucket(buckets: Any, band: int, value: int) -> None:
    prefetch(buckets, band * buckets.shape[1] + _scaled(_hash(band, value), buckets.shape[1]))


@helper
def _bucket(buckets: Any, band: int, value: int) -> Any:
    slot = _scaled(_hash(band, value), buckets.shape[1])
    while buckets[band, slot].turns != _FREE and buckets[band, slot].value != value:
        slot = slot + 1 if slot + 1 < buckets.shape[1] else 0
    return buckets[band, slot]


@helper
def _different_bins(one: Any, other: Any) -> int:
    different = 0
    for word in range(BAND_BYTES // 8, SIGNATURE_BYTES // 8):
        bits = load(one, word) ^ load(other, word)
        different += count_ones((bits | bits >> np.uint64(1)) & _LOW_BIT_OF_BINS)
    return different


@kernel
def _index(bands: Any, sieve: Any, buckets: Any, links: Any) -> None:
    for row in range(len(bands)):
        for band in range(BANDS):
            coming = bands[min(row + 2, len(bands) - 1), band]
            _prefetch_bucket(buckets, band, coming)
            prefetch(sieve, _scaled(_hash(band, coming), len(sieve)))
            value = bands[row, band]
            sieve[_scaled(_hash(band, value), len(sieve))] |= _sieve_bits(_hash(band, value))
            bucket = _bucket(buckets, band, value)
            links[band, row + 1] = bucket.first
            bucket.value = value
            bucket.first = row + 1
            bucket.turns = _SPENT + WINNERS_PER_BAND


@helper
def _challenge(
    bucket: Any, links: Any, words: Any, position: int, judged: Any, positions: Any, winners: Any, most_different: int
) -> None:
    """Offer one document to a chain, which runs from late to early. Those that it finds settled leave the chain."""
    before = np.int64(_END)
    member = np.int64(bucket.first)
    while member != _END and positions[member - 1] > position:
        if winners[member - 1] == NO_WINNER and _different_bins(words, judged[member - 1]) <= most_different:
            winners[member - 1] = position
        if winners[member - 1] == NO_WINNER:
            before = member
        elif before == _END:
            bucket.first = links[member]
        else:
            links[before] = links[member]
        member = links[member]


@kernel
def _compare(
    bands: Any,
    words: Any,
    positions: Any,
    sieve: Any,
    buckets: Any,
    links: Any,
    passed: Any,
    judged: Any,
    judged_positions: Any,
    winners: Any,
    most_different: int,
) -> None:
    for start in range(0, len(bands), _BATCH):
        count = 0
        for row in range(start, min(start + _BATCH, len(bands))):
            prefetch(bands, (row + _BATCH) * bands.shape[1])
            hits = _sift(bands[row], sieve)
            while hits:
                band = trailing_zeros(hits)
                _prefetch_bucket(buckets, band, bands[row, band])
                store(passed, count, row * BANDS + band)
                count += 1
                hits &= hits - 1
        for hit in range(count):
            row, band = divmod(passed[hit], BANDS)
            bucket = _bucket(buckets, band, bands[row, band])
            if bucket.turns > _SPENT:
                bucket.turns -= 1
                _challenge(
                    bucket, links[band], words[row], positions[row], judged, judged_positions, winners, most_different
                )
