"""Partition columns, which Hive, Spark and pyarrow keep in folder names such as `lang=en/`."""

import json
import re
from itertools import pairwise
from urllib.parse import unquote

import ujson

from corpus_ops.texts import Texts

_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"-?[0-9]{1,18}")


def partition_columns(name: str) -> dict[str, str | int | None]:
    columns: dict[str, str | int | None] = {}
    for folder in name.split("/")[:-1]:
        if folder.count("=") == 1 and not folder.startswith("="):
            key, value = map(unquote, folder.split("="))
            columns[key] = None if value == _NULL else int(value) if _INTEGER.fullmatch(value) else value
    return columns


def with_columns(meta: Texts, columns: dict[str, str | int | None]) -> Texts:
    """Adds the columns to each row's metadata. A row that has such a field already keeps its own."""
    members = {key: _spelled(key) + b":" + _spelled(value) for key, value in columns.items()}
    all_members = b",".join(members.values())
    may_have_key = re.compile(b"|".join([rb"\\[u/]", *(re.escape(_spelled(key)) for key in columns)])).search

    def extended(row: bytes) -> bytes:
        if not row.startswith(b"{"):
            row = b"{}" if row == b"null" else b'{"meta":%s}' % row
        added = all_members
        if may_have_key(row):
            own = _keys_of(row)
            added = b",".join(member for key, member in members.items() if key not in own)
        if not added:
            return row
        start = row[:-1].rstrip()
        return b"%s%s%s}" % (start, b"" if start == b"{" else b",", added)

    content = meta.data[: meta.offsets[-1]].tobytes()
    return Texts.of([extended(content[start:end]) for start, end in pairwise(meta.offsets.tolist())])


def _spelled(value: str | int | None) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _keys_of(row: bytes) -> set[str]:
    try:
        return set(ujson.loads(row))
    except ValueError:  # an integer of more digits than Python converts
        return set(json.loads(row, parse_int=float))
