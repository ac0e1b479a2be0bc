"""The rows of a partition: lines of `{"text":...,"meta":...}`, in which a text has one spelling."""

from functools import partial

import numpy as np

from corpus_ops.errors import DamagedError
from corpus_ops.formats.cutting import line_bounds
from corpus_ops.formats.documents import Documents
from corpus_ops.formats.frames import compress_frame, decompress_frame, iter_rows
from corpus_ops.formats.json_rows import split_rows
from corpus_ops.formats.json_strings import FAILED, SLACK, Bytes, Numbers, escape, written_escaped
from corpus_ops.formats.json_values import ANY_DEPTH
from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, memcpy

__all__ = ["compress_frame", "decode_rows", "decompress_frame", "encode_rows", "iter_rows"]

_BEFORE, _BETWEEN, _AFTER = (np.frombuffer(part, np.uint8) for part in (b'{"text":"', b'","meta":', b"}\n"))
_FRAMING = len(_BEFORE) + len(_BETWEEN) + len(_AFTER)


def encode_rows(documents: Documents) -> Bytes:
    text = documents.text
    meta = documents.meta
    write = partial(_encode_rows, text.data, text.offsets, meta.data, meta.offsets)
    return written_escaped(text.nbytes, meta.nbytes + _FRAMING * len(text), write)


def decode_rows(data: bytes | bytearray | memoryview | Bytes) -> Documents:
    """The inverse of `encode_rows`."""
    content = np.require(np.frombuffer(data, np.uint8), requirements="W")
    split = split_rows(content, *line_bounds(content), "text", ANY_DEPTH)
    if split.states.any():
        raise DamagedError("a partition holds a line that is not a row")
    return Documents(split.text, split.meta)


@kernel
def _encode_rows(text: Bytes, text_offsets: Numbers, meta: Bytes, meta_offsets: Numbers, rows: Bytes) -> int:
    """Returns the count of bytes written, or FAILED if `rows` is too small."""
    to = 0
    for row in range(len(text_offsets) - 1):
        meta_size = load(meta_offsets, row + 1) - load(meta_offsets, row)
        room = len(rows) - SLACK - _FRAMING - meta_size
        memcpy(rows, to, _BEFORE, 0, len(_BEFORE))
        to = escape(text, load(text_offsets, row), load(text_offsets, row + 1), rows, to + len(_BEFORE), room)
        if to == FAILED:
            break
        memcpy(rows, to, _BETWEEN, 0, len(_BETWEEN))
        to += len(_BETWEEN)
        memcpy(rows, to, meta, load(meta_offsets, row), meta_size)
        to += meta_size
        memcpy(rows, to, _AFTER, 0, len(_AFTER))
        to += len(_AFTER)
    return to
