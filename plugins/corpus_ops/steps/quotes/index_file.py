"""The arrays of an index of items, and their stored form: a header with their sizes, then each on a multiple of 8."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import InputError
from corpus_ops.steps.quotes.grams import GramTable

_MAGIC = b"quotes 1"
_TABLE_KINDS = ("u8", "i8", "u8")
_ANCHOR_KINDS = ("i8", "i8", "i8", "i8", "u1", "u1")
_TILE_KINDS = ("i8", "u1", "u1")
_KINDS = (*_TABLE_KINDS, *_ANCHOR_KINDS, *_TABLE_KINDS, *_TILE_KINDS, "i8")
_HEADER = struct.Struct(f"<8s{len(_KINDS)}Q")


class Anchors(NamedTuple):
    """For each entry in the table of anchors, its wording: `letters[start : start + size]`."""

    items: NDArray[np.int64]
    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]
    leads: NDArray[np.int64]  # the letters before the anchor
    asks: NDArray[np.uint8]  # whether it ends with a question
    letters: NDArray[np.uint8]


class Tiles(NamedTuple):
    """For each entry in the table of tiles, its item and weight. For each item, the weight that makes a quote."""

    items: NDArray[np.int64]
    weights: NDArray[np.uint8]
    needed: NDArray[np.uint8]


class IndexFile(NamedTuple):
    anchor_table: GramTable
    anchors: Anchors
    tile_table: GramTable
    tiles: Tiles
    skipped: NDArray[np.int64]


def pack(file: IndexFile) -> bytes:
    arrays: list[Any] = [*file.anchor_table, *file.anchors, *file.tile_table, *file.tiles, file.skipped]
    parts = [array.astype(kind, copy=False).tobytes() for array, kind in zip(arrays, _KINDS, strict=True)]
    return _HEADER.pack(_MAGIC, *map(len, parts)) + b"".join(part + bytes(-len(part) % 8) for part in parts)


def unpack(buffer: Any, name: str) -> IndexFile:
    """The arrays are views of `buffer`."""
    data = np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)
    magic, *sizes = _HEADER.unpack(data[: _HEADER.size].tobytes().ljust(_HEADER.size))
    if magic != _MAGIC or len(data) != _HEADER.size + sum(size + -size % 8 for size in sizes):
        raise InputError(f"{name} is cut short, or is not an index of benchmark items")
    arrays: list[Any] = []
    at = _HEADER.size
    for size, kind in zip(sizes, _KINDS, strict=True):
        arrays.append(data[at : at + size].view(kind))
        at += size + -size % 8

    def take(group: Any) -> Any:
        return group._make(arrays.pop(0) for _ in group._fields)

    return IndexFile(take(GramTable), take(Anchors), take(GramTable), take(Tiles), skipped=arrays.pop())
