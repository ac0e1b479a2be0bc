"""A store of each format version must open, whole, and be carried on."""

import json
import shutil
from pathlib import Path

import pytest

from corpus_ops import Snapshot
from corpus_ops.store.layout import FORMAT_VERSION
from support.corpora import DATES, command_json, contents_of, file_states, text, write_rows


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / f"fixtures/store-format-{request.param}.tar.xz", tmp_path)
    return tmp_path


@pytest.mark.parametrize("tag", ["first", "latest"])
def test_it_reads_as_when_it_was_written(folder, tag):
    assert contents_of(Snapshot.open(folder / "store", tag)) == json.loads((folder / "contents.json").read_text())[tag]
    assert not command_json("verify", "--store", folder / "store", "--tag", tag)["damaged"]


def test_a_new_drop_joins_it_without_the_old_sources(folder):
    before, files = Snapshot.open(folder / "store"), file_states(folder / "store")
    shutil.rmtree(folder / "drops")
    write_rows(folder / "drops" / DATES[2] / "a.jsonl", [0, 3, text(1000, 300) + " once more", 3000])

    summary = command_json("run", "--recipe", folder / "recipe.toml")

    assert summary["tokenizer"] == before.summary["tokenizer"] and summary["seed"] == before.summary["seed"]
    assert set(summary["token_files"]) > set(before.token_files)
    assert files.items() <= file_states(folder / "store").items()
    assert summary["documents"]["kept"] == before.counts["kept"] + 1
    for reason in ("duplicate", "near_duplicate", "blocked"):
        assert summary["documents"]["dropped"][reason] == before.counts["dropped"][reason] + 1
