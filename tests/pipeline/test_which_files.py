"""The corpus is the files in the log that the recipe selects."""

import hashlib
import json
import re
import shutil
import threading
import tomllib

import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.pipeline import run_stage, run_stages
from corpus_ops.stages.request import Request
from support.corpora import DATES, command, file_states, recipe_for, text, texts_in, write_drops, write_rows
from support.http_server import http_server


def reading(folder, uri, name="web", **source):
    uris = [each if "://" in each else str(folder / each) for each in ([uri] if isinstance(uri, str) else uri)]
    return recipe_for(folder, sources=[{"name": name, "uri": uris, **source}])


def numbers(snapshot):
    assert snapshot.counts["read"] == snapshot.counts["kept"], "a file was read twice"
    return sorted(int(each.split()[1]) for each in texts_in(snapshot.partitions))


def rows(*numbers):
    return "".join(json.dumps({"text": text(number)}) + "\n" for number in numbers).encode()


def test_files_leave_with_a_narrower_address_and_return_with_a_wider_one(tmp_path):
    write_rows(tmp_path / "in/en.jsonl", [1])
    german = write_rows(tmp_path / "in/de.jsonl", [2])
    whole = run(reading(tmp_path, "in/*.jsonl"))
    german.unlink()
    summary = run_stages(Request(reading(tmp_path, "in/en*.jsonl"))).summary
    assert texts_in(summary["partitions"]) == [text(1)]
    assert summary["notices"] == ["Left out: 1 file(s) of the source web, which the recipe no longer selects."]
    command("gc", "--keep-days", 0, "--delete", "--store", tmp_path / "store")
    assert run(reading(tmp_path, "in/*.jsonl")).id == whole.id


@pytest.mark.parametrize("pattern", ["*/robots/*", "robots", "in/robots/**", "r*s/", "[b-c].jsonl"])
def test_exclude_leaves_files_out_before_and_after_they_are_taken_in(tmp_path, pattern):
    write_rows(tmp_path / "in/a.jsonl", [1])
    write_rows(tmp_path / "in/robots/deep/b.jsonl", [2])
    excluding = reading(tmp_path, "in", exclude=[pattern, tmp_path.name])
    assert [numbers(run(each)) for each in (excluding, reading(tmp_path, "in"), excluding)] == [[1], [1, 2], [1]]


def test_a_wider_folder_and_back_gives_the_first_corpus(tmp_path):
    write_rows(tmp_path / "g/good/a.jsonl", [1])
    write_rows(tmp_path / "g/bad/a.jsonl", [2])
    first = run(reading(tmp_path, "g/good"))
    assert numbers(run(reading(tmp_path, "g"))) == [1, 2]
    assert run(reading(tmp_path, "g/good")).id == first.id
    command("forget", "bad/a.jsonl", "--store", tmp_path / "store")
    assert numbers(run(reading(tmp_path, "g"))) == [1]


@pytest.mark.parametrize("shape", ["{}", "{}/part-0.jsonl", "{}/*.jsonl"])
@pytest.mark.parametrize(("way", "expected"), [("uri", [1, 2]), ("exclude", [2])])
def test_a_new_address_that_would_lose_files_stops_the_run_and_both_ways_on_work(tmp_path, shape, way, expected):
    write_rows(tmp_path / "q1/part-0.jsonl", [1])
    write_rows(tmp_path / "q2/part-0.jsonl", [2])
    run(reading(tmp_path, shape.format("q1")))
    log = file_states(tmp_path / "store/corpora")
    moved = reading(tmp_path, shape.format("q2"))
    with pytest.raises(SettingsError, match=r"q1/part-0\.jsonl") as stop:
        run(moved)
    assert file_states(tmp_path / "store/corpora") == log
    advice = tomllib.loads(re.search(rf'{way} = \[".*?"\]', str(stop.value))[0])
    assert numbers(run(moved.with_settings({f"sources.web.{way}": advice[way]}))) == expected


