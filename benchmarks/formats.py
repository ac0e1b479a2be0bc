"""Times the reader of each format beside Polars', both on one thread, in CPU seconds per GB of uncompressed input.

    python benchmarks/formats.py CORPUS POLARS_ENVIRONMENT [--megabytes 30] [--only PART_OF_A_NAME]

CORPUS is a folder of .jsonl.zst files, and POLARS_ENVIRONMENT a virtual environment with polars installed.
The last column is the cost of writing the documents as partition rows.
"""

import argparse
import csv
import gzip
import io
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from corpus_ops.formats.partitions import encode_rows
from corpus_ops.formats.reader import read_batches
from corpus_ops.recipe.reading import ReadSettings

RUNS = 3
TINY_FILES = 2000
POLARS = """
import json, sys, time, polars as pl
readers = {
    "jsonl": pl.read_ndjson, "json": pl.read_json, "parquet": pl.read_parquet,
    "csv": lambda path: pl.read_csv(path, infer_schema=False), "txt": pl.read_lines,
}
results = {}
for path in sys.argv[2:]:
    times = []
    for _ in range(int(sys.argv[1])):
        start = time.process_time()
        rows = len(readers[path.rpartition("/")[2].split(".")[1]](path))
        times.append(time.process_time() - start)
    results[path] = min(times), rows
print(json.dumps(results))
"""


def load_rows(corpus, size):
    rows = []
    for path in sorted(corpus.rglob("*.jsonl.zst")):
        with zstandard.open(path, "rt", encoding="utf-8", newline="\n") as lines:
            for line in lines:
                rows.append(json.loads(line))
                if (size := size - len(line)) < 0:
                    return rows
    return rows


def as_jsonl(rows, ensure_ascii=False):
    return "".join(json.dumps(row, ensure_ascii=ensure_ascii) + "\n" for row in rows).encode()


def as_csv(rows):
    content = io.StringIO()
    csv.writer(content).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return content.getvalue().encode()


def samples(rows):
    """By file name, a function that gives the uncompressed content, or the rows of a Parquet file."""
    flat = [{"text": row["text"], "timestamp": "2019-04-25T12:57:54Z", "url": str(row["meta"])} for row in rows]
    pieces = [row["text"][at : at + 140] for row in rows[::3] for at in range(0, len(row["text"]), 140)]
    tweets = [{"id": 10**17 + n, "text": text, "lang": "en"} for n, text in enumerate(pieces) if text.strip()]
    to_cjk = {code: 0x4E00 + 97 * code for code in range(ord("A"), ord("z") + 1)}
    return {
        "documents.jsonl": lambda: as_jsonl(rows),
        "documents.jsonl.zst": lambda: as_jsonl(rows),
        "flat.jsonl": lambda: as_jsonl(flat),
        "flat-escaped.jsonl.gz": lambda: as_jsonl(flat, True),
        "tweets.jsonl": lambda: as_jsonl(tweets),
        "cjk-escaped.jsonl": lambda: as_jsonl([{"text": row["text"].translate(to_cjk)} for row in rows[::4]], True),
        "array.json": lambda: json.dumps(rows, ensure_ascii=False).encode(),
        "flat.csv": lambda: as_csv(flat),
        "tweets.csv": lambda: as_csv(tweets),
        "documents.parquet": lambda: rows,
        "tweets.parquet": lambda: tweets,
        "lines.txt": lambda: "\n".join(" ".join(row["text"].split()) for row in tweets).encode(),
    }


def write(path, content):
    """Returns the uncompressed size."""
    if path.suffix == ".parquet":
        pq.write_table(table := pa.Table.from_pylist(content), path)
        return table.nbytes
    compress = {".zst": zstandard.compress, ".gz": lambda data: gzip.compress(data, 1)}.get(path.suffix, bytes)
    path.write_bytes(compress(content))
    return len(content)


def time_ours(path):
    """Seconds in the iterator, in parsing and in writing rows, and the count of documents."""
    settings = ReadSettings(format="lines" if path.suffix == ".txt" else None)
    seconds = [0.0, 0.0, 0.0]
    documents = 0
    start = time.process_time()

    def lap(part):
        nonlocal start
        seconds[part] += (now := time.process_time()) - start
        start = now

    with path.open("rb") as file:
        for parse in read_batches(file, path.name, settings, memory=1 << 30):
            lap(0)
            batch = parse()
            lap(1)
            encode_rows(batch.documents)
            lap(2)
            documents += len(batch.documents) + len(batch.empty_lines)
    return *seconds, documents


def time_tiny_files():
    row = b'{"text":"A short document."}\n'
    tiny = {"a.txt": row, "a.jsonl": row, "a.json.gz": gzip.compress(row), "a.jsonl.zst": zstandard.compress(row)}
    for name, content in {**tiny, "a.csv": b"id,text\n1,A short document.\n"}.items():
        for count in (1, TINY_FILES):
            start = time.process_time()
            for _ in range(count):
                for parse in read_batches(io.BytesIO(content), name, ReadSettings(), 1 << 30):
                    parse()
        print(f"a tiny {name:16} {(time.process_time() - start) / TINY_FILES * 1e6:5.0f} microseconds")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("polars", type=Path)
    parser.add_argument("--megabytes", type=int, default=30)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        makers = samples(load_rows(options.corpus, options.megabytes * 10**6))
        sizes = {
            Path(folder, name): write(Path(folder, name), make())
            for name, make in makers.items()
            if options.only in name
        }
        command = [options.polars / "bin/python", "-c", POLARS, str(RUNS), *sizes]
        polars = json.loads(subprocess.check_output(command, env={**os.environ, "POLARS_MAX_THREADS": "1"}))
        print(f"{'file':24}{'MB':>5}{'in order':>10}{'parsing':>10}{'together':>10}{'Polars':>10}{'writing':>10}")
        for path, size in sizes.items():
            in_order, parsing, writing, documents = min((time_ours(path) for _ in range(RUNS)), key=sum)
            theirs, rows = polars[str(path)]
            if rows != documents:
                raise SystemExit(f"{path.name}: Polars reads {rows} rows, and we read {documents}")
            costs = "".join(
                f"{part / size * 1e9:10.2f}" for part in (in_order, parsing, in_order + parsing, theirs, writing)
            )
            print(f"{path.name:24}{size / 1e6:5.0f}{costs}")
    time_tiny_files()


if __name__ == "__main__":
    main()
