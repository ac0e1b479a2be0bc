"""A text file's content as UTF-8, and the refusal of files that are plainly something else."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from corpus_ops.errors import InputError
from corpus_ops.formats.decompression import MAGIC

HEAD_BYTES = 4096
_OTHER_CONTENT = {
    MAGIC["gzip"]: "gzip data: end its name in .gz",
    MAGIC["zstd"]: "zstd data: end its name in .zst",
    MAGIC["xz"]: "xz data: end its name in .xz",
    **{b"BZh%d1AY&SY" % level: "bzip2 data: end its name in .bz2" for level in range(1, 10)},
    b"PK\3\4": "a zip archive or a spreadsheet: end an archive's name in .zip, and export a spreadsheet as CSV",
    b"PAR1\x15": 'Parquet: set `format = "parquet"`',
    b"ARROW1\0\0": 'Arrow: set `format = "arrow"`',
    b"7z\xbc\xaf\x27\x1c": "a 7z archive: unpack it first",
    b"Rar!\x1a\x07": "a RAR archive: unpack it first",
    b"version https://git-lfs.github.com/spec/": "a Git LFS pointer, not the data: run `git lfs pull`",
}
_OTHER_STARTS = tuple(_OTHER_CONTENT)
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html|head|body|\?xml)", re.IGNORECASE)


def as_utf8(chunks: Iterator[bytes], encoding: str, allow_markup: bool) -> tuple[bytes, Iterator[bytes]]:
    """The start of the content, and all of it, without a byte-order mark. UTF-8 is left for readers to check."""
    head = _take_head(chunks)
    refuse_other_content(head)
    codec = codecs.lookup(encoding).name
    _check_encoding(head, codec)
    if codec not in ("utf-8", "utf-8-sig"):
        chunks = _transcoded(chain([head], chunks), encoding)
        head = _take_head(chunks)
    head = head.removeprefix(codecs.BOM_UTF8).removeprefix(codecs.BOM_UTF8)  # saving it again may add a second
    if not allow_markup and _WEB_PAGE.match(head):
        raise InputError(f"it holds an HTML or XML page, such as a server sends for an error: {head[:200]!r}")
    return head[:HEAD_BYTES], chain([head], chunks)


def refuse_other_content(head: bytes) -> None:
    if head.startswith(_OTHER_STARTS):
        raise InputError("it holds " + next(what for start, what in _OTHER_CONTENT.items() if head.startswith(start)))
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise InputError("it holds a tar archive: end its name in .tar, before any suffix of compression")


def _take_head(chunks: Iterator[bytes]) -> bytes:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= HEAD_BYTES:
            break
    return head


def _check_encoding(head: bytes, codec: str) -> None:
    evident = None
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        evident = "utf-32"
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        evident = "utf-16"
    elif head.startswith(codecs.BOM_UTF8):
        evident = "utf-8"
    elif b"\0" in head[:64] and not codec.startswith(("utf-16", "utf-32")):
        even = head[0:64:2].count(0)
        odd = head[1:64:2].count(0)
        if min(even, odd) == 0 and even + odd > max(1, len(head[:64]) // 4):
            evident = "utf-16-be" if even else "utf-16-le"
    if evident and not codec.startswith(evident):
        raise InputError(f'it is {evident.upper()} text, not {codec}: set `encoding = "{evident}"`')


def _transcoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding):
            yield text.encode()
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}): check `encoding`") from None
