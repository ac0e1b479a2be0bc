"""Turns what a server sent into the file that was asked for, or says why it is not."""

import itertools
import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from corpus_ops.basics.compression import compression_of
from corpus_ops.errors import InputError
from corpus_ops.formats.decompression import MAGIC, decompressed
from corpus_ops.formats.detection import format_of
from corpus_ops.sources.transfer import Body, Interrupted

_HEAD_SIZE = 1024
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<")
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(!doctype\s+html|html|head|body)\b", re.I)


def is_encoded(body: Body, name: str) -> bool:
    """Whether the body claims a gzip layer. Object stores pass on any label: one that names no coding is ignored."""
    codings = set(re.findall(r"[\w-]+", body.content_encoding.lower())) - {compression_of(name)} - {"gzip"}
    if unknown := codings & {"br", "compress", "deflate", "zstd"}:
        raise InputError(f"the server sends Content-Encoding: {unknown.pop()}, which was not asked for")
    return "gzip" in body.content_encoding.lower()


def file_chunks(body: Body, name: str, format: str | None) -> Iterator[bytes]:
    """The bytes of the file that a whole body carries."""
    chunks = body.checked_chunks()
    if is_encoded(body, name):
        chunks = _decoded(chunks, name)
    if body.content_type is not None:
        chunks = refuse_web_page(chunks, body.content_type, name, format)
    return chunks


def _decoded(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Remove `Content-Encoding: gzip`. On a .gz file that label may mean a second layer, or just the file's own."""
    head, chunks = _peek(chunks, 1 << 16)
    if not head.startswith(MAGIC["gzip"]):
        return chunks
    if compression_of(name) == "gzip" and not next(_gunzip(iter([head])), b"").startswith(MAGIC["gzip"]):
        return chunks
    return _gunzip(chunks)


def refuse_web_page(chunks: Iterator[bytes], content_type: str, name: str, format: str | None) -> Iterator[bytes]:
    """Login and error pages often come with status 200. Only HTML and plain text can rightly look like one."""
    if format == "html" or (format_of(name) == "html" and format in (None, "text", "lines")):
        return chunks
    head, chunks = _peek(chunks, _HEAD_SIZE)
    labelled = "html" in content_type.lower() and _MARKUP.match(head)
    if format and format_of(name) is None:
        is_page = format not in ("text", "lines") and (labelled or _WEB_PAGE.match(head[:_HEAD_SIZE]))
    elif (format or format_of(name)) in ("text", "lines") and not compression_of(name):
        is_page = labelled
    else:
        is_page = labelled or _WEB_PAGE.match(head[:_HEAD_SIZE])
    if is_page:
        raise InputError("the server sent an HTML page instead of the file: a login, error or index page?")
    return chunks


def _peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    while len(head) < size and (chunk := next(chunks, None)) is not None:
        head += chunk
    return head, itertools.chain([head], chunks)


def _gunzip(chunks: Iterator[bytes]) -> Iterator[bytes]:
    file: Any = SimpleNamespace(read=lambda size: next(chunks, b""))
    try:
        yield from filter(None, decompressed(file, "gzip", memory=0))
    except InputError:
        raise Interrupted("the gzip encoding of the body is cut short or corrupt") from None
