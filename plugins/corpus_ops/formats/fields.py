"""What a user is told when `text_field` leads to no text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

_FIELDS_SHOWN = 30
_NAME_SHOWN = 80
_KINDS = {type(None): "null", bool: "a boolean", float: "a number", list: "an array", dict: "an object"}


def missing_field(text_field: str, names: Iterable[str]) -> str:
    return f"no field {text_field!r}; {_fields_found(names)}"


def not_a_string(text_field: str, kind: str, names: Iterable[str]) -> str:
    return f"the field {text_field!r} is {kind}, not a string; {_fields_found(names)}"


def no_text_in(row: Mapping[str, Any], text_field: str) -> str:
    fields = dict(_walk(row))
    if text_field not in fields:
        return missing_field(text_field, fields)
    return not_a_string(text_field, _KINDS.get(type(fields[text_field]), "of another type"), fields)


def _fields_found(names: Iterable[str]) -> str:
    shown = [repr(name[:_NAME_SHOWN]) for name in islice(names, _FIELDS_SHOWN + 1)]
    listed = ", ".join(shown[:_FIELDS_SHOWN]) + (", ..." if len(shown) > _FIELDS_SHOWN else "")
    return f"the fields found are {listed or 'none'}: check `text_field`"


def _walk(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Every field under its dotted name, the outer ones first."""
    objects = [("", row)]
    for prefix, fields in objects:
        for name, value in fields.items():
            yield prefix + name, value
            if isinstance(value, dict):
                objects.append((f"{prefix}{name}.", value))
