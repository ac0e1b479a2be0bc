"""JSON Lines, JSON arrays, indented JSON objects, and rows inside an object."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from corpus_ops.formats.cutting import Rows, cut_json_values, cut_lines
from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.json_faults import json_fault, parse_leniently
from corpus_ops.formats.json_rows import SplitRows, split_rows
from corpus_ops.formats.json_values import CLOSE_ARRAY, OPEN_ARRAY
from corpus_ops.formats.json_wrappers import cut_wrapped_rows, find_rows_field
from corpus_ops.formats.row_limits import MAX_DEPTH, RowLimit
from corpus_ops.formats.screening import BROKEN, BY_COLUMNS, REPAIRED, make_batch, mark_invalid_utf8
from corpus_ops.texts import Texts

_validate = msgspec.json.Decoder(msgspec.Raw).decode
_parse_columns = msgspec.json.Decoder(dict[str, list[msgspec.Raw]]).decode
_ARRAY = re.compile(rb"\s*\[")
_INDENTED_OBJECT = re.compile(rb'\s*\{[ \t\r]*\n\s*"')
_BREAK_AFTER_COMMA = re.compile(rb",[\r\n]\s*")
_LINE_BREAK = re.compile(rb"[\r\n]\s*")
_UNWRAP_IT = 'if it holds many rows, set `rows_field` to their array, or `format = "json"` if it is that array'


def read_json(head: bytes, chunks: Iterator[bytes], source: InputFile, lines_only: bool) -> Iterator[Parser]:
    text_field = source.settings.text_field
    rows_field = source.settings.rows_field
    is_array = bool(_ARRAY.match(head))
    may_be_one_table = not lines_only and not is_array and rows_field is None
    if may_be_one_table:
        rows_field, chunks = find_rows_field(chunks, text_field)
    limit = RowLimit(source.memory)
    parse = partial(_parse, text_field=text_field)
    if rows_field:
        runs = cut_wrapped_rows(chunks, rows_field, limit, guessed_for=text_field if may_be_one_table else None)
    elif is_array and not lines_only:
        runs = cut_json_values(chunks, limit, in_array=True)
    elif _INDENTED_OBJECT.match(head) and not lines_only:
        runs = cut_json_values(chunks, limit._replace(advice=_UNWRAP_IT), in_array=False)
        parse = partial(parse, may_be_one_table=may_be_one_table)
    else:
        runs = cut_lines(chunks, limit._replace(advice=_UNWRAP_IT))
        parse = partial(parse, may_be_one_table=may_be_one_table, is_jsonl=lines_only)
    for rows in runs:
        yield partial(parse, rows)


def _parse(rows: Rows, text_field: str, is_jsonl: bool = False, may_be_one_table: bool = False) -> Batch:
    split = split_rows(rows.data, rows.starts, rows.ends, text_field, MAX_DEPTH)
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, split.states)
    _mark_invalid_json(split)
    if may_be_one_table and rows.lines[-1] == 1 and split.states[0] <= REPAIRED and _is_by_columns(rows):
        split.states[0] = BY_COLUMNS

    def explain(row: int) -> tuple[str, bytes]:
        raw = rows.raw(row)
        return json_fault(raw, split.states[row], text_field, is_jsonl), raw

    return make_batch(split.text, _on_one_line(split.meta), rows.lines, split.states, explain)


def _is_by_columns(rows: Rows) -> bool:
    """A file's only object, made of arrays of one length, is a table, and its texts are no paragraphs."""
    try:
        columns = _parse_columns(rows.data[rows.starts[0] : rows.ends[0]].data)
    except msgspec.DecodeError:
        return False
    lengths = {len(column) for column in columns.values()}
    return len(columns) > 1 and len(lengths) == 1 and min(lengths) > 1


def _mark_invalid_json(split: SplitRows) -> None:
    residue = split.residue.data[: split.residue.offsets[-1]]
    residue[0] = OPEN_ARRAY
    residue[-1] = CLOSE_ARRAY
    if _accepts(_validate, residue.data):
        return
    offsets = split.residue.offsets.tolist()
    for row in np.flatnonzero(split.states <= REPAIRED).tolist():
        one = residue.data[offsets[row] : offsets[row + 1] - 1]
        if not _accepts(_validate, one) and not _accepts(parse_leniently, str(one, "utf-8")):
            split.states[row] = BROKEN


def _accepts(parse: Callable[[Any], Any], content: Any) -> bool:
    try:
        parse(content)
    except (msgspec.DecodeError, ValueError):
        return False
    return True


def _on_one_line(meta: Texts) -> Texts:
    """JSON has line breaks only between its tokens, so they can go."""
    content = meta.data[: meta.offsets[-1]].tobytes()
    if b"\n" not in content and b"\r" not in content:
        return meta
    offsets = meta.offsets.tolist()
    indented = (content[start:end] for start, end in pairwise(offsets))
    return Texts.of([_LINE_BREAK.sub(b"", _BREAK_AFTER_COMMA.sub(b", ", one)) for one in indented])
