"""A seeded shuffle of `range(size)` that is computed for one index at a time, so it takes no memory."""

import hashlib
import math
import struct

_WORD = (1 << 64) - 1
_ODD = 0xBF58476D1CE4E5B9


class Permutation:
    """A Feistel network on the cells of a square. A result beyond `size` goes through it again."""

    def __init__(self, size: int, seed: int, epoch: int) -> None:
        self._size = size
        self._side = math.isqrt(size) + 1
        self._keys = struct.unpack("<6Q", hashlib.sha384(f"corpus-ops sequences {seed} {epoch}".encode()).digest())

    def __getitem__(self, index: int) -> int:
        side = self._side
        while True:
            row, column = divmod(index, side)
            for key in self._keys:
                word = (column + key) * _ODD & _WORD
                row, column = column, (row + ((word ^ word >> 32) * _ODD >> 48)) % side
            index = row * side + column
            if index < self._size:
                return index
