"""Plain text: a document per file, or per line."""

import json
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.cutting import Rows, cut_lines
from corpus_ops.formats.documents import Batch
from corpus_ops.formats.row_limits import RowLimit
from corpus_ops.formats.screening import gather, make_batch, mark_invalid_utf8, utf8_fault
from corpus_ops.texts import Texts


def read_text(chunks: Iterator[bytes], name: str, memory: int) -> Iterator[Callable[[], Batch]]:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        RowLimit(memory).check(len(content), 'its text (one document, unless `format = "lines"`)')
    yield partial(_whole_file, content, name)


def read_lines(head: bytes, chunks: Iterator[bytes], name: str, memory: int) -> Iterator[Callable[[], Batch]]:
    if b"\n" not in head and b"\r" in head[:-1]:
        raise InputError("its lines end in a carriage return alone: save it with LF or CRLF line ends")
    for rows in cut_lines(chunks, memory):
        yield partial(_each_line, rows, name)


def _whole_file(content: bytearray, name: str) -> Batch:
    line_end = b"\r\n" if b"\n" in content else b"\r"
    data = np.frombuffer(content.replace(line_end, b"\n") if b"\r" in content else content, np.uint8)
    bounds = np.array([0, len(data)])
    rows = Rows(data, bounds[:1], bounds[1:], np.array([1]))
    return _screened(Texts(data, bounds), rows, name, lambda _: bytes(content))


def _each_line(rows: Rows, name: str) -> Batch:
    return _screened(gather(rows.data, rows.starts, rows.ends), rows, name, rows.raw)


def _screened(text: Texts, rows: Rows, name: str, raw_of: Callable[[int], bytes]) -> Batch:
    # A file name need not be UTF-8: its stray bytes come out as JSON escapes.
    one = b'{"file":%s}' % json.encoder.encode_basestring(name).encode(errors="backslashreplace")
    meta = Texts(
        np.frombuffer(bytearray(one) * len(text), np.uint8), np.arange(0, (len(text) + 1) * len(one), len(one))
    )
    states = np.zeros(len(text), np.uint8)
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, states)
    return make_batch(text, meta, rows.lines, states, lambda row: (utf8_fault(raw := raw_of(row)) or "", raw))
