"""Why a JSON row is no document, in words that say what to do."""

import json
import re
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from corpus_ops.formats.fields import AS_RECORDS, chat_advice, is_chat, no_text_in_json
from corpus_ops.formats.json_values import find_values
from corpus_ops.formats.row_limits import BLOCK_BYTES, MAX_DEPTH
from corpus_ops.formats.screening import BY_COLUMNS, TOO_DEEP, utf8_fault

# What Python writes and msgspec refuses: NaN, Infinity and lone surrogates. `float` takes any count of digits.
# Not ujson, which also lets broken numbers such as 01 pass, and tells no place of a fault.
parse_leniently = json.JSONDecoder(parse_int=float).decode
_parse_outer_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_FIRST_KEY = re.compile(rb'\{\s*("(?:[^"\\]|\\.)*+")\s*:')
_SKETCHED_BYTES = 1 << 16
_SKETCHED_FIELDS = 100
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def json_fault(raw: bytes, state: int, text_field: str, is_jsonl: bool) -> str:
    if fault := utf8_fault(raw):
        return fault
    if state == TOO_DEEP:
        return _TOO_DEEP
    if state == BY_COLUMNS:
        return f"a whole table by columns, with an array for each: {AS_RECORDS}"
    try:
        row = _outline(raw)
    except msgspec.DecodeError as error:
        return f"invalid JSON ({error})"
    except json.JSONDecodeError as error:
        hint = _hint(raw, error, is_jsonl)
        return f"invalid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}){hint}"
    except RecursionError:
        return _TOO_DEEP
    if isinstance(row, dict):
        return no_text_in_json(row, text_field)
    if is_chat(row):
        return f"an array of {chat_advice(text_field)}"
    if not isinstance(row, list):
        return f'a JSON value that is not an object with fields: save each row as {{"{text_field}": ...}}'
    if row and isinstance(row[0], dict):
        if is_jsonl:
            return 'a JSON array, not an object: if the file is one array of rows, set `format = "json"`'
        return "an array of rows where one row should be: nothing may come before the array, or enclose it"
    return f"a JSON array, whose values have no names, not an object: {AS_RECORDS}"


def _outline(raw: bytes) -> Any:
    """A large row may be a whole data set on one line: its values are not built only to name its fields."""
    if len(raw) < BLOCK_BYTES:
        return parse_leniently(raw.decode())
    if not raw.lstrip().startswith(b"{"):
        return _sketch(raw[:_SKETCHED_BYTES].lstrip())
    fields = islice(_parse_outer_fields(raw).items(), _SKETCHED_FIELDS)
    return {name: _sketch(bytes(memoryview(value)[:_SKETCHED_BYTES])) for name, value in fields}


def _sketch(start: bytes) -> Any:
    """The value that begins with `start`, cut down to its first item if it is longer."""
    if len(start) < _SKETCHED_BYTES // 2:
        return parse_leniently(start.decode(errors="replace"))
    if start.startswith(b"["):
        return [_first_value(start[1:])]
    if found := _FIRST_KEY.match(start):
        return {parse_leniently(found[1].decode()): _first_value(start[found.end() :])}
    return ""


def _first_value(content: bytes) -> Any:
    starts, ends = np.empty((2, 1), np.int64)
    count, _ = find_values(np.frombuffer(bytearray(content), np.uint8), 0, starts, ends)
    if count:
        return parse_leniently(content[starts[0] : ends[0]].decode())
    return {b"{": {}, b"[": []}.get(content.lstrip()[:1], "")


def _hint(raw: bytes, error: json.JSONDecodeError, is_jsonl: bool) -> str:
    if error.msg == "Extra data" and raw.startswith(b"{"):
        return ": each row needs a line of its own, ended by a line feed"
    if raw.lstrip().startswith((b"#", b"//", b"```")):
        return ": JSON has no comments or code fences, so delete the line"
    if raw.lstrip().startswith(b"[") or raw.strip() == b"{":
        return ': if the file is one array or is indented, set `format = "json"`' if is_jsonl else ""
    return "" if raw.lstrip().startswith((b"{", b"}", b"]", b'"')) else ": if the file is not JSON, check `format`"