def test_files_whose_content_is_at_the_new_address_carry_over_whatever_the_date_of_the_run(tmp_path):
    first = run(reading(tmp_path, write_drops(tmp_path / "old").name))
    (tmp_path / "old").rename(tmp_path / "new")
    assert run(reading(tmp_path, "new"), date=DATES[2]).id == first.id
    write_rows(tmp_path / "new" / DATES[0] / "b.jsonl", [])
    assert run(reading(tmp_path, "new")).counts["read"] == first.counts["read"] - 40


def test_a_moved_project_and_a_renamed_source_or_file_lose_and_double_nothing(tmp_path):
    gone = write_rows(tmp_path / "here/drops/gone.jsonl", [1])
    write_rows(tmp_path / "here/drops/a.jsonl", [2])
    run(recipe_for(tmp_path / "here"))
    gone.unlink()
    there = (tmp_path / "here").rename(tmp_path / "there")
    assert numbers(run(recipe_for(there))) == [1, 2]
    (there / "drops/a.jsonl").rename(there / "drops/b.jsonl")
    assert numbers(run(reading(there, "drops"))) == [1, 2]
    write_rows(there / "drops/b.jsonl", [3])
    assert numbers(run(reading(there, "drops", name="renamed"))) == [1, 3]


@pytest.mark.parametrize("query", ["key=shard{}", "token=shard{}", "s={}&Signature=x"])
def test_listed_addresses_that_are_shown_alike_are_different_files(tmp_path, query):
    with http_server() as site:
        for night in (1, 2):
            (tmp_path / "urls").write_text(site.put(f"/a.jsonl?{query.format(night)}", rows(night)))
            snapshot = run(reading(tmp_path, "urls", url_list=True))
    assert numbers(snapshot) == [1, 2]


def test_a_renewed_signature_leaves_a_file_the_same_file(tmp_path):
    with http_server() as site:
        for night in (1, 2):
            url = site.put("/a.jsonl", rows(night))
            (tmp_path / "urls").write_text(f"{url}?X-Amz-Date={night}&X-Amz-Signature=sig{night}")
            assert numbers(run(reading(tmp_path, "urls", url_list=True))) == [night]
            direct = reading(tmp_path, f"{url}?token=secret{night}").with_settings({"name": "direct"})
            assert numbers(run(direct)) == [night]


def test_a_forgotten_file_stays_out_under_any_name(tmp_path):
    write_rows(tmp_path / "in/a.jsonl", [1])
    unwanted = write_rows(tmp_path / "in/b.jsonl", [2])
    run(reading(tmp_path, "in"))
    command("forget", "b.jsonl", "--store", tmp_path / "store")
    assert numbers(run(reading(tmp_path, "in", name="renamed"))) == [1]
    command("gc", "--keep-days", 0, "--delete", "--store", tmp_path / "store")
    (tmp_path / "in" / DATES[0]).mkdir()
    unwanted.rename(tmp_path / "in" / DATES[0] / "c.jsonl")
    write_rows(tmp_path / "more/b.jsonl", [3])
    summary = run_stages(Request(reading(tmp_path, ["in", "more"]))).summary
    assert sorted(texts_in(summary["partitions"])) == [text(1), text(3)]
    assert [each["reason"] for each in summary["passed_over"]] == ["forgotten"]


def test_forgetting_a_copy_spares_the_original(tmp_path):
    shutil.copy(write_rows(tmp_path / "in/a.jsonl", [1]), tmp_path / "in/copy.jsonl")
    run(reading(tmp_path, "in"))
    command("forget", "copy.jsonl", "--store", tmp_path / "store")
    assert numbers(run(reading(tmp_path, "in"))) == [1]


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_missing_folder_fails_the_run_after_the_rest_is_published_unless_it_is_closed(tmp_path, leaves_mount_point):
    write_rows(tmp_path / "lost/a.jsonl", [1])
    write_rows(tmp_path / "kept/a.jsonl", [2])
    recipe = reading(tmp_path, ["lost", "kept"])
    run(recipe)
    shutil.rmtree(tmp_path / "lost")
    if leaves_mount_point:
        (tmp_path / "lost").mkdir()
    write_rows(tmp_path / "kept/b.jsonl", [3])
    for _ in range(2):
        with pytest.raises(InputError, match=r"there is nothing at .*lost.*closed = \["):
            run(recipe)
        assert numbers(Snapshot.open(tmp_path / "store")) == [1, 2, 3]
    for closed in (True, [str(tmp_path / "lost")]):
        assert numbers(run(recipe.with_settings({"sources.closed": closed}))) == [1, 2, 3]


