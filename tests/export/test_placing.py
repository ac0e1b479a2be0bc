"""An export is complete or absent, and touches nothing else."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from corpus_ops import Snapshot, run
from support.corpora import command, recipe_for, write_rows
from support.exports import assert_whole, export, files_in

MANY_FILES = "--file-tokens", "100k"


def refusal(snapshot, out, *options, status=2):
    place = "--store", snapshot.summary["store"], "--tag", snapshot.id
    return command("export", out, *place, *options, status=status).stderr


@contextmanager
def stopped_half_way(snapshot, out, has_begun):
    """A real export that stands still during the block, and is killed after it."""
    place = "--store", snapshot.summary["store"], "--tag", snapshot.id
    process = subprocess.Popen([sys.executable, "-m", "corpus_ops", "export", out, *place, *MANY_FILES])
    try:
        while not has_begun():
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        yield process
    finally:
        process.kill()
        process.wait()


def test_exporting_twice_changes_nothing(snapshot, tmp_path):
    first = export(snapshot, tmp_path / "out")
    files = files_in(tmp_path)
    assert export(snapshot, tmp_path / "out") == first | {"up_to_date": True}
    assert "holds another export" in refusal(snapshot, tmp_path / "out", "--tokens", "1M")
    assert files_in(tmp_path) == files
    Path(first["files"][0]).write_bytes(b"")
    assert "train/00000.bin has changed" in refusal(snapshot, tmp_path / "out")


@pytest.mark.parametrize("name", ["notes.txt", "README.md", "export.json", "train/00000.bin"])
def test_a_folder_with_other_files_is_refused(snapshot, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "needs a new or empty folder" in refusal(snapshot, tmp_path)
    assert "is a file" in refusal(snapshot, tmp_path / name)
    assert files_in(tmp_path) == {name: b"mine"}


def test_an_empty_folder_is_filled_in_place(snapshot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export(snapshot, ".")
    assert {path.name for path in Path().iterdir() if path.is_dir()} == {"holdout", "tokenizer", "train"}
    assert_whole(files_in(tmp_path))


def test_a_source_is_no_place_for_an_export(tmp_path):
    (tmp_path / "recipe.toml").write_text('sources = [{ name = "web", uri = "drops" }]')
    result = command("export", tmp_path / "drops/out", "--recipe", tmp_path / "recipe.toml", status=2)
    assert "lies in the source web" in result.stderr


def test_an_export_that_a_glob_matches_is_not_read_back(tmp_path):
    write_rows(tmp_path / "data/a.jsonl", [1, 2])
    recipe = recipe_for(tmp_path, sources__uri=f"{tmp_path}/data/**/*")
    first = run(recipe)
    export(first, tmp_path / "data/out", "--format", "parquet")
    assert run(recipe).id == first.id


def test_a_killed_export_is_absent_and_the_next_tidies_up(snapshot, tmp_path):
    with stopped_half_way(snapshot, tmp_path / "out", lambda: any(tmp_path.glob(".*/*/train"))):
        export(snapshot, tmp_path / "beside")
        assert any(tmp_path.glob(".*/*/train"))
    assert not (tmp_path / "out").exists()
    export(snapshot, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beside", "out"]
    assert_whole(files_in(tmp_path / "out"))


def test_of_two_exports_at_once_one_takes_the_place_and_both_succeed(snapshot, tmp_path):
    with stopped_half_way(snapshot, tmp_path / "out", lambda: any(tmp_path.glob(".*/*/train"))) as slower:
        assert not export(snapshot, tmp_path / "out", *MANY_FILES)["up_to_date"]
        slower.send_signal(signal.SIGCONT)
        assert slower.wait() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert_whole(files_in(tmp_path / "out"))


@pytest.fixture
def damaged(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", range(100))
    snapshot = run(recipe_for(tmp_path, shuffle__holdout=0.2))
    for key in ("holdout", "holdout_token_files"):
        path = Path(snapshot.summary[key][0])
        path.write_bytes(path.read_bytes()[::-1])
    return snapshot


@pytest.mark.parametrize("wanted", ["megatron", "parquet"])
def test_damage_in_the_store_is_not_exported(damaged, tmp_path, s3, wanted):
    bucket = s3.new_bucket()
    for out in (tmp_path / "exports/out", f"{bucket}/out"):
        assert "does not match its checksum" in refusal(damaged, out, "--format", wanted, status=1)
    assert not list((tmp_path / "exports").iterdir()) and not s3.objects(bucket)


def test_s3_gets_the_same_files_from_a_store_on_s3(snapshot, tmp_path, s3):
    store, bucket = s3.new_bucket(), s3.new_bucket()
    shutil.copytree(snapshot.summary["store"], tmp_path / "store", ignore=shutil.ignore_patterns("raw"))
    for path, content in files_in(tmp_path / "store").items():
        s3.put(f"{store}/{path}", content)
    options = "--format", "llm.c", "--file-tokens", "2M", "--trainer-path", "/data"
    summary = export(Snapshot.open(store, snapshot.id), bucket, *options)
    export(snapshot, tmp_path / "out", *options)
    assert s3.objects(bucket) == files_in(tmp_path / "out")
    assert summary["files"][0] == f"{bucket}/train/00000.bin"
    assert export(snapshot, f"{bucket}/", *options)["up_to_date"]


def test_on_s3_other_files_are_safe_and_a_killed_export_is_replaced(snapshot, s3):
    bucket = s3.new_bucket()
    s3.put(f"{bucket}/taken/train/00000.bin", b"mine")
    assert "needs a new or empty folder" in refusal(snapshot, f"{bucket}/taken")

    def has_begun():
        return any("out/train/00003" in request["PATH_INFO"] for request in s3.requests)

    with stopped_half_way(snapshot, f"{bucket}/out", has_begun):
        assert "another export is being written" in refusal(snapshot, f"{bucket}/out", status=1)
    assert "out/export.json" not in s3.objects(bucket)
    export(snapshot, f"{bucket}/out", "--format", "parquet")
    objects = s3.objects(bucket)
    assert objects.pop("taken/train/00000.bin") == b"mine"
    assert_whole({key.removeprefix("out/"): content for key, content in objects.items()})
