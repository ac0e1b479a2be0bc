"""Arrow values as JSON, a column at a time."""

import base64
import json
import uuid
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from corpus_ops.formats.arrow_times import FRACTION_DIGITS, time_texts
from corpus_ops.formats.json_strings import FAILED, QUOTE, SLACK, Bytes, Numbers, escape, written_escaped
from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.texts import Texts, offsets_of

_TEXT = pa.large_string()


def to_json(array: pa.Array) -> pa.Array:
    """A large_string array without nulls."""
    array = plain(array)
    values = _values(array)
    return pc.if_else(array.is_valid(), values, _literal("null")) if array.null_count else values


def plain(array: pa.Array) -> pa.Array:
    if types.is_run_end_encoded(array.type):
        array = pc.run_end_decode(array)
    return array.dictionary_decode() if types.is_dictionary(array.type) else array


def is_string(kind: pa.DataType) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def is_binary(kind: pa.DataType) -> bool:
    return bool(types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind))


def is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field")


def joined_paragraphs(lists: pa.Array) -> pa.Array:
    """The strings of each list, with a blank line between. Nulls among them are left out."""
    items = plain(lists.flatten()).cast(_TEXT)
    offsets = _offsets_of_items(lists)
    if items.null_count:
        offsets = offsets_of(np.array(items.is_valid().to_pylist()))[offsets]
    return _joined(offsets, items.drop_null(), "\n\n")


def as_texts(array: pa.Array) -> Texts:
    """Strings or bytes, sharing Arrow's memory where it is writable. A null has no bytes that count."""
    array = array.cast(pa.large_binary())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1] if len(array) else np.zeros(1, np.int64)
    return Texts(np.require(np.frombuffer(data or b"", np.uint8), requirements="W"), bounds.copy())


def _as_array(texts: Texts) -> pa.Array:
    return pa.Array.from_buffers(_TEXT, len(texts), [None, pa.py_buffer(texts.offsets), pa.py_buffer(texts.data)])


def _literal(text: str) -> pa.Scalar:
    return _as_array(Texts.of([text.encode()]))[0]  # `pa.scalar` would import pandas


def _values(array: pa.Array) -> pa.Array:
    kind = array.type
    if is_string(kind):
        return _as_array(_quoted(as_texts(array)))
    if types.is_null(kind) or types.is_boolean(kind) or types.is_integer(kind) or types.is_decimal(kind):
        return array.cast(_TEXT)
    if types.is_floating(kind):
        digits = pc.replace_substring_regex(array.cast(_TEXT), r"^-?\d+$", r"\0.0")
        return pc.replace_substring(pc.replace_substring(digits, "nan", "NaN"), "inf", "Infinity")
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
        return _join('"', time_texts(array), 'Z"' if getattr(kind, "tz", None) else '"')
    if types.is_interval(kind):
        return _one_by_one(
            array, lambda span: f"P{span.months}M{span.days}D{_duration(span.nanoseconds, 'ns').replace('P', '')}"
        )
    if types.is_duration(kind):
        return _one_by_one(array.cast(pa.int64()), lambda ticks: _duration(ticks, kind.unit))
    if types.is_struct(kind):
        return objects([field.name for field in kind], array.flatten(), len(array))
    if types.is_map(kind):
        entries = array.cast(pa.large_list(pa.struct([kind.key_field, kind.item_field])))
        if not is_string(kind.key_type):
            return _values(entries)
        keys, items = map(to_json, entries.flatten().flatten())
        return _join("{", _grouped(entries, _join(keys, ":", items)), "}")
    if types.is_nested(kind):
        return _join("[", _grouped(array, to_json(array.flatten())), "]")
    if kind == pa.uuid():
        return _one_by_one(array.storage, lambda value: str(uuid.UUID(bytes=value)))
    if isinstance(kind, pa.BaseExtensionType):
        return to_json(array.storage)
    return _one_by_one(array, lambda value: base64.b64encode(value).decode())


def objects(names: Sequence[str], columns: Sequence[pa.Array], count: int) -> pa.Array:
    """A JSON object for each row. A repeated name becomes a repeated key."""
    if not names:
        return pa.repeat(_literal("{}"), count)
    parts: list[Any] = []
    for name, column in zip(names, columns, strict=True):
        parts += ["," if parts else "{", json.dumps(name, ensure_ascii=False) + ":", to_json(column)]
    return _join(*parts, "}")


def _join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*(_literal(part) if isinstance(part, str) else part for part in (*parts, "")))


def _grouped(lists: pa.Array, items: pa.Array) -> pa.Array:
    """The items of each list, with commas between."""
    return _joined(_offsets_of_items(lists), items, ",")


def _offsets_of_items(lists: pa.Array) -> Numbers:
    return offsets_of(np.array([size or 0 for size in pc.list_value_length(lists).to_pylist()], np.int64))


def _joined(offsets: Numbers, items: pa.Array, between: str) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets)]
    lists = pa.Array.from_buffers(pa.large_list(_TEXT), len(offsets) - 1, buffers, children=[items])
    return pc.binary_join(lists, _literal(between))


def _one_by_one(array: pa.Array, spell: Callable[[Any], str]) -> pa.Array:
    return _as_array(Texts.of([b"" if value is None else f'"{spell(value)}"'.encode() for value in array.to_pylist()]))


def _duration(ticks: int, unit: str) -> str:
    return f"{'-' if ticks < 0 else ''}PT{Decimal(abs(ticks)).scaleb(-FRACTION_DIGITS[unit]):f}S"


def _quoted(texts: Texts) -> Texts:
    offsets = np.zeros(len(texts) + 1, np.int64)
    data = written_escaped(
        texts.nbytes, 2 * len(texts), lambda target: _quote(texts.data, texts.offsets, target, offsets)
    )
    return Texts(data, offsets)


@kernel
def _quote(data: Bytes, offsets: Numbers, target: Bytes, target_offsets: Numbers) -> int:
    to = 0
    for row in range(len(offsets) - 1):
        store(target, to, QUOTE)
        to = escape(data, load(offsets, row), load(offsets, row + 1), target, to + 1, len(target) - SLACK)
        if to == FAILED:
            break
        store(target, to, QUOTE)
        to += 1
        store(target_offsets, row + 1, to)
    return to
