"""Rows that lie in an array inside a JSON object, as in `{"version": 1, "data": [...]}`. They are streamed."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import ujson

from corpus_ops.errors import InputError
from corpus_ops.formats.cutting import Rows, next_block
from corpus_ops.formats.json_rows import split_rows
from corpus_ops.formats.json_values import find_values
from corpus_ops.formats.row_limits import BATCH_ROWS, BLOCK_BYTES, MAX_DEPTH, RowLimit
from corpus_ops.formats.sampling import PAUSE
from corpus_ops.formats.screening import REPAIRED

_TOKEN = re.compile(rb"[^\s,]")
_DEEPEST_ARRAY = 8
_FIELDS_SEARCHED = 1000
_ROWS_TRIED = 100
_LEAST_LOOKAHEAD = 1 << 16
_USUAL_NAMES = ("data", "rows", "records", "items", "results", "documents")  # which tell an empty array for the rows


class _Unfinished(InputError):
    def __init__(self) -> None:
        super().__init__("it is truncated or broken: its JSON is still open at the end")


class _Cursor:
    """A place in streamed JSON. Like `find_values`, it takes commas for whitespace."""

    def __init__(self, chunks: Iterator[bytes], limit: RowLimit) -> None:
        self._chunks = chunks
        self._limit = limit
        self._block = bytearray()
        self._at = 0
        self._more = True

    def peek(self) -> bytes:
        """The first byte of the next token; none at the end."""
        while not (found := _TOKEN.search(self._block, self._at)):
            self._at = len(self._block)
            if not self._more:
                return b""
            self._read_on()
        self._at = found.start()
        return bytes(found[0])

    def skip(self, token: bytes) -> None:
        if self.peek() != token:
            raise self._fault()
        self._at += 1

    def values(self, most: int) -> Rows:
        """At least one value, and as many as are at hand. They are numbered from 0."""
        while True:
            if self.peek() <= b" " or self.peek() in b"]}":
                raise self._fault()
            data = np.frombuffer(self._block, np.uint8)
            starts, ends = np.empty((2, min(most, len(data) - self._at)), np.int64)
            count, self._at = find_values(data, self._at, starts, ends)
            if count:
                return Rows(data, starts[:count], ends[:count], np.arange(count))
            if not self._more:
                raise _Unfinished
            self._read_on()

    def key(self) -> str:
        if self.peek() != b'"':
            raise self._fault()
        try:
            name: str = ujson.loads(self.values(1).raw(0))
        except ujson.JSONDecodeError:
            raise self._fault() from None
        self.skip(b":")
        return name

    def _read_on(self) -> None:
        rest = memoryview(self._block)[self._at :]
        self._block, self._more = next_block(rest, self._chunks, self._limit, "a row", until=b"")
        self._at = 0

    def _fault(self) -> InputError:
        if not self.peek():
            return _Unfinished()
        return InputError(f"its JSON is broken, or is no object, at {bytes(self._block[self._at : self._at + 40])!r}")


def _fields(cursor: _Cursor, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, bytes, Rows | None]]:
    """Each field of the next object by its dotted name, with its value's first byte; an array again for its items."""
    cursor.skip(b"{")
    while cursor.peek() != b"}":
        name = prefix + cursor.key()
        opener = cursor.peek()
        yield name, opener, None
        if opener == b"[":
            cursor.skip(b"[")
            while cursor.peek() != b"]":
                yield name, opener, cursor.values(BATCH_ROWS)
            cursor.skip(b"]")
        elif opener == b"{" and depth < _DEEPEST_ARRAY:
            yield from _fields(cursor, f"{name}.", depth + 1)
        else:
            cursor.values(1)
    cursor.skip(b"}")


def find_rows_field(chunks: Iterator[bytes], text_field: str) -> tuple[str | None, Iterator[bytes]]:
    """The array that holds the rows, if the first block shows the file to be a wrapper; and the chunks once more."""
    seen: list[bytes] = []
    size = 0
    for chunk in chunks:
        seen.append(chunk)
        size += len(chunk)
        if size >= BLOCK_BYTES or chunk is PAUSE:
            name, is_certain = _rows_field_in(seen, text_field)
            if is_certain or size >= BLOCK_BYTES or (name and size >= _LEAST_LOOKAHEAD):
                return name, chain(seen, chunks)
    return _rows_field_in(seen, text_field)[0], iter(seen)


def _rows_field_in(chunks: list[bytes], text_field: str) -> tuple[str | None, bool]:
    """The first array whose objects have the text, and whether the outer object was seen to its end."""
    cursor = _Cursor(filter(None, chunks), RowLimit(memory=1 << 40))
    found = None
    is_empty: dict[str, bool] = {}
    fields = _fields(cursor)
    try:
        for name, opener, rows in islice(fields, _FIELDS_SEARCHED):
            if name == text_field:
                return None, True
            is_empty[name] = opener == b"[" and rows is None
            if rows and not found and _have_text(rows, text_field):
                found = name
        if next(fields, None):
            return found, False
    except _Unfinished:
        return found, False
    except InputError:
        return None, True
    if cursor.peek():  # the object is one row of several
        return None, True
    return found or next((name for name in _USUAL_NAMES if is_empty.get(name)), None), True


def cut_wrapped_rows(
    chunks: Iterator[bytes], rows_field: str, limit: RowLimit, guessed_for: str | None = None
) -> Iterator[Rows]:
    """The items of `rows_field` in each object of the file, numbered from 1.

    If the field was guessed for a text field, any other place that has such text refutes the guess.
    """
    cursor = _Cursor(chunks, limit)
    first_row = 1
    while cursor.peek():
        has_array = False
        for name, opener, rows in _fields(cursor):
            if name == rows_field:
                has_array = has_array or opener == b"["
                if rows:
                    yield rows._replace(lines=rows.lines + first_row)
                    first_row += len(rows.lines)
            elif name == guessed_for:
                raise InputError(
                    f"both its object and those in {rows_field!r} have {name!r}: for the first,"
                    f' set `rows_field = ""`, and for the others, `rows_field = "{rows_field}"`'
                )
            elif guessed_for and rows and _have_text(rows, guessed_for):
                raise InputError(f"it has rows in both {rows_field!r} and {name!r}: set `rows_field` to one of them")
        if not has_array:
            raise InputError(f"its object has no array {rows_field!r}: check `rows_field`")


def _have_text(rows: Rows, text_field: str) -> bool:
    tried = rows.select(slice(_ROWS_TRIED))
    return bool((split_rows(tried.data, tried.starts, tried.ends, text_field, MAX_DEPTH).states <= REPAIRED).any())
