"""What the readers of Parquet and Arrow files share: finding the text's column, and turning columns into a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from corpus_ops.errors import InputError
from corpus_ops.formats.arrow_json import as_texts, is_binary, is_list, is_string, objects
from corpus_ops.formats.documents import Batch, Parser
from corpus_ops.formats.fields import no_text_among
from corpus_ops.formats.input_file import WatchedFile
from corpus_ops.formats.row_limits import BLOCK_BYTES, RowLimit
from corpus_ops.formats.screening import EMPTY, make_batch, mark_invalid_texts, utf8_fault
from corpus_ops.formats.tables import column_at, field_paths, split_table
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.texts import Texts


class TableRows:
    """Numbers the rows of one file, as they come in slices."""

    def __init__(self, schema: pa.Schema, settings: ReadSettings, rows_before: int = 0) -> None:
        self._schema = schema
        self._text_field = settings.text_field
        self._has_pages = settings.html
        self._fields = {name: (path, kind) for name, path, kind in field_paths(schema)}
        self.count = rows_before

    def parser(self, columns: list[pa.Array], meta_corrected: bool = False) -> Parser:
        if self._text_field not in self._fields:
            raise InputError("it has " + self._no_text())
        path, kind = self._fields[self._text_field]
        # A writer that sees only nulls gives their column any type.
        if not _holds_text(kind) and column_at(columns, path).null_count < len(columns[0]):
            raise InputError(self._no_text())
        first_row = self.count + 1
        self.count += len(columns[0])
        return partial(self._parse, columns, first_row, meta_corrected)

    def _no_text(self) -> str:
        return no_text_among({field.name: _example(field.type) for field in self._schema}, self._text_field)

    def _parse(self, columns: list[pa.Array], first_row: int, meta_corrected: bool) -> Batch:
        names = self._schema.names
        text, meta, nulls = split_table(names, columns, self._fields[self._text_field][0])
        states = np.zeros(len(text), np.uint8)
        if self._has_pages:  # a column of bytes holds pages as their servers sent them
            from corpus_ops.formats.web.charsets import page_as_utf8

            text = Texts.of([page_as_utf8(text[row], None) for row in range(len(text))])
        mark_invalid_texts(text, states)
        mark_invalid_texts(meta, states)
        states[nulls] = EMPTY
        whole_rows = cache(lambda: as_texts(objects(names, columns, len(text))))

        def explain(row: int) -> tuple[str, bytes]:
            fault = utf8_fault(text[row], advice="") or utf8_fault(meta[row], advice="")
            return f"{fault}: write the file's strings as UTF-8", whole_rows()[row]

        batch = make_batch(text, meta, np.arange(first_row, first_row + len(text)), states, explain)
        return replace(batch, meta_corrected=meta_corrected)


def _holds_text(kind: pa.DataType) -> bool:
    if is_list(kind):
        return is_string(_value_type(kind.value_type)) or types.is_null(kind.value_type)
    return is_string(_value_type(kind)) or is_binary(_value_type(kind))  # older writers mark no column as text


def _value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if types.is_dictionary(kind) or types.is_run_end_encoded(kind) else kind


def _example(kind: pa.DataType) -> object:
    """A JSON value of the type's shape, so that tables are explained as JSON rows are."""
    if _holds_text(kind):
        return ""
    if types.is_struct(kind):
        return {field.name: _example(field.type) for field in kind}
    if is_list(kind):
        return [_example(kind.value_type)]
    return 0.0 if types.is_integer(kind) or types.is_floating(kind) else kind


def check_row_sizes(columns: list[pa.Array], size: int, first_row: int, memory: int) -> None:
    """`size` is that of all the columns."""
    if size > BLOCK_BYTES:
        strings = (column for column in columns if is_string(column.type) or is_binary(column.type))
        longest = (pc.max(pc.binary_length(column.cast(pa.large_binary()))).as_py() or 0 for column in strings)
        RowLimit(memory).check(max([size // len(columns[0]), *longest]), f"a row from row {first_row} on")


@contextmanager
def explained_damage(kind: str, file: WatchedFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if file.fault or isinstance(error, MemoryError):
            raise file.fault or error from None
        raise InputError(f"its {kind} data is truncated or corrupt ({str(error).strip()})") from None
