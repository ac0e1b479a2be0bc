"""Parquet, through pyarrow."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_ops.errors import InputError
from corpus_ops.formats.arrow_json import plain
from corpus_ops.formats.arrow_times import with_far_times
from corpus_ops.formats.decoding import refuse_other_content
from corpus_ops.formats.decompression import CHUNK_BYTES
from corpus_ops.formats.documents import Parser
from corpus_ops.formats.input_file import InputFile, WatchedFile, first_bytes, spooled
from corpus_ops.formats.row_limits import BLOCK_BYTES, RowLimit
from corpus_ops.formats.sampling import Sample
from corpus_ops.formats.table_rows import TableRows, check_row_sizes, explained_damage
from corpus_ops.formats.tables import field_paths, rows_per_batch

_MAGIC = b"PAR1"
_HEAD_BYTES = 48
_MOST_ROWS = 1 << 14
_GROWTH = 8
_SAMPLE_BUFFER_BYTES = 4096
_SLICES_PER_SAMPLE = 8

_Slice = tuple[list[pa.Array], bool]  # the columns, and whether they hold a time that nanoseconds cannot


def read_parquet(source: InputFile) -> Iterator[Parser]:
    sample = source.sample
    start = sample.bytes_read if sample else 0
    head = first_bytes(source.file, _HEAD_BYTES)
    # pandas' manual names a Parquet file .parquet.gzip for the compression inside it.
    is_packed = source.compression and not head.startswith(_MAGIC)
    if not is_packed and not source.depth:
        _check_magic(head)
        yield from _read(source.file, source, sample.share if sample else 1)
        return
    chunks = source.chunks() if is_packed else iter(partial(source.file.read, CHUNK_BYTES), b"")
    with spooled(_checked(chunks)) as copy:  # Parquet is read from its end
        yield from _read(copy, source, sample.share_since(start) if sample else 1)


def _checked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(filter(None, chunks), b"")
    _check_magic(first[:_HEAD_BYTES])
    yield first
    yield from chunks


def _check_magic(head: bytes) -> None:
    if not _MAGIC.startswith(head[: len(_MAGIC)]):
        refuse_other_content(head)
        raise InputError(f"it is not Parquet, as it starts with {head!r}: check its name and `format`")


def _read(file: IO[bytes], source: InputFile, share: float) -> Iterator[Parser]:
    watched = WatchedFile(file)
    with explained_damage("Parquet", watched):
        parquet = _Parquet(watched, _SAMPLE_BUFFER_BYTES if source.sample else CHUNK_BYTES)
        total = parquet.file.metadata.num_rows
        if not total:
            return
        rows = TableRows(parquet.file.schema_arrow, source.settings)
        if source.sample and share < 1:
            for columns, has_far_times in _sampled_slices(parquet, source.memory, source.sample, share):
                yield rows.parser(columns, meta_corrected=has_far_times)
            return
        for columns, has_far_times in _slices(parquet, range(parquet.file.num_row_groups), source.memory, _MOST_ROWS):
            yield rows.parser(columns, meta_corrected=has_far_times)
        if rows.count != total:
            raise InputError(f"it is corrupt: it gives {rows.count} of its {total} rows")


class _Parquet:
    """INT96 times wrap around when read in nanoseconds, so their columns are read in milliseconds as well."""

    def __init__(self, file: WatchedFile, buffer_size: int) -> None:
        open_file = partial(
            pq.ParquetFile,
            pa.PythonFile(file, "r"),
            buffer_size=buffer_size,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        self.file = open_file()
        self._coarse = open_file(metadata=self.file.metadata, coerce_int96_timestamp_unit="ms")
        pairs = zip(self.file.schema_arrow, self._coarse.schema_arrow, strict=True)
        names = {fine.name for fine, coarse in pairs if fine.type != coarse.type}
        self._int96_columns = [index for index, name in enumerate(self.file.schema_arrow.names) if name in names]
        self._int96_leaves = [leaf for leaf, path in enumerate(self.file.reader.column_paths) if path[0] in names]

    def set_rows(self, rows: int) -> None:
        self.file.reader.set_batch_size(rows)
        self._coarse.reader.set_batch_size(rows)

    def slices(self, group: int, rows: int) -> Iterator[tuple[list[pa.Array], int, bool]]:
        """The columns, their size as read, and whether they hold a time that nanoseconds cannot."""
        coarse_batches = self._coarse.reader.iter_batches(rows, [group], self._int96_leaves, use_threads=False)
        for batch in self.file.iter_batches(rows, row_groups=[group], use_threads=False):
            columns = [plain(column) for column in batch.columns]
            size = sum(column.nbytes for column in columns)
            has_far_times = False
            coarse_columns = next(coarse_batches).columns if self._int96_columns else []
            for index, coarse in zip(self._int96_columns, coarse_columns, strict=True):
                if (exact := with_far_times(columns[index], coarse)) is not None:
                    columns[index] = exact
                    has_far_times = True
            yield columns, max(1, size), has_far_times


def _sampled_slices(parquet: _Parquet, memory: int, sample: Sample, share: float) -> Iterator[_Slice]:
    metadata = parquet.file.metadata
    group_rows = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
    for group, left in sample.rows_by_group(group_rows, share).items():
        most_rows = min(max(1, left // _SLICES_PER_SAMPLE), _MOST_ROWS)
        for columns, has_far_times in _slices(parquet, [group], memory, most_rows):
            yield [column.slice(0, left) for column in columns], has_far_times
            if (left := left - len(columns[0])) <= 0:
                break


def _slices(parquet: _Parquet, groups: Iterable[int], memory: int, most_rows: int) -> Iterator[_Slice]:
    """About a block at a time. Stated sizes count a repeated value once, so the rows read so far set the pace."""
    most_rows = min(most_rows, rows_per_batch(name for name, _, _ in field_paths(parquet.file.schema_arrow)))
    rows = 0
    first_row = 1
    for index in groups:
        group = parquet.file.metadata.row_group(index)
        if not group.num_rows:
            continue
        stated = max(1, group.total_byte_size)  # not from `group.column`, which aborts the process on bad statistics
        RowLimit(memory).check(stated // group.num_rows, f"a row from row {first_row} on")
        most = min(max(1, BLOCK_BYTES * group.num_rows // stated), most_rows)
        rows = min(most, rows or max(1, _GROWTH * BLOCK_BYTES // stated))
        for columns, size, has_far_times in parquet.slices(index, rows):
            check_row_sizes(columns, size, first_row, memory)
            rows = max(1, min(most, _GROWTH * rows, BLOCK_BYTES * len(columns[0]) // size))
            parquet.set_rows(rows)
            first_row += len(columns[0])
            yield columns, has_far_times