def test_a_new_drop_whose_files_are_all_passed_over_fails_the_run(tmp_path):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [1])
    write_rows(tmp_path / "drops/README.md", [2])
    unnamed = write_rows(tmp_path / "drops" / DATES[1] / "part-00000", [3])
    with pytest.raises(InputError, match=r"drop 2026-01-02.*all of its files are passed over.*part-00000"):
        run(recipe_for(tmp_path))
    assert numbers(Snapshot.open(tmp_path / "store")) == [1]
    unnamed.rename(unnamed.with_suffix(".jsonl"))
    assert numbers(run(recipe_for(tmp_path))) == [1, 3]


@pytest.mark.parametrize("uri", ["in", "in/**/*.jsonl*"])
@pytest.mark.parametrize("part", ["", "partitions"])
def test_a_backup_of_the_store_inside_the_source_is_passed_over(tmp_path, uri, part):
    path = write_rows(tmp_path / "in/a.jsonl", [1, 2])
    run(reading(tmp_path, uri))
    shutil.copytree(tmp_path / "store" / part, tmp_path / "in/backup" / part)
    write_rows(path, [1])
    assert numbers(run(reading(tmp_path, uri))) == [1]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_overlapping_runs_the_later_content_stays_in_whichever_order_they_end(tmp_path, order):
    write_rows(tmp_path / "drops/a.jsonl", [0])
    recipe = recipe_for(tmp_path)
    run(recipe)
    started = []
    for version in (1, 2):
        write_rows(tmp_path / "drops/a.jsonl", [version])
        request = Request(recipe)
        started.append((request, run_stage("download", request, None).uri))
    for number in order:
        run_stage("publish", *started[number])
        assert numbers(Snapshot.open(tmp_path / "store")) == [2] or number == order[0] == 0


def test_a_file_that_is_still_being_written_holds_back_only_its_drop(tmp_path):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [1])
    growing = write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", [b"\n" * 50_000_000])
    finished = threading.Event()

    def append():
        with growing.open("ab", buffering=0) as file:
            while not finished.wait(0.0005):
                file.write(b"\n")
            file.write(rows(2))

    writer = threading.Thread(target=append)
    writer.start()
    try:
        with pytest.raises(InputError, match=r"drop 2026-01-02.*still being written"):
            run(recipe_for(tmp_path))
    finally:
        finished.set()
        writer.join()
    assert numbers(Snapshot.open(tmp_path / "store")) == [1]
    write_rows(growing, [2])
    assert numbers(run(recipe_for(tmp_path))) == [1, 2]


def test_an_old_task_that_is_cleared_publishes_with_the_newer_blocklist_and_the_edited_recipe(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [1, 2])
    (tmp_path / "blocked").write_text("")
    old = Request(recipe_for(tmp_path, dedup__blocklist=str(tmp_path / "blocked")))
    tokenized = run_stage("tokenize", old, None).uri
    (tmp_path / "blocked").write_text(hashlib.sha256(text(1).encode()).hexdigest())
    run(old.recipe)
    assert texts_in(run_stage("publish", old, tokenized).summary["partitions"]) == [text(2)]
    edited = Request(old.recipe.with_settings({"shuffle.seed": 7}), run_id=old.run_id)
    assert run_stage("publish", edited, tokenized).summary["seed"] == 7
