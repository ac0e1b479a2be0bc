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


def token_files(summary):
    return {*summary["token_files"], *summary["holdout_token_files"]}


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
    assert token_files(summary) > token_files(before.summary)
    assert files.items() <= file_states(folder / "store").items()
    assert summary["documents"]["kept"] == before.counts["kept"] + 1
    for reason in ("duplicate", "near_duplicate", "blocked"):
        assert summary["documents"]["dropped"][reason] == before.counts["dropped"][reason] + 1


def test_its_first_run_keeps_the_tokenizer_the_files_the_tags_and_what_was_forgotten(folder):
    before = {tag: Snapshot.open(folder / "store", tag) for tag in ("first", "latest")}
    files = file_states(folder / "store")
    for _ in range(2):
        summary = command_json("run", "--recipe", folder / "recipe.toml")
        for key in ("tokenizer", "partitions", "holdout", "token_files", "holdout_token_files", "documents"):
            assert summary[key] == before["latest"].summary[key]
        assert files.items() <= file_states(folder / "store").items()
    assert summary["up_to_date"] and not summary["notices"]
    assert Snapshot.open(folder / "store", "first").id == before["first"].id

    command_json("gc", "--delete", "--keep-days", 0, "--recipe", folder / "recipe.toml")
    write_rows(folder / "drops" / DATES[2] / "a.jsonl", [3000])
    shutil.copy(folder / "drops" / DATES[1] / "unwanted.jsonl", folder / "drops" / DATES[2] / "renamed.jsonl")
    summary = command_json("run", "--recipe", folder / "recipe.toml")
    assert token_files(summary) > token_files(before["latest"].summary)
    assert summary["documents"]["read"] == before["latest"].counts["read"] + 1
    for tag in ("first", "latest"):
        assert command_json("verify", "--store", folder / "store", "--tag", tag)["ok"]
    (place,) = command_json("why", text(1), "--recipe", folder / "recipe.toml")["occurrences"][0]["places"][:1]
    assert command_json("locate", place["token_file"], place["offset"])["text"] == text(1)


def test_its_tokenizer_folder_gains_the_end_token(folder):
    from transformers import AutoTokenizer

    command_json("run", "--recipe", folder / "recipe.toml")
    snapshot = Snapshot.open(folder / "store")
    loaded = AutoTokenizer.from_pretrained(Path(snapshot.summary["tokenizer"]).parent)
    assert loaded.eos_token_id == snapshot.end_id
    spelled = text(5) + "<|endoftext|>"
    assert loaded(spelled).input_ids == snapshot.tokenizer.encode(spelled).tolist()
