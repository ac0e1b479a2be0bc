"""Reads any input file as batches of documents."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO

from corpus_ops.errors import InputError
from corpus_ops.formats.decoding import as_utf8
from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.documents import Batch, Documents, Parser
from corpus_ops.formats.hive import partition_columns, with_columns
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.json_reader import read_json
from corpus_ops.formats.text_reader import read_lines, read_text
from corpus_ops.formats.web import require_libraries
from corpus_ops.recipe.reading import FORMATS, WEB_FORMATS, ReadSettings


def read_batches(file: IO[bytes], name: str, settings: ReadSettings, memory: int) -> Iterator[Parser]:
    """Yields, in the file's order, a function for each batch. Call each once, at any time and on any thread.

    The iterator does what must be sequential, and the functions do the parsing. `name` is the file's path below its
    source, and gives the format, the compression and the partition columns. `memory` decides what is refused, never
    what is read. Only the iterator raises InputError; an OSError of `file` passes unchanged.
    """
    return read_input(InputFile(file, name, settings, memory))


def read_input(source: InputFile) -> Iterator[Parser]:
    return (partial(_parse_and_extract, parse, source.settings.extractor) for parse in read_unextracted(source))


def read_unextracted(source: InputFile) -> Iterator[Parser]:
    """Leaves web pages as HTML, in batches that say so."""
    try:
        yield from _read_file(source)
    except InputError as error:
        raise InputError(f"cannot read {source.name}: {error}") from None


def _read_file(source: InputFile) -> Iterator[Parser]:
    by_name = format_of(source.name)
    if by_name in ARCHIVES:
        from corpus_ops.formats.archive_reader import read_archive

        return read_archive(source, by_name, _read_file)
    kind = source.settings.format or by_name
    if kind is None:
        raise InputError(f"its name does not tell its format: set `format` to one of {', '.join(FORMATS)}")
    columns = partition_columns(source.name)
    has_html_rows = source.settings.html and kind not in WEB_FORMATS
    if has_html_rows or kind in WEB_FORMATS:
        require_libraries(source.settings.extractor)
    return (partial(_completed, parse, kind, columns, has_html_rows) for parse in _read_rows(source, kind))


def _read_rows(source: InputFile, kind: str) -> Iterator[Parser]:
    # pyarrow is slow to import, so the readers that need it are imported late.
    if kind == "parquet":
        from corpus_ops.formats.parquet_reader import read_parquet

        return read_parquet(source)
    if kind == "arrow":
        from corpus_ops.formats.arrow_reader import read_arrow

        return read_arrow(source)
    if kind in ("warc", "wet"):
        from corpus_ops.formats.web.warc_reader import read_warc

        return read_warc(source)
    if kind == "html":
        from corpus_ops.formats.web.html_reader import read_html

        return read_html(source)
    start = source.sample.bytes_read if source.sample else 0
    head, chunks = as_utf8(source.chunks(), source.settings.encoding, allow_markup=kind in ("text", "lines"))
    if source.sample:
        chunks = source.sample.paced(chunks, start)
    if kind in ("csv", "tsv"):
        from corpus_ops.formats.csv_reader import read_csv

        return read_csv(head, chunks, source, usual_separator="," if kind == "csv" else "\t")
    if kind == "text":
        return read_text(chunks, source)
    if kind == "lines":
        return read_lines(head, chunks, source)
    return read_json(head, chunks, source, lines_only=kind == "jsonl")


def _completed(parse: Parser, kind: str, columns: dict[str, str | int | None], has_html_rows: bool) -> Batch:
    batch = parse()
    documents = batch.documents
    if columns:
        documents = Documents(documents.text, with_columns(documents.meta, columns))
    return replace(batch, documents=documents, format=kind, is_html=batch.is_html or has_html_rows)


def _parse_and_extract(parse: Parser, extractor: str) -> Batch:
    return extracted(parse(), extractor)


def extracted(batch: Batch, extractor: str) -> Batch:
    if not batch.is_html:
        return batch
    from corpus_ops.formats.web.outcomes import extract, with_outcomes

    return with_outcomes(batch, extract(batch.documents.text, extractor, settled={}))
