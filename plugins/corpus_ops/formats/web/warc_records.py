"""The records of a WARC file, all of them or an error.

fastwarc stops quietly where a file is cut. So a record of our own is put after the content: the file is whole if that
record is found, and found where it was put.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastwarc.warc import ArchiveIterator, WarcRecord

from corpus_ops.errors import InputError
from corpus_ops.formats.decoding import refuse_other_content
from corpus_ops.formats.input_file import ChunkFile

T = TypeVar("T")

LONGEST_HEADERS = 1 << 20
_START = b"WARC/"
_END_RECORD = b"WARC/1.1\r\nWARC-Type: metadata\r\nContent-Length: 0\r\n\r\n\r\n\r\n"
_RECORD_ENDS = (b"\r\n\r\n", b"\n\n")
_HEAD_BYTES = 512


class _Content:
    """Keeps what goes wrong beneath the library, which would pass it on as an error of its own."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.file = ChunkFile(self._with_end_record(chunks))
        self.size: int | None = None  # once all is read
        self.tail = b""
        self.fault: Exception | None = None

    def _with_end_record(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        try:
            for chunk in chunks:
                size += len(chunk)
                self.tail = (self.tail + chunk[-4:])[-4:]
                yield chunk
        except Exception as error:
            self.fault = error
            return
        self.size = size
        yield _END_RECORD


def map_records(chunks: Iterator[bytes], take: Callable[[int, WarcRecord], T]) -> Iterator[T]:
    """What `take` makes of each record and its number, from 1. A result is given once its record has proved whole."""
    content = _Content(chunks)
    head = content.file.peek(_HEAD_BYTES)[: content.size]
    if not content.fault and not head.lstrip().startswith(_START):
        _refuse(head)
    stream: Any = content.file
    records = iter(ArchiveIterator(stream, parse_http=False, stream_detect=False, max_header_len=LONGEST_HEADERS))
    number = 0
    taken: list[T] = []
    cause = ""
    try:
        for record in records:
            if record.stream_pos == content.size and content.tail.endswith(_RECORD_ENDS):
                yield from taken
                return
            yield from taken
            number += 1
            taken = [take(number, record)]
    except OSError as error:
        cause = str(error)
    if content.fault:
        raise content.fault
    if cause and content.size is None:
        raise InputError(f"it is damaged in or after record {number:,} ({cause})")
    place = f"in or after record {number:,}" if number else "before its first record ends"
    raise InputError(f"it is truncated or damaged {place}")


def _refuse(head: bytes) -> None:
    if _START.startswith(head):
        raise InputError("it is truncated before its first record ends")
    refuse_other_content(head)
    if head.startswith(b"filedesc://"):
        raise InputError("it holds the older ARC format: convert it, as with `warcio recompress`")
    raise InputError(f"it is no WARC file: it starts with {head[:60]!r}")
