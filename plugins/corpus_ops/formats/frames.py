"""A partition is a run of frames, each compressed on its own. Reading one needs neither NumPy nor Numba."""

import bz2
import gzip
import json
import lzma
import threading
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec
import ujson
import zstandard
from isal import igzip

from corpus_ops.errors import DamagedError
from corpus_ops.formats.decompression import CORRUPTION_ERRORS

_LONGEST_INT = 4300  # digits; Python refuses to convert more


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_contexts = _Contexts()
_parse = msgspec.json.Decoder().decode
_parse_long_integers = json.JSONDecoder(
    parse_int=lambda text: (int if len(text) <= _LONGEST_INT else Decimal)(text)
).decode


def compress_frame(data: Any, compression: str | None) -> bytes:
    """`data` is any buffer of bytes. The same data gives the same frame."""
    view = memoryview(data)
    if compression == "zstd":
        return _contexts.compressor.compress(view)
    if compression == "gzip":
        # Not isal, whose output differs with the processor.
        return gzip.compress(view, 4, mtime=0)
    if compression == "bzip2":
        return bz2.compress(view)
    return lzma.compress(view, preset=3) if compression == "xz" else view.tobytes()


def decompress_frame(data: Any, compression: str | None) -> bytes:
    """The inverse of `compress_frame`, for exactly one frame."""
    view = memoryview(data)
    try:
        if compression == "zstd":
            return _contexts.decompressor.decompress(view, allow_extra_data=False)
        if compression == "gzip":
            return igzip.decompress(view)
        if compression == "bzip2":
            return bz2.decompress(view)
        return lzma.decompress(view) if compression == "xz" else bytes(data)
    except CORRUPTION_ERRORS as error:
        raise DamagedError(f"a {compression} frame is damaged ({error})") from None


def iter_rows(data: Any) -> Iterator[dict[str, Any]]:
    """`{"text": ..., "meta": ...}` for each row of a decompressed frame."""
    for line in bytes(data).split(b"\n"):
        if line:
            try:
                row = _parse(line)
            except msgspec.DecodeError:  # metadata is kept as written, with its NaN, 1e400 and lone surrogates
                row = _parse_leniently(line)
            yield row


def _parse_leniently(line: bytes) -> Any:
    try:
        return ujson.loads(line)
    except ValueError:  # an integer of more digits than Python converts
        return _parse_long_integers(line.decode())
