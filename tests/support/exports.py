"""A corpus of several sources and nights, and plain readers of its exports."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from corpus_ops import Recipe
from support.corpora import DATES, command_json, read_megatron, text, write_rows

END, BEGIN = "<|endoftext|>", "<s>"
MIX = {"web": 0.5, "code": 0.3, "wiki": 0.2}
MIX_OPTION = ("--mix", ",".join(f"{source}={share}" for source, share in MIX.items()))


def write_sources(folder):
    """Two full nights, a tiny one, and one of duplicates. A text starts with the name of its source."""
    for source, count in {"web": 1200, "code": 600, "wiki": 150}.items():
        texts = [f"{source} {text(number, 300 if number % 50 else 3000)}" for number in range(count)]
        for date, rows in zip(DATES, [texts[1::2], texts[2::2], texts[:1], texts[:9]], strict=True):
            write_rows(folder / source / date / "a.jsonl", rows)


def mixed_recipe(folder, **settings):
    base = {
        "workers": 1,
        "sources": [{"name": source, "uri": source} for source in MIX],
        "shuffle": {"holdout": 0.1, "partitions": 2},
        "tokenizer": {"kind": "bytes", "special_tokens": [END, BEGIN]},
    }
    return Recipe.from_dict(base, folder).with_settings(
        {key.replace("__", "."): each for key, each in settings.items()}
    )


def export(snapshot, out, *options):
    return command_json("export", out, "--store", snapshot.summary["store"], "--tag", snapshot.id, *options)


def stored_ids(path, summary):
    """The ids of each document as the file has them."""
    if summary["format"] == "megatron":
        return read_megatron(path)
    width = 2 if summary["vocab_size"] <= 1 << 16 else 4
    if summary["format"] == "datatrove":
        ids, ends = np.fromfile(path, f"<u{width}"), np.fromfile(f"{path}.index", "<u8")
        assert ends[-1] == len(ids) == int(Path(f"{path}.metadata").read_text().split("\n")[1])
        return np.split(ids, ends[:-1].astype(int))
    ids = np.fromfile(path, f"<u{width}", offset=1024)
    assert np.fromfile(path, "<i4", 3).tolist() == [*{2: (20240520, 1), 4: (20240801, 7)}[width], len(ids)]
    before, *documents = np.split(ids, np.flatnonzero(ids == (summary["begin_id"] or summary["end_id"])))
    assert not len(before)
    return documents


def exported_texts(snapshot, summary, key="files"):
    if summary["format"] == "parquet":
        return [each for path in summary[key] for each in pq.read_table(path)["text"].to_pylist()]
    return [snapshot.tokenizer.decode(ids) for path in summary[key] for ids in stored_ids(path, summary)]


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_whole(files):
    """`files` holds the bytes of one export by path, and nothing else."""
    sums = dict(line.split("  ")[::-1] for line in files["SHA256SUMS"].decode().splitlines())
    assert set(files) == {*sums, "SHA256SUMS", "export.json"}
    assert sums == {path: hashlib.sha256(files[path]).hexdigest() for path in sums}
    assert json.loads(files["export.json"])["sizes"] == {path: len(files[path]) for path in [*sums, "SHA256SUMS"]}
