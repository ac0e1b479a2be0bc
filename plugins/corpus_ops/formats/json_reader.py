"""JSON Lines, JSON arrays and indented JSON objects."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from corpus_ops.formats.cutting import Rows, cut_json_values, cut_lines
from corpus_ops.formats.documents import Batch
from corpus_ops.formats.fields import no_text_in
from corpus_ops.formats.json_rows import CLOSE_ARRAY, OPEN_ARRAY, SplitRows, split_rows
from corpus_ops.formats.row_limits import BLOCK_BYTES, MAX_DEPTH
from corpus_ops.formats.screening import (
    BROKEN,
    REPAIRED,
    TOO_DEEP,
    make_batch,
    mark_invalid_utf8,
    utf8_fault,
)
from corpus_ops.texts import Texts

_validate = msgspec.json.Decoder(msgspec.Raw).decode
# What Python writes and msgspec refuses: NaN, Infinity and lone surrogates. `float` takes any count of digits.
_parse_leniently = json.JSONDecoder(parse_int=float).decode
_parse_outer_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_ARRAY = re.compile(rb"\s*\[")
_INDENTED_OBJECT = re.compile(rb'\s*\{[ \t\r]*\n\s*"')
_BREAK_AFTER_COMMA = re.compile(rb",[\r\n]\s*")
_LINE_BREAK = re.compile(rb"[\r\n]\s*")


def read_json(
    head: bytes, chunks: Iterator[bytes], text_field: str, memory: int, lines_only: bool
) -> Iterator[Callable[[], Batch]]:
    if not lines_only and (_ARRAY.match(head) or _INDENTED_OBJECT.match(head)):
        runs = cut_json_values(chunks, memory, in_array=bool(_ARRAY.match(head)))
    else:
        runs = cut_lines(chunks, memory)
    for rows in runs:
        yield partial(_parse, rows, text_field)


def _parse(rows: Rows, text_field: str) -> Batch:
    split = split_rows(rows.data, rows.starts, rows.ends, text_field, MAX_DEPTH)
    mark_invalid_utf8(rows.data, rows.starts, rows.ends, split.states)
    _mark_invalid_json(split)

    def explain(row: int) -> tuple[str, bytes]:
        raw = rows.raw(row)
        return _reason(raw, split.states[row], text_field), raw

    return make_batch(split.text, _on_one_line(split.meta), rows.lines, split.states, explain)


def _mark_invalid_json(split: SplitRows) -> None:
    residue = split.residue.data[: split.residue.offsets[-1]]
    residue[0], residue[-1] = OPEN_ARRAY, CLOSE_ARRAY
    if _accepts(_validate, residue.data):
        return
    content, offsets = residue.data, split.residue.offsets.tolist()
    for row in np.flatnonzero(split.states <= REPAIRED).tolist():
        one = content[offsets[row] : offsets[row + 1] - 1]
        if not _accepts(_validate, one) and not _accepts(_parse_leniently, str(one, "utf-8")):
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


def _reason(raw: bytes, state: int, text_field: str) -> str:
    if fault := utf8_fault(raw):
        return fault
    try:
        row: Any = None if state == TOO_DEEP else _outline(raw)
    except msgspec.DecodeError as error:
        return f'not a JSON object ({error}): if the file is one array of rows, set `format = "json"`'
    except json.JSONDecodeError as error:
        return f"invalid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}){_format_hint(raw, error)}"
    except RecursionError:
        state = TOO_DEEP
    if state == TOO_DEEP:
        return f"nested more than {MAX_DEPTH} levels deep"
    if isinstance(row, list):
        return 'a JSON array, not an object: if the file is one array of rows, set `format = "json"`'
    if not isinstance(row, dict):
        return "a JSON value that is not an object with fields"
    return no_text_in(row, text_field)


def _outline(raw: bytes) -> Any:
    """A large row may be a whole data set on one line: its values are not built only to name its fields."""
    return _parse_leniently(raw.decode()) if len(raw) < BLOCK_BYTES else _parse_outer_fields(raw)


def _format_hint(raw: bytes, error: json.JSONDecodeError) -> str:
    if error.msg == "Extra data" and raw.startswith(b"{"):
        return ": each row needs a line of its own, ended by a line feed"
    if raw.lstrip().startswith(b"[") or raw.strip() == b"{":
        return ': if the file is one array or is indented, set `format = "json"`'
    return "" if raw.lstrip().startswith(b"{") else ": check `format`"
