"""The JSON files of the tokenizers that have no tokenizer.json, and the special tokens in them."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from corpus_ops.errors import InputError, SettingsError

FORMAT_VERSION = 1
Content = TypeVar("Content", bound=msgspec.Struct)


class _Head(msgspec.Struct):
    corpus_ops_tokenizer: str
    version: int


def write_file(kind: str, content: msgspec.Struct) -> bytes:
    """One line for each item of a list, so that files are easy to read and to compare."""
    fields = msgspec.to_builtins(_Head(kind, FORMAT_VERSION)) | msgspec.to_builtins(content)
    return b"{\n%b\n}\n" % b",\n".join(b'"%b": %b' % (key.encode(), _lines(value)) for key, value in fields.items())


def _lines(value: Any) -> bytes:
    if value and isinstance(value, list | tuple):
        return b"[\n  %b\n]" % b",\n  ".join(map(msgspec.json.encode, value))
    return msgspec.json.encode(value)


def read_file(data: bytes, name: str, kind: str, content_type: type[Content]) -> Content:
    try:
        fields = json.loads(data)  # unlike msgspec, it names the line of a fault
        head = msgspec.convert(fields, _Head)
        if head != _Head(kind, FORMAT_VERSION):
            raise ValueError(f"it holds {head.corpus_ops_tokenizer!r} in version {head.version}")
        return msgspec.convert(fields, content_type)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is no {kind!r} tokenizer file of version {FORMAT_VERSION}: {error}") from None


def number_special_tokens(tokens: Sequence[str]) -> dict[str, int]:
    """They take the first ids."""
    if isinstance(tokens, str) or not all(isinstance(token, str) and token for token in tokens):
        raise SettingsError(f"special tokens must be a list of strings, none empty, not {tokens!r}")
    ids = {token: id_ for id_, token in enumerate(tokens)}
    if len(ids) < len(tokens):
        raise SettingsError(f"a special token is listed twice in {tokens!r}")
    return ids
