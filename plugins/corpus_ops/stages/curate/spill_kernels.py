"""Moves documents into and out of spill files.

Such a file is a sequence of records in key order. A record is three 64-bit words, then the text, then the metadata.
"""

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load64, memcpy, store64

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]
Words = NDArray[np.uint64]
KEY, ROW, SIZES, HEADER_BYTES = 0, 8, 16, 24


@kernel
def scatter(
    records: Bytes,
    starts: Offsets,
    keys: Words,
    documents: Offsets,
    first_row: int,
    text: Bytes,
    text_offsets: Offsets,
    meta: Bytes,
    meta_offsets: Offsets,
) -> None:
    for entry in range(len(documents)):
        document, at = documents[entry], starts[entry]
        text_size = text_offsets[document + 1] - text_offsets[document]
        meta_size = meta_offsets[document + 1] - meta_offsets[document]
        store64(records, at + KEY, keys[entry])
        store64(records, at + ROW, np.uint64(first_row + document))
        store64(records, at + SIZES, np.uint64(text_size << 32 | meta_size))
        memcpy(records, at + HEADER_BYTES, text, text_offsets[document], text_size)
        memcpy(records, at + HEADER_BYTES + text_size, meta, meta_offsets[document], meta_size)


@kernel
def gather(
    records: Bytes,
    keys: Words,
    rows: Offsets,
    places: Offsets,
    text: Bytes,
    text_offsets: Offsets,
    meta: Bytes,
    meta_offsets: Offsets,
) -> int:
    """Copy the records that have one of the sorted `keys`, and its row, to its place. Return how many there were."""
    at = 0
    found = 0
    wanted = 0
    while at < len(records):
        key = load64(records, at + KEY)
        row = np.int64(load64(records, at + ROW))
        sizes = np.int64(load64(records, at + SIZES))
        text_size, meta_size = sizes >> 32, sizes & 0xFFFFFFFF
        while wanted < len(keys) and keys[wanted] < key:
            wanted += 1
        match = wanted
        while match < len(keys) and keys[match] == key:
            place = places[match]
            fits = (
                text_offsets[place + 1] - text_offsets[place] == text_size
                and meta_offsets[place + 1] - meta_offsets[place] == meta_size
            )
            if rows[match] == row and fits:
                memcpy(text, text_offsets[place], records, at + HEADER_BYTES, text_size)
                memcpy(meta, meta_offsets[place], records, at + HEADER_BYTES + text_size, meta_size)
                found += 1
            match += 1
        at += int(HEADER_BYTES + text_size + meta_size)
    return found
