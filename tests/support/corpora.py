"""Small corpora on disk, and plain readers of what a run makes of them."""

import gzip
import io
import json
import random
import re
import struct
from pathlib import Path

import numpy as np
import zstandard
from click.testing import CliRunner

from corpus_ops import Recipe
from corpus_ops.cli import main

WORDS = re.findall("[^ ]+", 'the river runs slow under old bridges 문서를 섞고 नमस्ते 東京 naïve 2026 don\'t "q" \\ \n')
DATES = ["2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04"]


def text(number, words=30):
    """The same text for the same number."""
    chance = random.Random(number)
    return " ".join([f"document {number}", *chance.choices(WORDS, k=chance.randint(1, 2 * words))])


def write_rows(path, rows):
    """A number stands for its `text`, a string for a row with that text."""
    rows = [text(row) if isinstance(row, int) else row for row in rows]
    rows = [
        {"text": row, "meta": {"at": f"{path.name}:{n}"}} if isinstance(row, str) else row
        for n, row in enumerate(rows, 1)
    ]
    data = b"".join(row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes({".zst": zstandard.compress, ".gz": gzip.compress}.get(path.suffix, bytes)(data))
    return path


def write_drops(folder, dates=DATES[:3]):
    """Each drop repeats a quarter of the one before."""
    for date in dates:
        first = 60 * DATES.index(date)
        write_rows(folder / date / "a.jsonl.zst", range(first, first + 40))
        write_rows(folder / date / "b.jsonl", range(first + 40, first + 80))
    return folder


def recipe_for(folder, store="store", **settings):
    """Reads `folder`/drops. `shuffle__seed=7` sets shuffle.seed."""
    base = {"store": store, "workers": 1, "sources": [{"name": "web", "uri": "drops"}], "tokenizer": {"kind": "bytes"}}
    return Recipe.from_dict(base, folder).with_settings(
        {key.replace("__", "."): value for key, value in settings.items()}
    )


def read_lines(path):
    data = Path(path).read_bytes()
    if path.endswith(".zst"):
        data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()
    return (gzip.decompress(data) if path.endswith(".gz") else data).split(b"\n")[:-1]


def texts_in(paths):
    return [json.loads(line)["text"] for path in paths for line in read_lines(path)]


def read_megatron(path):
    """The ids of each document, as the .idx beside `path` delimits them."""
    index = Path(path).with_suffix(".idx").read_bytes()
    _, _, code, count, _ = struct.unpack_from("<9sQBQQ", index)
    lengths, offsets = np.frombuffer(index, "<i4", count, 34), np.frombuffer(index, "<i8", count, 34 + 4 * count)
    data, dtype = Path(path).read_bytes(), {8: "<u2", 4: "<i4"}[code]
    return [np.frombuffer(data, dtype, length, offset) for length, offset in zip(lengths, offsets, strict=True)]


def output_bytes(snapshot):
    """All that is promised to be the same, by its path in the store."""
    summary = snapshot.summary
    listed = [path for key in ("partitions", "holdout", "token_files", "holdout_token_files") for path in summary[key]]
    paths = {
        Path(summary["tokenizer"]),
        *(path for folder in {Path(p).parent for p in listed} for path in folder.iterdir()),
    }
    return {str(path.relative_to(summary["store"])): path.read_bytes() for path in paths}


def contents_of(snapshot):
    """What a reader gets, as plain values."""
    return {
        "counts": snapshot.counts,
        "documents": list(snapshot.documents()),
        "holdout": list(snapshot.documents(holdout=True)),
        "batches": [batch.tolist() for batch in snapshot.batches(64)],
        "encoded": snapshot.tokenizer.encode(text(0)).tolist(),
    }


def file_states(folder):
    """Enough to notice a file that was written again."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "runs")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def command(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def command_json(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)
