"""CSV and TSV, through pyarrow. Every cell is a string."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from corpus_ops.formats.csv_header import Header, given_header, read_header, stated_separator
from corpus_ops.formats.csv_kernel import BACKSLASHED, DOUBLE, DOUBLE_OR_UNQUOTED, STRAY_QUOTE, UNQUOTED
from corpus_ops.formats.csv_quotes import Quotes, SwallowedRows
from corpus_ops.formats.csv_records import Dialect, Records, cut_records
from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.screening import BROKEN, GOOD, gather, make_batch, mark_invalid_utf8, utf8_fault
from corpus_ops.formats.tables import rows_per_batch, split_table
from corpus_ops.texts import Texts, offsets_of

_QUOTINGS = {"double": DOUBLE, "backslash": BACKSLASHED, "none": UNQUOTED}


def read_csv(head: bytes, chunks: Iterator[bytes], source: InputFile, usual_separator: str) -> Iterator[Parser]:
    settings = source.settings
    stated = stated_separator(head)
    separator = stated or settings.separator or usual_separator
    usual_quoting = DOUBLE_OR_UNQUOTED if separator == "\t" else DOUBLE
    dialect = Dialect(separator, _QUOTINGS[settings.quoting] if settings.quoting else usual_quoting)
    header = given_header(settings.columns, separator, settings.text_field) if settings.columns else None
    columns = len(settings.columns or ())
    swallowed = None
    for records in cut_records(chunks, dialect, source.memory, columns, first_line=2 if stated else 1):
        if header is None:
            header = read_header(records.rows, dialect, settings.text_field)
            records = records.select(slice(1, None))
        if dialect.quoting == DOUBLE_OR_UNQUOTED and not header.raw.startswith(b'"'):
            swallowed = swallowed or SwallowedRows(len(header.names))
            swallowed.check(records.rows, records.breaks, strays=np.flatnonzero(records.cells == STRAY_QUOTE))
        step = rows_per_batch(header.names)
        for start in range(0, len(records.cells), step):
            yield partial(_parse, records.select(slice(start, start + step)), header, dialect)


def _parse(records: Records, header: Header, dialect: Dialect) -> Batch:
    records = _without_headers(records, header)
    rows = records.rows
    quotes = Quotes(dialect.separator)
    literal = _literal_rows(records, len(header.names), quotes) if dialect.quoting == DOUBLE_OR_UNQUOTED else []
    states = np.where(records.cells == len(header.names), GOOD, BROKEN).astype(np.uint8)
    states[literal] = GOOD
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, states)
    good = states == GOOD
    content = gather(rows.data, rows.starts, np.where(good, rows.ends + 1, rows.starts))
    if dialect.quoting == BACKSLASHED:
        buffer = pa.py_buffer(quotes.with_doubled_quotes(content.data.tobytes()))
    else:
        buffer = _with_quotes(content, [row for row in literal if good[row]])
    text, meta = (_spread(part, good) for part in _parse_records(buffer, header, dialect))

    def explain(row: int) -> tuple[str, bytes]:
        raw = rows.raw(row)
        return utf8_fault(raw) or _fault(raw, records.cells[row], header, dialect), raw

    return make_batch(text, meta, rows.lines, states, explain)


def _without_headers(records: Records, header: Header) -> Records:
    """Files that were joined with `cat` repeat their header."""
    rows = records.rows
    alike = np.flatnonzero(rows.ends - rows.starts == len(header.raw)).tolist() if len(header.names) > 1 else []
    repeats = [row for row in alike if rows.raw(row) == header.raw]
    return records.select(np.delete(np.arange(len(records.cells)), repeats)) if repeats else records


def _literal_rows(records: Records, columns: int, quotes: Quotes) -> list[int]:
    """The lines of a TSV file that have the right cells only if their quotes are part of the text."""
    unfit = np.flatnonzero((records.cells != columns) & (records.breaks == 0)).tolist()
    lines = ((row, records.rows.raw(row)) for row in unfit)
    return [row for row, raw in lines if raw.count(b"\t") + 1 == columns and not quotes.seems_backslashed(raw)]


def _fault(raw: bytes, cells: int, header: Header, dialect: Dialect) -> str:
    if dialect.quoting not in (BACKSLASHED, UNQUOTED) and Quotes(dialect.separator).seems_backslashed(raw):
        return 'a backslash escapes a quote inside a cell, as Spark writes it: set `quoting = "backslash"`'
    if cells == STRAY_QUOTE and dialect.quoting != DOUBLE_OR_UNQUOTED:
        inner_quote = '\\"' if dialect.quoting == BACKSLASHED else '""'
        return (
            f"a quoted cell does not end at its closing quote: inside it, write a quote as {inner_quote},"
            ' or set `quoting = "none"` if the file quotes no cells'
        )
    count = raw.count(b"\t") + 1 if cells == STRAY_QUOTE else cells
    if not header.is_in_file:
        return f"{count} cells where `columns` names {len(header.names)}: check `columns` and `separator`"
    return f"{count} cells where the header has {len(header.names)}: quote each cell that holds a separator or line end"


def _with_quotes(records: Texts, literal: list[int]) -> pa.Buffer:
    """All records, with the cells of those in `literal` quoted."""
    parts = []
    done = 0
    for row in literal:
        quoted = records[row][:-1].replace(b'"', b'""').replace(b"\t", b'"\t"')
        parts += [records.data[done : records.offsets[row]].tobytes(), b'"%s"\n' % quoted]
        done = records.offsets[row + 1]
    return pa.py_buffer(b"".join([*parts, records.data[done:].data]) if parts else records.data)


def _parse_records(content: pa.Buffer, header: Header, dialect: Dialect) -> tuple[Texts, Texts]:
    if not content.size:
        return Texts.of([]), Texts.of([])
    numbers = [str(column) for column in range(len(header.names))]
    quote = False if dialect.quoting == UNQUOTED else '"'
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=content.size + 1, column_names=numbers),
        pyarrow.csv.ParseOptions(delimiter=dialect.separator, quote_char=quote, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(numbers, pa.large_string())),
    )
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    return split_table(header.names, columns, (header.text_column,))[:2]


def _spread(texts: Texts, good: np.ndarray) -> Texts:
    """An entry for every row, from those of the good ones."""
    sizes = np.zeros(len(good), np.int64)
    sizes[good] = texts.sizes
    return Texts(texts.data, offsets_of(sizes) + texts.offsets[0])
