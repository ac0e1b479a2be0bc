"""A recipe's `[export]`, without Airflow."""

import json

import pytest

from corpus_ops import run
from corpus_ops.errors import InputError, SettingsError
from support.corpora import DATES, command, command_json, recipe_for, write_rows
from support.exports import assert_whole, exported_texts, files_in


def night(folder, number, tag="latest", **export):
    write_rows(folder / "drops" / DATES[number] / "a.jsonl", range(20 * number, 20 * number + 20))
    return run(recipe_for(folder, export={"path": str(folder / "exports"), **export}), tag=tag)


def pointer(folder):
    return json.loads((folder / "exports/latest.json").read_text())


def exported_snapshots(folder):
    return {path.name.partition("-")[0] for path in (folder / "exports").glob("*-*")}


def test_each_night_is_found_at_one_path_and_the_last_stays_as_it_was(tmp_path):
    night(tmp_path, 0)
    running = (tmp_path / "exports/latest").resolve()
    before = files_in(running)
    second = night(tmp_path, 1)
    assert files_in(running) == before
    newest = (tmp_path / "exports/latest").resolve()
    assert pointer(tmp_path)["path"] == str(newest) and f"{newest}/train/00000" in pointer(tmp_path)["arguments"]
    assert exported_texts(second, pointer(tmp_path)) == [row["text"] for row in second.documents()]
    assert_whole(files_in(newest))
    assert {path.name for path in newest.parent.iterdir()} == {"latest", "latest.json", running.name, newest.name}


def test_a_run_with_nothing_new_makes_up_for_a_failure_and_follows_the_table(tmp_path):
    with pytest.raises(SettingsError, match="the mix names 'wbe'"):
        night(tmp_path, 0, mix={"wbe": 1})
    assert not (tmp_path / "exports").exists()
    published = night(tmp_path, 0, mix={"web": 1})
    assert pointer(tmp_path)["snapshot_id"] == published.id
    assert night(tmp_path, 0, format="llm.c").id == published.id
    assert pointer(tmp_path)["format"] == "llm.c"
    written = (tmp_path / "exports/latest.json").stat().st_mtime_ns
    (tmp_path / "exports/latest").unlink()
    night(tmp_path, 0, format="llm.c")
    assert (tmp_path / "exports/latest.json").stat().st_mtime_ns == written
    assert str((tmp_path / "exports/latest").resolve()) == pointer(tmp_path)["path"]


def test_a_bad_drop_does_not_hold_up_the_export_of_the_good_ones(tmp_path):
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", [b"nonsense\n"] * 5)
    with pytest.raises(InputError):
        night(tmp_path, 0)
    assert pointer(tmp_path)["documents"] == 20


def test_experiments_and_other_corpora_leave_the_fixed_path_alone(tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(
        'sources = [{ name = "web", uri = "drops" }]\ntokenizer = { kind = "bytes" }\nexport = { path = "exports" }'
    )
    write_rows(tmp_path / "drops/a.jsonl", range(20))
    assert command_json("run", "--recipe", recipe)["export"]["files"] == pointer(tmp_path)["files"]
    assert pointer(tmp_path)["arguments"] in command("run", "--recipe", recipe).stdout
    before = files_in(tmp_path / "exports")
    assert command_json("run", "--recipe", recipe, "--tag", "trial", "--set", "shuffle.seed=1")["export"] is None
    assert command_json("run", "--recipe", recipe, write_rows(tmp_path / "other.jsonl", [50]))["export"] is None
    refused = command("run", "--recipe", recipe, "--set", "name=other", status=2)
    assert "Published other:latest" in refused.stdout and "belongs to the corpus corpus" in refused.stderr
    assert files_in(tmp_path / "exports") == before


def test_old_exports_go_unless_they_are_recent_or_tagged(tmp_path):
    first = night(tmp_path, 0)
    night(tmp_path, 0, tag="paper")
    second = night(tmp_path, 1)
    older = (tmp_path / "exports/latest").resolve()
    cache = older / "train/00000/cache/GPTDataset_indices/0-GPTDataset-train-sample_index.npy"
    cache.parent.mkdir(parents=True)
    cache.touch()
    third = night(tmp_path, 2)
    assert exported_snapshots(tmp_path) == {first.id, second.id, third.id}
    (tmp_path / "exports/latest/checkpoint.pt").write_text("mine")
    with_checkpoint = (tmp_path / "exports/latest").resolve()
    fourth = night(tmp_path, 3, keep_days=0)
    assert exported_snapshots(tmp_path) == {first.id, third.id, fourth.id}
    assert files_in(with_checkpoint) == {"checkpoint.pt": b"mine"}


@pytest.mark.parametrize("name", ["latest", "latest.json"])
def test_a_fixed_path_of_someone_else_is_refused(tmp_path, name):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports" / name).write_text("mine")
    with pytest.raises(SettingsError, match="not written by corpus-ops"):
        night(tmp_path, 0)
    assert files_in(tmp_path / "exports") == {name: b"mine"}


def test_on_s3_a_file_names_the_newest_export(tmp_path, s3):
    bucket = s3.new_bucket()
    night(tmp_path, 0, path=f"{bucket}/nightly")
    first = s3.objects(bucket)
    killed = f"{bucket}/nightly/{'0' * 24}-{'0' * 8}"
    s3.put(f"{killed}/.unfinished-export", b"")
    s3.put(f"{killed}/train/00000.bin", b"half")
    night(tmp_path, 1, path=f"{bucket}/nightly")
    del first["nightly/latest.json"]
    assert first.items() < s3.objects(bucket).items()
    assert not any(key.startswith("nightly/0000") for key in s3.objects(bucket))

    third = night(tmp_path, 2, path=f"{bucket}/nightly", keep_days=0)
    objects = s3.objects(bucket)
    newest = json.loads(objects.pop("nightly/latest.json"))
    assert newest["snapshot_id"] == third.id
    assert_whole({f"{bucket}/{key}".removeprefix(f"{newest['path']}/"): data for key, data in objects.items()})
