"""The first lines of a CSV file: Excel's `sep=` line, and the names of the columns."""

import csv
import re
from typing import NamedTuple

from corpus_ops.errors import InputError
from corpus_ops.formats.csv_kernel import UNQUOTED
from corpus_ops.formats.csv_records import Dialect
from corpus_ops.formats.cutting import Rows
from corpus_ops.formats.fields import fields_found
from corpus_ops.formats.screening import utf8_fault

_SEPARATOR_LINE = re.compile(rb'("?)sep=(\\t|[\t -!#-~])\1\2* *(?:[\r\n]|\Z)', re.IGNORECASE)
_TITLE_ROWS = 20
_USUAL_SEPARATORS = {",": ",", ";": ";", "\t": "\\t", "|": "|"}


class Header(NamedTuple):
    raw: bytes
    names: list[str]
    text_column: int
    is_in_file: bool


def stated_separator(head: bytes) -> str | None:
    found = _SEPARATOR_LINE.match(head)
    return found[2].decode().replace("\\t", "\t") if found else None


def given_header(columns: tuple[str, ...], separator: str, text_field: str) -> Header:
    names = list(columns)
    text_column = _text_column(names, text_field)
    if text_column is None:
        raise InputError(f"`columns` lacks {text_field!r}: give the text's column that name, or set `text_field`")
    return Header(separator.join(names).encode(), names, text_column, is_in_file=False)


def read_header(rows: Rows, dialect: Dialect, text_field: str) -> Header:
    """The header is the first of `rows`."""
    raw = rows.raw(0)
    if fault := utf8_fault(raw):
        raise InputError(f"its header has {fault}")
    names = _cells(raw, dialect)
    text_column = _text_column(names, text_field)
    if text_column is not None:
        return Header(raw, names, text_column, is_in_file=True)
    if f" {text_field}" in names:
        raise InputError(f"its header has {f' {text_field}'!r}: save it without a space after each separator")
    fault = f"its header has no field {text_field!r}; {fields_found(names)}"
    others = [other for other in _USUAL_SEPARATORS if other != dialect.separator and other.encode() in raw]
    for other in others:
        if _text_column(_cells(raw, dialect._replace(separator=other)), text_field) is not None:
            raise InputError(f'{fault}: set `separator = "{_USUAL_SEPARATORS[other]}"`')
    for row in range(1, min(len(rows.lines), _TITLE_ROWS)):
        cells = rows.raw(row).decode(errors="replace").replace('"', "").split(dialect.separator)
        if len(cells) > 1 and text_field in cells:
            raise InputError(f"{fault}: line {rows.lines[row]} looks like the header, so delete the lines above it")
    advice = "check `text_field`, and that the first row is the header"
    if others and len(names) == 1:
        advice += f', or set `separator = "{_USUAL_SEPARATORS[others[0]]}"`'
    example = ", ".join(f'"{name}"' for name in [*(f"c{n}" for n in range(1, min(len(names), 9))), text_field])
    raise InputError(f"{fault}: {advice}; if the file has none, name its columns in order: `columns = [{example}]`")


def _cells(raw: bytes, dialect: Dialect) -> list[str]:
    quoting = csv.QUOTE_NONE if dialect.quoting == UNQUOTED else csv.QUOTE_MINIMAL
    try:
        return next(csv.reader([raw.decode()], delimiter=dialect.separator, quoting=quoting))  # type: ignore[arg-type]
    except csv.Error as error:
        raise InputError(f"its first row is no header ({error}): check `format`, or set `columns`") from None


def _text_column(names: list[str], text_field: str) -> int | None:
    exact = [column for column, name in enumerate(names) if name == text_field]
    alike = [column for column, name in enumerate(names) if name.rstrip().casefold() == text_field.casefold()]
    return (exact or alike)[-1] if exact or len(alike) == 1 else None
