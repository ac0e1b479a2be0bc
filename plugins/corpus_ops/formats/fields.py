"""What a user is told when `text_field` leads to no text: what the row seems to be, and what would help."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

_FIELDS_SHOWN = 30
_NAME_SHOWN = 80
_KINDS = {bool: "a boolean", float: "a number", list: "an array of other values than strings", dict: "an object"}
_TURNS = ({"role", "content"}, {"from", "value"}, {"speaker", "text"})
AS_RECORDS = 'save it with a JSON object for each row, as pandas does with `orient="records", lines=True`'


def fields_found(names: Iterable[str]) -> str:
    shown = [repr(name[:_NAME_SHOWN]) for name in islice(names, _FIELDS_SHOWN + 1)]
    listed = ", ".join(shown[:_FIELDS_SHOWN]) + (", ..." if len(shown) > _FIELDS_SHOWN else "")
    return f"the fields found are {listed or 'none'}"


def no_text_among(row: Mapping[str, Any], text_field: str) -> str:
    fields = dict(_walk(row))
    fault = f"no field {text_field!r}"
    if text_field in fields:
        value = fields[text_field]
        fault = f"the field {text_field!r} is {_KINDS.get(type(value), f'of the type {value}')}, not a string"
    if chat := next((name for name, value in fields.items() if is_chat(value)), None):
        return f"{fault}; {chat[:_NAME_SHOWN]!r} holds {chat_advice(text_field)}"
    can_help = any(_is_text(value) for value in fields.values())
    return f"{fault}; {fields_found(fields)}" + (": check `text_field`" if can_help else ", and none holds text")


def no_text_in_json(row: Mapping[str, Any], text_field: str) -> str:
    """A JSON object may also be a whole table."""
    column = row.get(text_field)
    if isinstance(column, dict) and all(isinstance(other, dict) for other in row.values()) and _is_index(column):
        return f"a whole table by columns, as pandas' `to_json` writes by default: {AS_RECORDS}"
    if "columns" in row and _starts_with(list, row.get("data")):
        return f'a whole table of arrays, as pandas writes with `orient="split"`: {AS_RECORDS}'
    if len(row) > 1 and all(isinstance(inner, dict) and text_field in inner for inner in row.values()):
        return f"a whole table with a key for each row: {AS_RECORDS}"
    arrays = {name: value[0] for name, value in _walk(row) if _starts_with(dict, value) and not is_chat(value)}
    for name, first in arrays.items():
        if text_field in dict(_walk(first)):
            return f'no field {text_field!r}, but the objects in {name!r} have it: set `rows_field = "{name}"`'
    reason = no_text_among(row, text_field)
    for name, first in arrays.items():
        if any(_is_text(value) for _, value in _walk(first)):
            inner = fields_found(dict(_walk(first)))
            return f"{reason}; if the rows are the objects in {name!r}, {inner}: set `text_field` to one of those"
    return reason


def is_chat(value: Any) -> bool:
    return _starts_with(dict, value) and any(turn <= value[0].keys() for turn in _TURNS)


def chat_advice(text_field: str) -> str:
    return (
        "a chat's messages, which are not read: turn each chat into one string, such as with your model's"
        f" chat template, and save that as {text_field!r}"
    )


def _starts_with(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and {type(item) for item in value} == {str})


def _is_index(column: Mapping[str, Any]) -> bool:
    return bool(column) and all(any(map(str.isdigit, key)) for key in islice(column, _FIELDS_SHOWN))


def _walk(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Every field under its dotted name, the outer ones first."""
    objects = [("", row)]
    for prefix, fields in objects:
        for name, value in fields.items():
            yield prefix + name, value
            if isinstance(value, dict):
                objects.append((f"{prefix}{name}.", value))
