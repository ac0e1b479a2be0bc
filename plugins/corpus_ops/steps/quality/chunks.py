"""A chunk of a text with the class of each character, which is what words are cut from.

A chunk ends at whitespace, so that no word depends on where chunks end. Only a word longer than a chunk is cut.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, low_bits, store, trailing_zeros
from corpus_ops.jit.searching import BLOCK, block_between, bytes_of, find_between
from corpus_ops.steps.quality.character_classes import (
    ALPHANUMERIC,
    FIRST_FOLLOWER,
    LAST_FOLLOWER,
    LETTER,
    MARK,
    MEANINGFUL,
    SPACE,
    class_at,
    class_before,
    skip_to_space,
)

CHUNK_BYTES = 16_384
WIDTH, MARGIN = 64, 8  # the characters of a chunk have MARGIN spaces before them, and WIDTH after them
_COLON, _SLASH = bytes_of(":/")
_LAST_BYTE = np.uint8(0xFF)
_EVERYTHING, _KEPT_IN_URLS = np.int64(-1), np.int64(LETTER | ALPHANUMERIC | MEANINGFUL)


class Chunk(NamedTuple):
    # By character:
    classes: NDArray[np.uint16]
    offsets: NDArray[np.int64]  # its first byte
    # By word, in characters:
    starts: NDArray[np.int32]
    stops: NDArray[np.int32]


def empty_chunk() -> Chunk:
    characters = MARGIN + CHUNK_BYTES + WIDTH
    return Chunk(
        classes=np.full(characters, SPACE, np.uint16),
        offsets=np.empty(characters, np.int64),
        starts=np.empty(CHUNK_BYTES, np.int32),
        stops=np.empty(CHUNK_BYTES, np.int32),
    )


@helper
def read_chunk(data: Any, at: int, end: int, classes: Any, chunk: Any) -> tuple[int, int]:
    """Returns where the chunk ends in `data`, and where its characters end."""
    end = _chunk_end(data, at, end, classes)
    count = int64(MARGIN)
    while at < end:
        url, after_url = _find_url(data, at, end, classes)
        for start, stop, kept in ((at, url, _EVERYTHING), (url, after_url, _KEPT_IN_URLS)):
            count = _classify(data, start, stop, classes, kept, chunk, count)
        at = after_url
    store(chunk.offsets, count, end)
    for step in range(WIDTH):
        store(chunk.classes, count + step, SPACE)
    return end, count


@helper
def _chunk_end(data: Any, start: int, end: int, classes: Any) -> int:
    if end - start <= CHUNK_BYTES:
        return end
    limit = start + CHUNK_BYTES
    while FIRST_FOLLOWER <= load(data, limit) <= LAST_FOLLOWER:
        limit -= 1
    at = limit
    while at > start:
        found, before = class_before(data, start, at, classes)
        if found & SPACE:
            return at
        at = before
    return limit


@helper
def _find_url(data: Any, at: int, end: int, classes: Any) -> tuple[int, int]:
    """From the next `://` to whitespace, without the marks at its end."""
    colon = find_between(data, at, end, _COLON, _COLON)
    while colon + 2 < end and not load(data, colon + 1) == load(data, colon + 2) == _SLASH:
        colon = find_between(data, colon + 1, end, _COLON, _COLON)
    if colon + 2 >= end:
        return end, end
    stop = skip_to_space(data, colon, end, classes)
    while True:
        found, before = class_before(data, colon, stop, classes)
        if not found & MARK:
            return colon, stop
        stop = before


@helper
def _classify(data: Any, start: int, stop: int, classes: Any, kept: int, chunk: Any, count: int) -> int:
    """Add characters to the first `count`, with only the `kept` bits of their classes. Returns the new count."""
    for at in range(start, stop, BLOCK):
        size = min(stop - at, BLOCK)
        if block_between(data, at, stop, FIRST_FOLLOWER, _LAST_BYTE) == 0:
            for step in range(size):
                store(chunk.classes, count + step, load(classes, load(data, at + step)) & kept)
            for step in range(size):
                store(chunk.offsets, count + step, at + step)
            count += size
            continue
        leads = ~block_between(data, at, stop, FIRST_FOLLOWER, LAST_FOLLOWER) & low_bits(size)
        while leads != 0:
            lead = at + trailing_zeros(leads)
            store(chunk.classes, count, class_at(data, lead, stop, classes)[0] & kept)
            store(chunk.offsets, count, lead)
            count += 1
            leads &= leads - 1
    return count
