"""The key of a piece of work: a hash of all that decides its result."""

import functools
import hashlib
from typing import Any

import msgspec
from msgspec import Struct

# A field enters a key only while it differs from its default, so that a new setting changes no key.
# Store format 1 hashed these fields whatever their value. Never add to this table.
_ALWAYS_KEYED = {
    "ReadSettings": ("text_field", "format", "encoding", "separator"),
    "TokenizerSettings": ("kind", "vocab_size", "split", "special_tokens", "sample", "pretrained", "end_token"),
}


def key_of(*inputs: object, revision: int = 1) -> str:
    return hashlib.sha256(msgspec.json.encode([revision, without_defaults(inputs)])).hexdigest()[:24]


def without_defaults(value: Any) -> Any:
    """`value` as plain data in a fixed order."""
    if isinstance(value, list | tuple):
        return [item if type(item) is str else without_defaults(item) for item in value]
    if isinstance(value, Struct):
        return {
            stored_name: without_defaults(item)
            for name, stored_name, default in _fields(type(value))
            if (item := getattr(value, name)) != default
        }
    if isinstance(value, dict):
        return {name: without_defaults(item) for name, item in sorted(value.items())}
    if isinstance(value, set | frozenset):
        return sorted(value)
    return "a Python function" if callable(value) else value


@functools.cache
def _fields(kind: type[Struct]) -> list[tuple[str, str, Any]]:
    """Each field's name, its stored name, and the value at which it stays out of a key."""
    always = _ALWAYS_KEYED.get(kind.__name__, ())
    fields = []
    for field in msgspec.structs.fields(kind):
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        fields.append((field.name, field.encode_name, msgspec.NODEFAULT if field.name in always else default))
    return fields
