"""Takes a share of a file's documents from all over it, since files are often sorted by language, site or time."""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, cast

import numpy as np

from corpus_ops.formats.decoding import HEAD_BYTES, as_utf8
from corpus_ops.formats.decompression import CHUNK_BYTES
from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.documents import Batch, Documents
from corpus_ops.formats.heads import read_head
from corpus_ops.formats.input_file import ChunkFile, InputFile
from corpus_ops.formats.reader import extracted, read_input, read_unextracted
from corpus_ops.formats.sampling import Sample

_SMALL_LOCAL_BYTES = 64 << 20
_SMALL_REMOTE_BYTES = 256 << 10
_SMALL_STREAM_BYTES = 1 << 20  # of a remote file that cannot be entered in the middle
_WINDOW_BYTES = 56 << 10  # with the end of its last line, it fits the smallest request
_MOST_WINDOWS = 256
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, and fall in with no period of the rows


def read_share(source: InputFile, size: int, share: float, *, is_local: bool) -> Iterator[Documents]:
    """About `share` of the documents in a file of `size` bytes. Of a large remote file, little more is read."""
    kind = _kind_if_seekable(source)
    phase = phase_of(source.name, size)
    if share >= 1 or _is_worth_reading_through(size, is_local=is_local, is_seekable=kind is not None):
        batches = thinned((parse() for parse in read_unextracted(source)), share, phase)
        return filter(None, (extracted(batch, source.settings.extractor).documents for batch in batches))
    if kind == "parquet":
        source = replace(source, sample=Sample(size, share, may_list_members=False, phase=phase))
    elif kind:
        source = replace(source, file=cast(IO[bytes], ChunkFile(_lines_in_windows(source, size, share, phase))))
    else:
        return read_head(source.file, size, source.name, source.settings, source.memory, share)
    return filter(None, (parse().documents for parse in read_input(source)))


def phase_of(name: str, size: int) -> float:
    """A number from 0 up to 1, so that files which are ordered alike are not all read at the same places."""
    return zlib.crc32(f"{size} {name}".encode(errors="backslashreplace")) / 2**32


def thinned(batches: Iterable[Batch], share: float, phase: float) -> Iterator[Batch]:
    """Keeps `share` of the documents, by their number in the file."""
    seen = 0
    for batch in batches:
        documents = batch.documents
        numbers = np.arange(seen, seen + len(documents))
        seen += len(documents)
        kept = np.flatnonzero((phase + numbers * _GOLDEN_STEP) % 1 < share)
        if len(kept) == len(documents):
            yield batch
        elif len(kept):
            documents = Documents(documents.text.take(kept), documents.meta.take(kept))
            yield replace(batch, documents=documents, lines=batch.lines[kept])


def _is_worth_reading_through(size: int, *, is_local: bool, is_seekable: bool) -> bool:
    if is_seekable:
        return size <= (_SMALL_LOCAL_BYTES if is_local else _SMALL_REMOTE_BYTES)
    return is_local or size <= _SMALL_STREAM_BYTES


def _kind_if_seekable(source: InputFile) -> str | None:
    """The format, if its rows can be found without reading all before them."""
    by_name = format_of(source.name)
    if source.compression or by_name in ARCHIVES:
        return None
    settings = source.settings
    kind = settings.format or by_name
    has_plain_lines = kind in ("jsonl", "lines") and settings.encoding == "utf-8" and not settings.rows_field
    return kind if has_plain_lines or kind == "parquet" else None


def _lines_in_windows(source: InputFile, size: int, share: float, phase: float) -> Iterator[bytes]:
    """The lines that start in evenly spaced windows, so that a long line is as likely as a short one."""
    file = source.file
    # Only a file's start tells if it holds something other than its name says.
    as_utf8(iter([file.read(HEAD_BYTES)]), source.settings.encoding, allow_markup=True)
    count = min(_MOST_WINDOWS, math.ceil(size * share / _WINDOW_BYTES))
    for window in range(count):
        place = window + phase * (1 - share)
        start = int(size * place / count)
        stop = int(size * (place + share) / count)
        file.seek(max(0, start - 1))
        if start:
            file.readline(stop - start + 1)
        last = b"\n"
        while (left := stop - file.tell()) > 0 and (last := file.read(min(left, CHUNK_BYTES))):
            yield last
        while not last.endswith(b"\n") and (last := file.readline(CHUNK_BYTES)):
            yield last
