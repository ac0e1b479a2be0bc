import json
import shutil
from pathlib import Path

import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import DamagedError, SettingsError, TransientError
from corpus_ops.pipeline import STAGES, open_store, run_stage
from corpus_ops.stages.request import Request
from corpus_ops.store import leases
from support.corpora import (
    DATES,
    command,
    command_json,
    file_states,
    output_bytes,
    read_lines,
    read_megatron,
    recipe_for,
    text,
    texts_in,
    write_drops,
    write_rows,
)

SETTINGS = {"shuffle__partitions": 2, "clean__max_rejected": 0.1}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    write_rows(write_drops(folder / "drops") / DATES[2] / "odd.jsonl", ["", b"nonsense\n", "\x1b[2J cleared"])
    run(recipe_for(folder, **SETTINGS))
    return folder


@pytest.fixture
def store(original, tmp_path):
    return Path(shutil.copytree(original / "store", tmp_path / "store"))


@pytest.fixture
def recipe(original, store):
    return recipe_for(original, str(store), **SETTINGS)


def flip_a_byte(path):
    data = bytearray(Path(path).read_bytes())
    data[len(data) // 2] ^= 1
    Path(path).write_bytes(data)


def test_show(store):
    (corpus,) = command_json("show", "--store", store)["corpora"]
    assert corpus["tags"] == {"latest": Snapshot.open(store).id}
    assert [(drop["date"], drop["documents"]["kept"]) for drop in corpus["drops"]] == list(
        zip(DATES, [80, 60, 61], strict=False)
    )
    assert corpus["shown"]["tokenizer"] in command("show", "--store", store).stdout


def test_why_leads_to_the_place_and_to_the_winner(store):
    answer = command_json("why", text(70), "--store", store)
    kept, lost = answer["occurrences"]
    assert (kept["verdict"], kept["drop"], kept["line"]) == ("kept", DATES[0], 31)
    assert (lost["verdict"], lost["line"], lost["winner"]["file"]) == ("duplicate", 11, kept["file"])
    (place,) = kept["places"]
    assert json.loads(read_lines(place["partition"])[place["line"] - 1])["text"] == text(70)
    assert command_json("locate", place["token_file"], place["offset"])["text"] == text(70)

    assert command_json("why", answer["digest"], "--store", store) == answer
    assert command_json("why", "--text", "-", "--store", store, stdin=text(70)) == answer
    assert command_json("why", f"{DATES[1]}/a.jsonl.zst:11", "--store", store)["occurrences"] == [lost]
    assert "lost to" in command("why", text(70), "--store", store).stdout


def test_why_explains_rows_that_are_no_documents(store):
    empty, rejected = (command_json("why", f"odd.jsonl:{line}", "--store", store)["occurrences"][0] for line in (1, 2))
    assert (empty["verdict"], rejected["verdict"]) == ("empty", "rejected")
    assert b"nonsense" in Path(rejected["kept_aside_in"]).read_bytes()
    assert "Never read" in command("why", "unknown", "--store", store).stdout
    assert "could be" in command("why", "b.jsonl:1", "--store", store, status=2).stderr
    assert "past the end" in command("why", "odd.jsonl:9", "--store", store, status=2).stderr


def test_locate_finds_each_end_of_each_document(store):
    snapshot, offset = Snapshot.open(store), 0
    rows = map(json.loads, read_lines(snapshot.partitions[-1]))
    for ids, row in zip(read_megatron(snapshot.token_files[-1]), rows, strict=True):
        for at in offset, offset + len(ids) - 1:
            found = command_json("locate", snapshot.token_files[-1], at)
            assert {"text": found["text"], "meta": found["meta"]} == row
            assert f"{Path(found['file']).name}:{found['line']}" == row["meta"]["at"]
        offset += len(ids)
    assert "no offset" in command("locate", snapshot.token_files[-1], offset, status=2).stderr


def test_corpus_text_cannot_steer_the_terminal(store):
    (place,) = command_json("why", "odd.jsonl:3", "--store", store)["occurrences"][0]["places"]
    assert "\\x1b[2J cleared" in command("locate", place["token_file"], place["offset"]).stdout


@pytest.mark.parametrize(
    "patterns",
    [
        "raw/* scans/*/index/*.rows partitions/*02-*/train/* tokens/*/train/*.idx tokenizers/*/tokenizer.json",
        "verdicts/*/manifest.json tokenizers/*/manifest.json tokens/*/train/*.bin",
        "snapshots/*/manifest.json",
    ],
)
def test_verify_names_all_damage_and_the_next_run_mends_it(store, recipe, patterns):
    expected = output_bytes(Snapshot.open(store))
    damaged = {min(store.glob(pattern)) for pattern in patterns.split()}
    for path in damaged:
        flip_a_byte(path)
    assert {Path(each["file"]) for each in command_json("verify", "--repair", "--store", store)["damaged"]} == damaged
    run(recipe)
    assert output_bytes(Snapshot.open(store)) == expected
    assert "is whole" in command("verify", "--store", store).stdout


def test_damage_is_noticed_when_a_file_is_used(store, recipe):
    snapshot = Snapshot.open(store)
    flip_a_byte(snapshot.partitions[0])
    flip_a_byte(snapshot.token_files[1])
    with pytest.raises(DamagedError, match=snapshot.partitions[0]):
        list(snapshot.documents())
    with pytest.raises(DamagedError, match=snapshot.partitions[0]):
        run(recipe.with_settings({"tokens.format": "llm.c"}))
    with pytest.raises(DamagedError, match=snapshot.token_files[1]):
        list(snapshot.batches(16))
    with pytest.raises(DamagedError, match=snapshot.token_files[1]):
        snapshot.token_arrays()[1]
    assert len(command_json("verify", "--store", store, status=1)["damaged"]) == 2
    Path(snapshot.token_files[2]).unlink()
    with pytest.raises(DamagedError, match="is missing"):
        run(recipe)


def test_a_newer_store_is_refused_by_name(store, recipe):
    (store / "corpus-ops.json").write_text('{"format": 99}')
    for use in lambda: run(recipe), lambda: Snapshot.open(store):
        with pytest.raises(SettingsError, match=r"corpus-ops\.json has store format version 99"):
            use()


def test_what_is_forgotten_stays_out_and_gc_frees_it(store, recipe):
    old = Snapshot.open(store)
    assert command_json("forget", DATES[0], "--store", store)["snapshots"] == [{"id": old.id, "tags": ["latest"]}]
    assert old.id in command("forget", "odd.jsonl", "--store", store).stdout
    new = run(recipe)
    assert sorted(texts_in(new.partitions)) == sorted(map(text, range(60, 200)))
    assert run(recipe).id == new.id

    assert command_json("gc", "--delete", "--store", store)["snapshots"] == []
    assert command_json("verify", "--tag", old.id, "--store", store)["ok"]
    users = [store / "notes.txt", store / "raw/notes.txt", Path(old.partitions[0]).with_name("file_9.jsonl.zst")]
    for path in users:
        path.write_text("mine")
    before = file_states(store)
    plan = command_json("gc", "--keep-days", 0, "--store", store)
    assert (plan["snapshots"], file_states(store)) == ([old.id], before)
    command("gc", "--keep-days", 0, "--delete", "--store", store)
    assert not any(Path(path).exists() for path in [*plan["files"], old.partitions[0], old.token_files[0]])
    assert all(path.exists() for path in users)
    assert len(list(store.glob("raw/" + "?" * 64))) == 2
    assert command_json("verify", "--store", store)["ok"]
    assert "Nothing to free" in command("gc", "--keep-days", 0, "--store", store).stdout


def test_gc_and_runs_keep_apart(store, recipe):
    request = Request(recipe.with_settings({"shuffle.seed": 1}))
    uri = run_stage("download", request, None).uri
    assert request.run_id in command("gc", "--delete", "--store", store, status=1).stderr
    with leases.holding_for_gc(open_store(request)), pytest.raises(TransientError, match="gc is at work"):
        run_stage("dedup", request, uri)
    for stage in STAGES[1:]:
        uri = run_stage(stage, request, uri).uri
    command("gc", "--delete", "--store", store)
