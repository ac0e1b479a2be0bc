"""Array types of the tokenizers' kernels, and room for them to write in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]
Quads = NDArray[np.uint64]


def with_room(array: NDArray[Any], size: int, keep: int = 0) -> NDArray[Any]:
    """`array`, or if it is shorter than `size` a longer one that starts with its first `keep` items."""
    if size <= len(array):
        return array
    # Long steps save copying, and pages that are never written cost nothing.
    longer = np.empty(max(size, 2 * len(array), min(8 * len(array), 1 << 25)), array.dtype)
    longer[:keep] = array[:keep]
    return longer
