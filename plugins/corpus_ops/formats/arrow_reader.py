"""Arrow's own files: the streams that `datasets` saves, and Feather."""

from collections.abc import Iterator
from typing import IO, Any, cast

import pyarrow as pa

from corpus_ops.errors import InputError
from corpus_ops.formats.arrow_json import plain
from corpus_ops.formats.decoding import refuse_other_content
from corpus_ops.formats.documents import Parser
from corpus_ops.formats.input_file import ChunkFile, InputFile, WatchedFile, first_bytes, spooled
from corpus_ops.formats.row_limits import BLOCK_BYTES, RowLimit
from corpus_ops.formats.table_rows import TableRows, check_row_sizes, explained_damage
from corpus_ops.formats.tables import field_paths, rows_per_batch

_FILE_MAGIC = b"ARROW1"
_STREAM_MAGIC = b"\xff\xff\xff\xff"
_HEAD_BYTES = 48
_FIRST_ROWS = 16
_MOST_ROWS = 1 << 14
_GROWTH = 8


class _LimitedFile(WatchedFile):
    """pyarrow reads a record batch in one call, whose size the file states."""

    def __init__(self, file: IO[bytes], memory: int) -> None:
        super().__init__(file)
        self._limit = RowLimit(memory, advice="write it in smaller record batches")

    def read(self, size: int = -1) -> Any:
        self._limit.check(size, "a record batch")
        return super().read(size)


def read_arrow(source: InputFile) -> Iterator[Parser]:
    if not source.compression and not source.depth and first_bytes(source.file, len(_FILE_MAGIC)) == _FILE_MAGIC:
        file = _LimitedFile(source.file, source.memory)
        yield from _read(file, _file_batches(file), source)
        return
    start = source.sample.bytes_read if source.sample else 0
    stream = ChunkFile(source.chunks())
    head = stream.peek(_HEAD_BYTES)
    if head.startswith(_STREAM_MAGIC):
        file = _LimitedFile(cast(IO[bytes], stream), source.memory)
        yield from _read(file, _stream_batches(file, stream), source, start)
    elif head.startswith(_FILE_MAGIC):
        with spooled(iter(lambda: stream.read(BLOCK_BYTES), b"")) as copy:  # this kind is read from its end
            file = _LimitedFile(copy, source.memory)
            yield from _read(file, _file_batches(file), source, start)
    else:
        refuse_other_content(head)
        raise InputError(f"it is truncated or not Arrow, as it starts with {head!r}: check its name and `format`")


def _stream_batches(file: WatchedFile, stream: ChunkFile) -> Iterator[pa.RecordBatch]:
    while stream.peek(1):  # streams may have been joined with `cat`
        yield from pa.ipc.open_stream(pa.PythonFile(file, "r"), options=pa.ipc.IpcReadOptions(use_threads=False))


def _file_batches(file: WatchedFile) -> Iterator[pa.RecordBatch]:
    reader = pa.ipc.open_file(pa.PythonFile(file, "r"), options=pa.ipc.IpcReadOptions(use_threads=False))
    for index in range(reader.num_record_batches):
        yield reader.get_batch(index)


def _read(file: WatchedFile, batches: Iterator[pa.RecordBatch], source: InputFile, start: int = 0) -> Iterator[Parser]:
    """`start` is how much a sample had read before this file."""
    sample = source.sample
    count = 0
    with explained_damage("Arrow", file):
        for batch in batches:
            batch.validate(full=True)  # pyarrow trusts the offsets in a file
            _refuse_unions(batch.schema)
            rows = TableRows(batch.schema, source.settings, rows_before=count)
            wanted = count + len(batch) * (sample.share_since(start) if sample else 1)
            for columns in _slices(batch, count + 1, source.memory, most_rows=max(1, int(wanted - count))):
                yield rows.parser(columns)
                if sample and rows.count >= wanted:
                    sample.stop_if_complete()
            count = rows.count
            start = sample.bytes_read if sample else 0


def _refuse_unions(fields: Any) -> None:
    for field in fields:
        if pa.types.is_union(field.type):
            raise InputError(f"its field {field.name!r} is a union, which is not read: write it with one type")
        _refuse_unions(field.type.field(index) for index in range(field.type.num_fields))


def _slices(batch: pa.RecordBatch, first_row: int, memory: int, most_rows: int) -> Iterator[list[pa.Array]]:
    """About a block at a time. A dictionary's values grow when unfolded, so the rows read so far set the pace."""
    if not batch.num_columns:
        return
    most = min(most_rows, _MOST_ROWS, rows_per_batch(name for name, _, _ in field_paths(batch.schema)))
    rows = most if batch.nbytes <= BLOCK_BYTES and "dictionary" not in str(batch.schema) else min(most, _FIRST_ROWS)
    done = 0
    while done < len(batch):
        # The copy lets go of the rest of the record batch.
        columns = [pa.concat_arrays([plain(column)]) for column in batch.slice(done, rows).columns]
        size = max(1, sum(column.nbytes for column in columns))
        check_row_sizes(columns, size, first_row + done, memory)
        done += len(columns[0])
        rows = max(1, min(most, _GROWTH * rows, BLOCK_BYTES * len(columns[0]) // size))
        yield columns
