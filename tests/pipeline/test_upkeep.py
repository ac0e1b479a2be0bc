"""gc and repairs, in the cases that are easy to get wrong."""

import json
import resource
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from corpus_ops import Snapshot, run
from corpus_ops.pipeline import run_stage
from corpus_ops.stages.request import Request
from corpus_ops.store.sealing import seal
from support.corpora import DATES, command, command_json, file_states, recipe_for, write_drops, write_rows


def edit(path, change):
    """Write a manifest or log entry as a run with another clock or other libraries would have."""
    body = json.loads(path.read_text())["body"]
    change(body)
    path.write_bytes(seal(body))


def shift_log(store, days):
    time = (datetime.now(UTC) + timedelta(days)).isoformat()
    for path in store.glob("corpora/*/log/*"):
        edit(path, lambda entry: entry.update(time=time))


def freed(store, *options):
    return command_json("gc", "--store", store, *options)["snapshots"]


def test_a_snapshot_ages_from_when_it_lost_its_last_tag(tmp_path):
    store = tmp_path / "store"
    write_rows(tmp_path / "drops/a.jsonl", [1])
    old = run(recipe_for(tmp_path))
    shift_log(store, -100)
    write_rows(tmp_path / "drops/b.jsonl", [2])
    run(recipe_for(tmp_path))
    assert freed(store) == []
    shift_log(store, -31)
    assert freed(store) == [old.id]


def test_each_corpus_keeps_its_snapshots_for_its_own_days(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [1])
    recipes = [recipe_for(tmp_path, name=name, keep_days=days) for name, days in (("brief", 0), ("long", 365))]
    brief, long = map(run, recipes)
    write_rows(tmp_path / "drops/b.jsonl", [2])
    list(map(run, recipes))
    shift_log(tmp_path / "store", -100)
    (tmp_path / "brief.toml").write_text('name = "brief"\nkeep_days = 0\nsources = [{name = "web", uri = "drops"}]')
    assert freed(tmp_path / "store") == freed(tmp_path / "store", "--recipe", tmp_path / "brief.toml") == [brief.id]
    assert freed(tmp_path / "store", "--keep-days", 1) == sorted([brief.id, long.id])


def test_gc_plans_without_writing_and_deletes_without_room_for_a_byte(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [1])
    old = run(recipe_for(tmp_path))
    run(recipe_for(tmp_path, shuffle__seed=7))
    folders = {path: path.stat().st_mtime_ns for path in (tmp_path / "store").rglob("*")}
    assert freed(tmp_path / "store", "--keep-days", 0) == [old.id]
    assert folders == {path: path.stat().st_mtime_ns for path in (tmp_path / "store").rglob("*")}
    subprocess.run(
        [sys.executable, "-B", "-m", "corpus_ops", "gc", "--keep-days=0", "--delete", f"--store={tmp_path / 'store'}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        check=True,
    )
    assert not Path(old.uri).exists()


def test_a_run_whose_clock_was_ahead_does_not_outrank_a_later_correction(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [1])
    run(recipe_for(tmp_path))
    shift_log(tmp_path / "store", 1)
    write_rows(tmp_path / "drops/a.jsonl", [2, 3])
    assert run(recipe_for(tmp_path)).counts["read"] == 2


@pytest.mark.parametrize("date", [None, DATES[1]])
def test_a_pack_is_mended_after_one_of_its_files_was_delivered_again(tmp_path, date):
    store = tmp_path / "store"
    write_drops(tmp_path / "drops", DATES[:1])
    run(recipe_for(tmp_path))
    (pack,) = store.glob("raw/*")
    write_rows(tmp_path / "drops" / DATES[0] / "b.jsonl", [500])
    before = run(recipe_for(tmp_path))
    pack.write_bytes(b"damaged")
    assert command_json("verify", "--repair", "--store", store)["damaged"]
    assert run(recipe_for(tmp_path), date=date).id == before.id
    assert command_json("verify", "--store", store)["ok"]


def test_a_repair_that_would_give_other_bytes_builds_under_another_name(tmp_path):
    store = tmp_path / "store"
    write_drops(tmp_path / "drops", DATES[:1])
    old = run(recipe_for(tmp_path))
    partition = Path(old.partitions[0])
    partition.write_bytes(b"damaged")
    edit(partition.parents[1] / "manifest.json", lambda body: body["partitions"][0]["file"].update(sha256="0" * 64))
    command("verify", "--repair", "--store", store)
    new = run(recipe_for(tmp_path))
    assert partition.read_bytes() == b"damaged"
    assert new.partitions != old.partitions and new.counts == old.counts
    assert command_json("verify", "--store", store)["ok"]
    assert run(recipe_for(tmp_path, keep_days=1), tag="again").id == new.id


def test_an_artifact_that_other_libraries_began_is_left_to_them(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    request = Request(recipe_for(tmp_path))
    run_stage("shuffle", request, None)
    (begun,) = tmp_path.glob("store/partitions/*")
    (begun / "manifest.json").unlink()
    edit(begun / "claim.json", lambda claim: claim.update(libraries={"zstd": "0.1"}))
    files = file_states(begun)
    assert Path(run(request.recipe).partitions[0]).parents[1] != begun
    assert file_states(begun) == files


def test_a_numpy_integer_resumes_at_the_right_batch(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    run(recipe_for(tmp_path))
    snapshot = Snapshot.open(tmp_path / "store")
    plain, narrow = (
        next(snapshot.batches(kind(2048), kind(8), rank=kind(1), world_size=kind(2), start=kind(200_000), cycle=True))
        for kind in (int, np.int32)
    )
    assert (plain == narrow).all()
