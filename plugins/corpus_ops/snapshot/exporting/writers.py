"""Writes one data file of an export, with its sidecars."""

from typing import Protocol

import numpy as np

from corpus_ops.formats.token_files import TokenLayout
from corpus_ops.snapshot.exporting.rows import ExportRows
from corpus_ops.snapshot.exporting.summed_files import SummedFiles
from corpus_ops.texts import Texts

_ROW_GROUP_BYTES = 8 << 20


class DataWriter(Protocol):
    path: str

    def write(self, rows: ExportRows) -> None: ...
    def finish(self) -> None: ...


class TokenWriter:
    def __init__(
        self, files: SummedFiles, stem: str, likely_tokens: int, *, layout: TokenLayout, vocab_size: int, tokenizer: str
    ) -> None:
        self.path = stem + layout.suffix
        self._files = files
        self._stem = stem
        self._layout = layout
        self._vocab_size = vocab_size
        self._tokenizer = tokenizer
        self._lengths = bytearray()
        self._header = layout.header(likely_tokens, vocab_size)
        self._file = files.open(self.path)
        self._file.write(self._header)

    def write(self, rows: ExportRows) -> None:
        [tokens] = rows.columns
        self._file.write(tokens.data[tokens.offsets[0] : tokens.offsets[-1]].data)
        self._lengths += rows.facts["tokens"].tobytes()

    def finish(self) -> None:
        lengths = np.frombuffer(self._lengths, "<u4")
        if (header := self._layout.header(int(lengths.sum(dtype=np.int64)), self._vocab_size)) != self._header:
            self._file.replace_start(header)
        self._file.commit()
        for suffix, chunks in self._layout.sidecars(lengths, self._vocab_size, self._tokenizer).items():
            self._files.write(self._stem + suffix, chunks)


class ParquetWriter:
    """Metadata is a column of JSON text, so that rows of any shape share one schema."""

    def __init__(self, files: SummedFiles, stem: str, likely_tokens: int, *, sources: list[str]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self.path = f"{stem}.parquet"
        self._file = files.open(self.path)
        self._sources = [source.encode() for source in sources]
        self._schema = pa.schema([(name, pa.large_string()) for name in ("text", "meta", "source")])
        self._writer = pq.ParquetWriter(
            self._file,
            self._schema,
            compression="zstd",
            memory_pool=pa.system_memory_pool(),  # its own pool keeps what it has freed
            use_dictionary=["source"],
            write_statistics=["source"],
            store_schema=False,  # readers then see plain strings
        )
        self._pending: list[ExportRows] = []
        self._room = _ROW_GROUP_BYTES

    def write(self, rows: ExportRows) -> None:
        """Content alone decides where a row group ends, so the bytes do not depend on how the rows arrive."""
        ends = np.cumsum(sum(column.sizes for column in rows.columns))
        start = 0
        while start < len(rows):
            before = int(ends[start - 1]) if start else 0
            stop = min(int(ends.searchsorted(before + self._room)) + 1, len(rows))
            self._room -= int(ends[stop - 1]) - before
            if self._room > 0:
                self._pending.append(rows.take(np.arange(start, stop)))  # a copy lets go of the window
            else:
                self._pending.append(rows.slice(start, stop))
                self._write_row_group()
            start = stop

    def finish(self) -> None:
        if self._pending:
            self._write_row_group()
        self._writer.close()
        self._file.commit()

    def _write_row_group(self) -> None:
        import pyarrow as pa

        rows = ExportRows.gather(self._pending)
        sources = Texts.of([self._sources[number] for number in rows.facts["source"].tolist()])
        columns = [
            pa.LargeStringArray.from_buffers(len(rows), pa.py_buffer(column.offsets), pa.py_buffer(column.data))
            for column in (*rows.columns, sources)
        ]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=self._schema))
        self._pending = []
        self._room = _ROW_GROUP_BYTES
