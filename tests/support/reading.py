"""Reads bytes as an input file, into plain values."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from corpus_ops.formats.reader import read_batches
from corpus_ops.recipe.reading import ReadSettings

COMPRESSORS = {
    "zst": zstandard.ZstdCompressor(write_checksum=True).compress,
    "gz": lambda data: gzip.compress(data, 1),
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
}


@dataclass
class Read:
    texts: list = field(default_factory=list)
    metas: list = field(default_factory=list)
    lines: list = field(default_factory=list)
    rejected: list = field(default_factory=list)
    empty_lines: list = field(default_factory=list)
    repaired: int = 0
    members: list = field(default_factory=list)  # of each document
    passed_over: dict = field(default_factory=dict)
    meta_corrected: bool = False
    formats: set = field(default_factory=set, compare=False)
    batches: int = field(default=0, compare=False)


def read(content, name="rows.jsonl", memory=1 << 30, **settings):
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    # Parsing comes last and backwards: a batch may depend on neither the file nor the other batches.
    parsers = list(read_batches(file, name, ReadSettings(**settings), memory))
    result = Read(batches=len(parsers))
    for batch in reversed([parse() for parse in reversed(parsers)]):
        documents = batch.documents
        result.texts += [documents.text[row].decode() for row in range(len(documents))]
        result.metas += [documents.meta[row].decode() for row in range(len(documents))]
        result.lines += batch.lines.tolist()
        result.rejected += batch.rejected
        result.empty_lines += batch.empty_lines.tolist()
        result.members += [batch.member] * len(documents)
        result.passed_over |= dict(batch.passed_over)
        result.meta_corrected |= batch.meta_corrected
        result.formats.add(batch.format)
        result.repaired += batch.repaired
    return result


def json_lines(rows, **options):
    return "".join(json.dumps(row, **options) + "\n" for row in rows).encode()


def as_csv(rows, **options):
    content = io.StringIO()
    csv.writer(content, **options).writerows(rows)
    return content.getvalue().encode()


def as_parquet(table, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(table), content, **options)
    return content.getvalue()


def as_arrow(table, writer=pa.ipc.new_stream, rows=None):
    table = pa.table(table)
    content = io.BytesIO()
    with writer(content, table.schema) as stream:
        stream.write_table(table, rows)
    return content.getvalue()


def as_zip(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return content.getvalue()


def as_tar(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()
