"""CSV and TSV with a header, through pyarrow. Every cell is a string."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from corpus_ops.errors import InputError
from corpus_ops.formats.csv_records import STRAY_QUOTE, cut_records
from corpus_ops.formats.cutting import Rows
from corpus_ops.formats.documents import Batch
from corpus_ops.formats.fields import missing_field
from corpus_ops.formats.json_strings import Numbers
from corpus_ops.formats.screening import BROKEN, GOOD, gather, make_batch, mark_invalid_utf8, utf8_fault
from corpus_ops.formats.tables import rows_per_batch, split_table
from corpus_ops.texts import Texts, offsets_of

_USUAL_SEPARATORS = {",": ",", ";": ";", "\t": "\\t", "|": "|"}


class _Header(NamedTuple):
    raw: bytes
    names: list[str]
    text_column: int
    separator: str


def read_csv(chunks: Iterator[bytes], separator: str, text_field: str, memory: int) -> Iterator[Callable[[], Batch]]:
    if not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"`separator` must be an ASCII character other than a quote or a line end, not {separator!r}")
    header = None
    for rows, cells in cut_records(chunks, ord(separator), memory):
        if header is None:
            header = _read_header(rows.raw(0), separator, text_field)
            rows, cells = rows.select(slice(1, None)), cells[1:]
        step = rows_per_batch(header.names)
        for start in range(0, len(cells), step):
            yield partial(_parse, rows.select(slice(start, start + step)), cells[start : start + step], header)


def _read_header(raw: bytes, separator: str, text_field: str) -> _Header:
    if fault := utf8_fault(raw):
        raise InputError(f"its header has {fault}")
    try:
        names = next(csv.reader([raw.decode()], delimiter=separator))
    except csv.Error as error:
        raise InputError(f"its first row is no header ({error}): check `format`") from None
    exact = [column for column, name in enumerate(names) if name == text_field]
    alike = [column for column, name in enumerate(names) if name.rstrip().casefold() == text_field.casefold()]
    if exact or len(alike) == 1:
        return _Header(raw, names, (exact or alike)[-1], separator)
    if f" {text_field}" in names:
        raise InputError(f"its header has {f' {text_field}'!r}: save it without a space after each separator")
    others = [other for other in _USUAL_SEPARATORS if other != separator and other.encode() in raw]
    if others and len(names) == 1:
        advice = f'or, as the header holds {others[0]!r}, set `separator = "{_USUAL_SEPARATORS[others[0]]}"`'
    else:
        advice = "and `separator`, and that the first row is the header"
    raise InputError(f"its header has {missing_field(text_field, names)} {advice}")


def _parse(rows: Rows, cells: Numbers, header: _Header) -> Batch:
    if len(header.names) > 1:  # files that were joined with `cat` repeat their header
        alike = np.flatnonzero(rows.ends - rows.starts == len(header.raw)).tolist()
        if repeats := [row for row in alike if rows.raw(row) == header.raw]:
            others = np.delete(np.arange(len(cells)), repeats)
            rows, cells = rows.select(others), cells[others]
    # Much TSV knows no quoting, so there a line with a stray quote is read as it stands.
    literal = np.flatnonzero(cells == STRAY_QUOTE).tolist() if header.separator == "\t" else []
    cells[literal] = [rows.raw(row).count(b"\t") + 1 for row in literal]
    states = np.where(cells == len(header.names), GOOD, BROKEN).astype(np.uint8)
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, states)
    good = states == GOOD
    records = gather(rows.data, rows.starts, np.where(good, rows.ends + 1, rows.starts))
    content = _with_quotes(records, [row for row in literal if good[row]])
    text, meta = (_spread(part, good) for part in _parse_records(content, header))

    def explain(row: int) -> tuple[str, bytes]:
        raw = rows.raw(row)
        if cells[row] == STRAY_QUOTE:
            return 'a quoted cell does not end at its closing quote: inside it, write a quote as ""', raw
        ragged = f"{cells[row]} cells where the header has {len(header.names)}: check `separator` and the quotes"
        return utf8_fault(raw) or ragged, raw

    return make_batch(text, meta, rows.lines, states, explain)


def _with_quotes(records: Texts, literal: list[int]) -> pa.Buffer:
    """All records, with the cells of those in `literal` quoted."""
    parts, done = [], 0
    for row in literal:
        quoted = records[row][:-1].replace(b'"', b'""').replace(b"\t", b'"\t"')
        parts += [records.data[done : records.offsets[row]].tobytes(), b'"%s"\n' % quoted]
        done = records.offsets[row + 1]
    return pa.py_buffer(b"".join([*parts, records.data[done:].data]) if parts else records.data)


def _parse_records(content: pa.Buffer, header: _Header) -> tuple[Texts, Texts]:
    if not content.size:
        return Texts.of([]), Texts.of([])
    numbers = [str(column) for column in range(len(header.names))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=content.size + 1, column_names=numbers),
        pyarrow.csv.ParseOptions(delimiter=header.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(numbers, pa.large_string())),
    )
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    return split_table(header.names, columns, (header.text_column,))[:2]


def _spread(texts: Texts, good: np.ndarray) -> Texts:
    """An entry for every row, from those of the good ones."""
    sizes = np.zeros(len(good), np.int64)
    sizes[good] = texts.sizes
    return Texts(texts.data, offsets_of(sizes) + texts.offsets[0])
