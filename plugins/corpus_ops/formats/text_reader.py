"""Plain text: a document per file, between divider lines, or per line."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.formats.cutting import Rows, cut_lines, next_block
from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.row_limits import BATCH_ROWS, RowLimit
from corpus_ops.formats.screening import EMPTY, gather, make_batch, mark_invalid_texts, mark_invalid_utf8, utf8_fault
from corpus_ops.recipe.reading import divider_lines
from corpus_ops.texts import Texts

_DIVIDE_IT = 'if it holds many documents, set `divider` to the line between them, or `format = "lines"`'


def read_text(chunks: Iterator[bytes], source: InputFile) -> Iterator[Parser]:
    dividers = [line.encode() for line in divider_lines(source.settings)]
    # A divider is found by the line feed before it, so the first line is given one: it ends line 0.
    chunks = chain([b"\n"], chunks)
    limit = RowLimit(source.memory, advice=_DIVIDE_IT)
    rest = memoryview(b"")
    line = 0
    more = True
    while more:
        block, more = next_block(rest, chunks, limit, f"the document at line {line + 1}", until=b"")
        is_whole_file = not more and line == 0
        has_lone_returns = is_whole_file and block.find(b"\n", 1) < 0
        content = block.replace(b"\r", b"\n") if has_lone_returns else block
        dividing = _divider_spans(content, dividers, is_last=not more)
        first = list(islice(dividing, 1))
        if is_whole_file and not first and b"" not in dividers:
            del block[0]
            yield partial(_whole_file, block, source.name)
            return
        cuts = chain(first, dividing, [] if more else [(len(content), len(content))])
        start = 0
        while some_cuts := list(islice(cuts, BATCH_ROWS)):
            pieces, lines, line = _pieces(content, start, some_cuts, line)
            start = some_cuts[-1][1]
            if pieces:
                yield partial(_each_piece, pieces, lines, source.name)
        rest = memoryview(block)[start:]


def read_lines(head: bytes, chunks: Iterator[bytes], source: InputFile) -> Iterator[Parser]:
    if b"\n" not in head and b"\r" in head[:-1]:
        raise InputError("its lines end in a carriage return alone: save it with LF or CRLF line ends")
    dividers = [line.encode() for line in divider_lines(source.settings)]
    for rows in cut_lines(chunks, RowLimit(source.memory)):
        yield partial(_each_line, rows, dividers, source.name)


def _divider_spans(content: bytearray, dividers: list[bytes], is_last: bool) -> Iterator[tuple[int, int]]:
    """Each from the line feed before a divider to the one after it."""
    present = b"|".join(re.escape(line) for line in dividers if line in content)
    if not present and b"" not in dividers:
        return
    found = re.finditer(rb"\n[ \t]*+(?:%s)[ \t\r]*+(?=\n%s)" % (present, rb"|\Z" if is_last else b""), content)
    yield from (line.span() for line in found)


def _pieces(
    content: bytearray, start: int, cuts: list[tuple[int, int]], line: int
) -> tuple[list[bytes], list[int], int]:
    """What lies before each cut, without the blank lines around it; the lines where those start; and the last line."""
    pieces: list[bytes] = []
    lines: list[int] = []
    view = memoryview(content)
    for end, after in cuts:
        piece = bytes(view[start:end])
        if text_end := len(piece.rstrip(b" \t\r\n")):
            first = piece.rfind(b"\n", 0, len(piece) - len(piece.lstrip(b" \t\r\n"))) + 1
            last = piece.find(b"\n", text_end)
            pieces.append(piece[first : last if last > 0 else None].removesuffix(b"\r"))
            lines.append(line + piece.count(b"\n", 0, first))
        line += piece.count(b"\n") + 1
        start = after
    return pieces, lines, line


def _whole_file(content: bytearray, name: str) -> Batch:
    line_end = b"\r\n" if b"\n" in content else b"\r"
    data = np.frombuffer(content.replace(line_end, b"\n") if b"\r" in content else content, np.uint8)
    return _as_batch(Texts(data, np.array([0, len(data)])), [content], [1], name)


def _each_piece(pieces: list[bytes], lines: list[int], name: str) -> Batch:
    return _as_batch(Texts.of([piece.replace(b"\r\n", b"\n") for piece in pieces]), pieces, lines, name)


def _as_batch(text: Texts, saved: Sequence[bytes | bytearray], lines: list[int], name: str) -> Batch:
    states = np.zeros(len(text), np.uint8)
    mark_invalid_texts(text, states)
    return make_batch(text, file_meta(name, len(text)), np.array(lines), states, lambda row: _fault(bytes(saved[row])))


def _each_line(rows: Rows, dividers: list[bytes], name: str) -> Batch:
    text = gather(rows.data, rows.starts, rows.ends)
    states = np.zeros(len(text), np.uint8)
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, states)
    for divider in filter(None, dividers):
        alike = np.flatnonzero((text.sizes == len(divider)) & (rows.data[rows.starts] == divider[0]))
        states[[row for row in alike.tolist() if text[row] == divider]] = EMPTY
    return make_batch(text, file_meta(name, len(text)), rows.lines, states, lambda row: _fault(rows.raw(row)))


def file_meta(name: str, count: int) -> Texts:
    # A file name need not be UTF-8: its stray bytes come out as JSON escapes.
    one = b'{"file":%s}' % json.encoder.encode_basestring(name).encode(errors="backslashreplace")
    return Texts(np.frombuffer(bytearray(one) * count, np.uint8), np.arange(count + 1) * len(one))


def _fault(raw: bytes) -> tuple[str, bytes]:
    return utf8_fault(raw) or "", raw
