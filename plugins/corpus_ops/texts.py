"""The form in which text travels between kernels."""

import builtins
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_ALL = slice(None)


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

    def views(self, rows: NDArray[np.intp] | builtins.slice = _ALL) -> Iterator[memoryview]:
        data = self.data.data
        return (
            data[start:stop]
            for start, stop in zip(self.offsets[:-1][rows].tolist(), self.offsets[1:][rows].tolist(), strict=True)
        )

    def take(self, rows: NDArray[np.intp]) -> Self:
        return type(self)(np.frombuffer(bytearray().join(self.views(rows)), np.uint8), offsets_of(self.sizes[rows]))

    def with_replaced(self, rows: NDArray[np.intp], new: "Texts") -> "Texts":
        """`rows` ascend, and `new` has a string for each."""
        if len(rows) in (0, len(self)):
            return new if len(rows) else self
        # What lies between two replaced strings is copied in one piece.
        starts = [self.offsets[0], *self.offsets[rows + 1].tolist()]
        stops = [*self.offsets[rows].tolist(), self.offsets[-1]]
        pieces = [self.data.data[starts[0] : stops[0]]]
        for string, start, stop in zip(new.views(), starts[1:], stops[1:], strict=True):
            pieces += string, self.data.data[start:stop]
        sizes = self.sizes
        sizes[rows] = new.sizes
        return Texts(np.frombuffer(bytearray().join(pieces), np.uint8), offsets_of(sizes))

    def differs_from(self, other: "Texts") -> NDArray[np.bool_]:
        differs = self.sizes != other.sizes
        same_size = np.flatnonzero(~differs)
        pairs = zip(self.views(same_size), other.views(same_size), strict=True)
        differs[same_size] = [bytes(ours) != bytes(theirs) for ours, theirs in pairs]
        return differs


def offsets_of(sizes: NDArray[np.integer]) -> NDArray[np.int64]:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, dtype=np.int64, out=offsets[1:])
    return offsets
