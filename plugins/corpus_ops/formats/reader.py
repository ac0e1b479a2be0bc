"""Reads any input file as batches of documents."""

from collections.abc import Callable, Iterator
from typing import IO, get_args

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX
from corpus_ops.errors import InputError
from corpus_ops.formats.decoding import as_utf8
from corpus_ops.formats.decompression import CHUNK_BYTES, decompressed
from corpus_ops.formats.detection import FORMAT_BY_SUFFIX, suffixes_of
from corpus_ops.formats.documents import Batch
from corpus_ops.formats.json_reader import read_json
from corpus_ops.formats.sampling import Sample
from corpus_ops.formats.text_reader import read_lines, read_text
from corpus_ops.recipe.reading import Format, ReadSettings


def read_batches(
    file: IO[bytes], name: str, settings: ReadSettings, memory: int, sample: Sample | None = None
) -> Iterator[Callable[[], Batch]]:
    """Yields, in the file's order, a function for each batch. Call each once, at any time and on any thread.

    The iterator does what must be sequential, and the functions do the parsing. `name` gives the format and the
    compression. `memory` decides what is refused, never what is read. Only the iterator raises InputError;
    an OSError of `file` passes unchanged.
    """
    try:
        yield from _read(file, name, settings, memory, sample)
    except InputError as error:
        raise InputError(f"cannot read {name}: {error}") from None


def _read(
    file: IO[bytes], name: str, settings: ReadSettings, memory: int, sample: Sample | None = None
) -> Iterator[Callable[[], Batch]]:
    format_suffix, compression_suffix = suffixes_of(name)
    kind = settings.format or FORMAT_BY_SUFFIX.get(format_suffix)
    if kind is None:
        raise InputError(f"its name does not tell its format: set `format` to one of {', '.join(get_args(Format))}")
    compression = COMPRESSION_BY_SUFFIX.get(compression_suffix)
    if kind == "parquet":
        from corpus_ops.formats.parquet_reader import read_parquet  # pyarrow is slow to import

        return read_parquet(file, compression, settings.text_field, memory, sample)
    chunks = decompressed(file, compression, memory, sample.read_size if sample else CHUNK_BYTES)
    head, chunks = as_utf8(chunks, settings.encoding, allow_markup=kind in ("text", "lines"))
    if sample:
        chunks = sample.paced(chunks, start=0)
    if kind in ("csv", "tsv"):
        from corpus_ops.formats.csv_reader import read_csv

        return read_csv(chunks, settings.separator or {"csv": ",", "tsv": "\t"}[kind], settings.text_field, memory)
    if kind == "text":
        return read_text(chunks, name, memory)
    if kind == "lines":
        return read_lines(head, chunks, name, memory)
    return read_json(head, chunks, settings.text_field, memory, lines_only=kind == "jsonl")
