"""What a user is told when `text_field` leads to no text."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

_FIELDS_SHOWN = 30
_NAME_SHOWN = 60
_KINDS = {type(None): "null", bool: "a boolean", float: "a number", list: "an array", dict: "an object"}


def missing_field(text_field: str, row: Mapping[str, Any]) -> str:
    return f"no field {text_field!r}; {fields_found(row)}"


def not_a_string(text_field: str, row: Mapping[str, Any]) -> str:
    kind = next((_KINDS.get(type(value)) for name, value in _walk(row) if name == text_field), None)
    return f"the field {text_field!r} is {kind or 'of another type'}, not a string; {fields_found(row)}"


def fields_found(row: Mapping[str, Any]) -> str:
    names = [repr(name[:_NAME_SHOWN]) for name, _ in islice(_walk(row), _FIELDS_SHOWN + 1)]
    listed = ", ".join(names[:_FIELDS_SHOWN]) + (", ..." if len(names) > _FIELDS_SHOWN else "")
    return f"the fields found are {listed or 'none'}: check `text_field`"


def _walk(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Every field under its dotted name, the outer ones first."""
    objects = [("", row)]
    for prefix, fields in objects:
        for name, value in fields.items():
            yield prefix + name, value
            if isinstance(value, dict):
                objects.append((f"{prefix}{name}.", value))
