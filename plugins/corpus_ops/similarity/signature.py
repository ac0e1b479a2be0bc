"""What a MinHash signature holds, and what two of them say of their texts. It needs no Numba.

A signature starts with 16 bands, each a four-byte hash of eight bins, which find candidates. Then come two bits of
every bin, which confirm them: at Jaccard similarity J, a share 3/4 * (1 - J) of those differs.
"""

import numpy as np
from numpy.typing import NDArray

BINS = 256
BANDS = 16
BINS_PER_BAND = 8
BAND_BYTES = 4 * BANDS
SIGNATURE_BYTES = BAND_BYTES + BINS // 4

_DIFFERENT_IF_UNRELATED = BINS * 3 / 4


def estimated_similarity(one: NDArray[np.uint8] | bytes, other: NDArray[np.uint8] | bytes) -> float:
    """The Jaccard similarity of two texts, from their signatures. At 0.8 its standard error is 0.03."""
    bits = _bins_of(one) ^ _bins_of(other)
    different = int(np.bitwise_count((bits | bits >> 1) & 0x55).sum())
    return max(1 - different / _DIFFERENT_IF_UNRELATED, 0.0)


def most_different_bins(similarity: float) -> int:
    """How many bins may differ before the estimate falls below `similarity`."""
    if not 0 < similarity <= 1:
        raise ValueError(f"a similarity is above 0 and at most 1, not {similarity}")
    return int(_DIFFERENT_IF_UNRELATED * (1 - similarity))


def _bins_of(signature: NDArray[np.uint8] | bytes) -> NDArray[np.uint8]:
    row = np.frombuffer(bytes(signature), np.uint8)
    if len(row) != SIGNATURE_BYTES:
        raise ValueError(f"a signature has {SIGNATURE_BYTES} bytes, not {len(row)}")
    return row[BAND_BYTES:]
