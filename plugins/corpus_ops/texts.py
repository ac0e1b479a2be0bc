"""The form in which text travels between kernels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Texts:
    """Byte strings side by side: number i is `data[offsets[i]:offsets[i + 1]]`.

    Both arrays are contiguous and writable, so that each kernel is compiled for one type only.
    `offsets[0]` need not be 0, and no padding follows the last string.
    """

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> Self:
        sizes = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls(np.frombuffer(bytearray().join(strings), np.uint8), offsets_of(sizes))

    @classmethod
    def concatenate(cls, parts: Iterable["Texts"]) -> Self:
        parts = list(parts)
        data = np.concatenate([part.data[part.offsets[0] : part.offsets[-1]] for part in parts])
        return cls(data, offsets_of(np.concatenate([part.sizes for part in parts])))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.offsets[index] : self.offsets[index + 1]].tobytes()

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def nbytes(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.data, self.offsets[start : stop + 1])


def offsets_of(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets
