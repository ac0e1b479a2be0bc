"""The body of an HTTP response as its server meant it.

Crawlers undo chunking or compression and leave the header, or drop the header and leave the body. So the headers are
not asked: a layer is removed if the body has it. A body that its crawler cut off gives what it holds.
"""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import brotli
import zstandard

from corpus_ops.formats.decompression import MAGIC

_MOST_LAYERS = 3
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\r\n]*)?\r?\n")
_CHUNK_END = re.compile(rb"\r?\n|\r?\Z")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)*\s*<[!?a-zA-Z]")
_BINARY = re.compile(rb"%PDF-|[^\0-\x08]{0,512}[\0-\x08]")
_ERRORS = (zlib.error, brotli.error, zstandard.ZstdError)

# Takes the data and the most bytes to give. Returns them, and whether the stream ended as it should.
_Unpacker = Callable[[bytes, int], tuple[bytes, bool]]


def plain_body(body: bytes, most: int) -> bytes:
    """Unpacking stops soon after `most` bytes."""
    body = _unchunked(body)
    for _ in range(_MOST_LAYERS):
        if is_markup(body) or len(body) > most or (inner := _unpacked(body, most + 1)) is None:
            break
        body = inner
    return body


def is_markup(body: bytes) -> bool:
    return bool(_MARKUP.match(body))


def is_binary(body: bytes) -> bool:
    """Servers call many an image and PDF file HTML."""
    return not is_markup(body) and bool(_BINARY.match(body))


def _unchunked(body: bytes) -> bytes:
    content = bytearray()
    at = 0
    while header := _CHUNK_SIZE.match(body, at):
        size = int(header[1], 16)
        if size == 0:
            return bytes(content) if content or not body[header.end() :].strip() else body
        stop = min(header.end() + size, len(body))
        if not (end := _CHUNK_END.match(body, stop)):
            return body
        content += body[header.end() : stop]
        at = end.end()
    was_cut_off = content and b"\n" not in body[at:]
    return bytes(content) if was_cut_off else body


def _unpacked(body: bytes, most: int) -> bytes | None:
    unpackers: list[_Unpacker] = [partial(_inflate, zlib.MAX_WBITS), partial(_inflate, -zlib.MAX_WBITS), _unbrotli]
    has_magic = body.startswith((MAGIC["gzip"], MAGIC["zstd"]))
    if has_magic:
        unpackers = [_gunzip if body.startswith(MAGIC["gzip"]) else _unzstd]
    for unpack in unpackers:
        with suppress(*_ERRORS):
            content, is_whole = unpack(body, most)
            if has_magic or is_whole or is_markup(content) or len(content) >= most:
                return content
    return None


def _inflate(window_bits: int, data: bytes, most: int) -> tuple[bytes, bool]:
    stream = zlib.decompressobj(window_bits)
    return stream.decompress(data, most), stream.eof and not stream.unused_data.strip()


def _gunzip(data: bytes, most: int) -> tuple[bytes, bool]:
    """Of every member. What follows the last one is ignored, as browsers do."""
    content = bytearray()
    file = io.BytesIO(data)
    while len(content) < most and data.startswith(MAGIC["gzip"], file.tell()):
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        while len(content) < most and not member.eof and (part := file.read(io.DEFAULT_BUFFER_SIZE)):
            content += member.decompress(part, most - len(content))
        file.seek(-len(member.unused_data), io.SEEK_CUR)
    return bytes(content), True


def _unbrotli(data: bytes, most: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(data, output_buffer_limit=most), stream.is_finished()


def _unzstd(data: bytes, most: int) -> tuple[bytes, bool]:
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(most), True
