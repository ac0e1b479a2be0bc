"""Reads the items of benchmarks, with the readers of the sources."""

from typing import IO

from msgspec import structs

from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError
from corpus_ops.formats.reader import read_batches
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import read_settings
from corpus_ops.sources.files import SourceFile
from corpus_ops.texts import Texts

_MEMORY = 256 << 20
_LONG_PARAGRAPH = 80
_Row = tuple[str, int]  # the member of an archive, if any, and the line


def read_items(
    source: Source, fields: tuple[str, ...], files: list[tuple[SourceFile, IO[bytes]]]
) -> tuple[Texts, list[str]]:
    """Each field of each row is an item. A row that has none of the fields would go unnoticed, and so is an error."""
    items = []
    places = []
    unused = set(fields)
    for file, opened in files:
        read: set[_Row] = set()
        rejected: dict[_Row, str] = {}
        faults = []
        for field in fields:
            opened.seek(0)
            try:
                settings = structs.replace(read_settings(source), text_field=field)
                batches = [parse() for parse in read_batches(opened, file.name, settings, _MEMORY)]
            except InputError as error:  # a table without this column, or a file that cannot be read at all
                faults.append(error)
                continue
            for batch in batches:
                name = "/".join(filter(None, [file.drop, file.name, batch.member]))
                has_lines = batch.format == "text" and not source.format and source.divider is None
                for row, line in enumerate(batch.lines.tolist()):
                    text = batch.documents.text[row].decode()
                    for offset, item in _lines_of(text) if has_lines else _paragraphs_of(text):
                        items.append(item.encode())
                        places.append(f"{name} line {line + offset} ({field})")
                read.update((batch.member, line) for line in (*batch.lines.tolist(), *batch.empty_lines.tolist()))
                rejected |= {(batch.member, row.line): row.reason for row in batch.rejected}
                if len(batch.lines):
                    unused.discard(field)
        if len(faults) == len(fields):
            raise InputError(
                f"the benchmark {redact(file.uri)} (`fields` names what to look for): {_for_the_step(faults[0])}"
            )
        for member, line in sorted(rejected.keys() - read):
            place = " ".join(filter(None, [redact(file.uri), member, f"line {line}"]))
            cause = _for_the_step(rejected[member, line])
            raise InputError(f"the benchmark {place} has none of the `fields` {list(fields)}: {cause}")
    if unused:
        raise InputError(f"no row of the benchmarks has text in the field {min(unused)!r}: check the step's `fields`")
    return Texts.of(items), places


def _lines_of(text: str) -> list[tuple[int, str]]:
    """Each with the number of lines before it."""
    return [(offset, line) for offset, line in enumerate(text.split("\n")) if line.strip()]


def _paragraphs_of(text: str) -> list[tuple[int, str]]:
    """A list of questions arrives as paragraphs of one line. One that is too plain to stand alone joins the next."""
    paragraphs = text.split("\n\n")
    if any("\n" in paragraph.strip() for paragraph in paragraphs):
        return [(0, text)]
    items = [""]
    for paragraph in paragraphs:
        items[-1] += f"{paragraph}\n"
        if paragraph.rstrip().endswith(("?", "\uff1f")) or len(items[-1]) >= _LONG_PARAGRAPH:
            items.append("")
    rest = items.pop()
    items = [*items[:-1], "".join(items[-1:]) + rest]
    return [(0, item.rstrip("\n")) for item in items]


def _for_the_step(fault: object) -> str:
    return str(fault).replace("`text_field`", "`fields`")
