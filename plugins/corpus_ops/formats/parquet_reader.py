"""Parquet, through pyarrow."""

import io
import math
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus_ops.errors import InputError
from corpus_ops.formats.arrow_json import as_texts, is_binary, is_string, objects, plain
from corpus_ops.formats.decompression import CHUNK_BYTES, decompressed
from corpus_ops.formats.documents import Batch
from corpus_ops.formats.fields import missing_field, not_a_string
from corpus_ops.formats.row_limits import BLOCK_BYTES, RowLimit
from corpus_ops.formats.sampling import Sample
from corpus_ops.formats.screening import NOT_A_STRING, make_batch, mark_invalid_texts, utf8_fault
from corpus_ops.formats.tables import Path, field_paths, rows_per_batch, split_table

_MAGIC = b"PAR1"
_MOST_ROWS = 1 << 14
_GROWTH = 8
_SAMPLE_BUFFER_BYTES = 4096


def read_parquet(
    file: IO[bytes], compression: str | None, text_field: str, memory: int, sample: Sample | None
) -> Iterator[Callable[[], Batch]]:
    head = file.read(len(_MAGIC))
    file.seek(0)
    # pandas' manual names a Parquet file .parquet.gzip for the compression inside it.
    if compression is None or head == _MAGIC:
        _check_magic(file.read(40))
        yield from _read(_Watched(file), text_field, memory, sample)
        return
    with tempfile.TemporaryFile() as unpacked:  # Parquet is read from its end
        for chunk in decompressed(file, compression, memory):
            if chunk and not unpacked.tell():
                _check_magic(chunk[:40])
            unpacked.write(chunk)
        yield from _read(_Watched(unpacked), text_field, memory, sample)


def _check_magic(head: bytes) -> None:
    if not _MAGIC.startswith(head[: len(_MAGIC)]):
        raise InputError(f"it is not Parquet, as it starts with {head!r}: check `format`")


class _Watched(io.RawIOBase):
    """Remembers a fault of the file itself, since pyarrow raises OSError for bad content too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.fault: Exception | None = None

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> Any:
        return self._call(self._file.read, size)

    def seek(self, offset: int, whence: int = 0) -> Any:
        return self._call(self._file.seek, offset, whence)

    def tell(self) -> Any:
        return self._call(self._file.tell)

    def _call(self, method: Callable[..., Any], *args: int) -> Any:
        try:
            return method(*args)
        except Exception as error:
            self.fault = error
            raise


def _read(file: _Watched, text_field: str, memory: int, sample: Sample | None) -> Iterator[Callable[[], Batch]]:
    buffer_size = _SAMPLE_BUFFER_BYTES if sample else CHUNK_BYTES
    try:
        parquet = pq.ParquetFile(
            pa.PythonFile(file, "r"), buffer_size=buffer_size, pre_buffer=False, page_checksum_verification=True
        )
        if not parquet.metadata.num_rows:
            return
        path, names, row = _text_path(parquet.schema_arrow, text_field), parquet.schema_arrow.names, 1
        wanted = math.ceil(parquet.metadata.num_rows * sample.share) if sample else _MOST_ROWS
        for columns in _slices(parquet, memory, max(1, wanted // 8) if sample else wanted):
            yield partial(_parse, names, columns, path, row, text_field)
            row += len(columns[0])
            if sample and sample.has_documents and row > wanted:
                return
        if row - 1 != parquet.metadata.num_rows:
            raise InputError(f"it is corrupt: it gives {row - 1} of its {parquet.metadata.num_rows} rows")
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if file.fault or isinstance(error, MemoryError):
            raise file.fault or error from None
        raise InputError(f"its Parquet data is truncated or corrupt ({str(error).strip()})") from None


def _text_path(schema: pa.Schema, text_field: str) -> Path:
    fields = {name: (path, kind) for name, path, kind in field_paths(schema)}
    names = sorted(fields, key=lambda name: len(fields[name][0]))
    if text_field not in fields:
        raise InputError("it has " + missing_field(text_field, names))
    path, kind = fields[text_field]
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    if not is_string(values) and not is_binary(values):  # older writers mark no column as text
        raise InputError(not_a_string(text_field, str(kind), names))
    return path


def _slices(parquet: pq.ParquetFile, memory: int, most_rows: int) -> Iterator[list[pa.Array]]:
    """About a block at a time. Stated sizes count a repeated value once, so the rows read so far set the pace."""
    rows, first, by_names = 0, 1, rows_per_batch(name for name, _, _ in field_paths(parquet.schema_arrow))
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        if not group.num_rows:
            continue
        size = max(1, group.total_byte_size)  # not from `group.column`, which aborts the process on damaged statistics
        RowLimit(memory).check(size // group.num_rows, f"a row from row {first} on")
        most = min(max(1, BLOCK_BYTES * group.num_rows // size), _MOST_ROWS, most_rows, by_names)
        rows = min(most, rows or max(1, _GROWTH * BLOCK_BYTES // size))
        for batch in parquet.iter_batches(rows, row_groups=[index], use_threads=False):
            columns = [plain(column) for column in batch.columns]
            size = max(1, sum(column.nbytes for column in columns))
            if size > BLOCK_BYTES:
                RowLimit(memory).check(max(size // len(batch), _longest(columns)), f"a row from row {first} on")
            rows = max(1, min(most, _GROWTH * rows, BLOCK_BYTES * len(batch) // size))
            parquet.reader.set_batch_size(rows)
            first += len(batch)
            yield columns


def _longest(columns: list[pa.Array]) -> int:
    strings = (column for column in columns if is_string(column.type) or is_binary(column.type))
    return max((pc.max(pc.binary_length(column.cast(pa.large_binary()))).as_py() or 0 for column in strings), default=0)


def _parse(names: list[str], columns: list[pa.Array], path: Path, first_row: int, text_field: str) -> Batch:
    text, meta, nulls = split_table(names, columns, path)
    states = nulls * np.uint8(NOT_A_STRING)
    mark_invalid_texts(text, states)
    mark_invalid_texts(meta, states)
    whole_rows = cache(lambda: as_texts(objects(names, columns, len(text))))

    def explain(row: int) -> tuple[str, bytes]:
        fault = utf8_fault(text[row]) or utf8_fault(meta[row])
        return fault or not_a_string(text_field, "null", names), whole_rows()[row]

    return make_batch(text, meta, np.arange(first_row, first_row + len(text)), states, explain)
