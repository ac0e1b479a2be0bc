from concurrent.futures import ThreadPoolExecutor

import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.pipeline import STAGES, run_stage, run_stages
from corpus_ops.sources.listing import Dates
from corpus_ops.stages.request import Request
from support.corpora import DATES, file_states, output_bytes, recipe_for, text, texts_in, write_drops, write_rows

BPE = {"tokenizer__kind": "bpe", "tokenizer__vocab_size": 330}


def through(request, stages, uri=None):
    for stage in stages:
        uri = (outcome := run_stage(stage, request, uri)).uri
    return outcome


@pytest.mark.parametrize("scope", ["drop", "corpus"])
def test_any_order_of_dates_gives_the_bytes_of_one_run(tmp_path, scope):
    write_drops(tmp_path / "drops")

    def recipe(store):
        return recipe_for(tmp_path, store, shuffle__scope=scope)

    whole = run(recipe("whole"))
    orders = {"in-turn": DATES[:3], "reversed": DATES[2::-1]} if scope == "drop" else {}
    for store, dates in orders.items():
        assert [run(recipe(store), date=date).summary["drops"] for date in dates][1] == sorted(dates[:2])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda date: run(recipe("at-once"), date=date), [*DATES[:3], None]))
    for store in [*orders, "at-once"]:
        snapshot = Snapshot.open(tmp_path / store)
        assert snapshot.id == whole.id
        assert output_bytes(snapshot) == output_bytes(whole)


def test_a_night_rewrites_nothing_and_a_late_drop_only_what_it_changes(tmp_path):
    recipe, store = recipe_for(tmp_path), tmp_path / "store"
    write_drops(tmp_path / "drops", DATES[1:3])
    first = run(recipe)
    published, before = output_bytes(first), file_states(store)
    write_drops(tmp_path / "drops", DATES[3:])
    night = run(recipe)
    assert night.partitions[:2] == first.partitions

    write_drops(tmp_path / "drops", DATES[:1])
    late = run(recipe)
    assert late.partitions[1] != night.partitions[0]  # it lost rows to the late drop
    assert late.partitions[2:] == night.partitions[1:]
    assert sorted(texts_in(late.partitions)) == sorted(map(text, range(260)))
    assert before.items() <= file_states(store).items()
    assert output_bytes(first) == published


def test_the_first_copy_wins_by_date_source_file_and_row(tmp_path):
    def row(where):
        return {"text": "same", "meta": where}

    write_rows(tmp_path / "z/2026-01-02/a.jsonl", [row("later date")])
    write_rows(tmp_path / "a/2026-01-01/a.jsonl", [row("later source")])
    write_rows(tmp_path / "z/2026-01-01/c.jsonl", [row("later file")])
    write_rows(tmp_path / "z/2026-01-01/b.jsonl", [1, {"text": "same", "meta": {"first": 1}}, row("later row")])
    snapshot = run(recipe_for(tmp_path, sources=[{"name": name, "uri": str(tmp_path / name)} for name in "za"]))
    assert [row["meta"] for row in snapshot.documents() if row["text"] == "same"] == [{"first": 1}]


def test_vanished_files_stay_and_a_changed_one_replaces_its_old_self(tmp_path):
    source, recipe = write_drops(tmp_path / "drops", DATES[:1]), recipe_for(tmp_path)
    run(recipe)
    blobs = file_states(tmp_path / "store/raw")
    (source / DATES[0] / "a.jsonl.zst").unlink()
    changed = write_rows(source / DATES[0] / "b.jsonl", [500])
    outcome = run_stages(Request(recipe))
    assert sorted(texts_in(outcome.summary["partitions"])) == sorted(map(text, [*range(40), 500]))
    assert "a.jsonl.zst" in outcome.summary["notices"][0]
    assert [path.read_bytes() for path in file_states(tmp_path / "store/raw").keys() - blobs] == [changed.read_bytes()]

    changed.unlink()
    again = run_stages(Request(recipe))
    assert again.up_to_date and not again.problems
    assert again.summary["snapshot"] == outcome.summary["snapshot"]


def test_a_scheduled_run_takes_late_drops_but_not_future_ones(tmp_path):
    write_drops(tmp_path / "drops")
    outcome = run_stages(Request(recipe_for(tmp_path), dates=Dates(DATES[1], None, DATES[1])))
    assert outcome.summary["drops"] == DATES[:2]


def test_a_date_without_a_drop_is_no_error_but_a_source_without_files_is(tmp_path):
    with pytest.raises(InputError, match="source web has never matched a file"):
        run(recipe_for(tmp_path))
    write_drops(tmp_path / "drops", DATES[:1])
    outcome = run_stages(Request(recipe_for(tmp_path), dates=Dates(*DATES[1:2] * 3)))
    assert (outcome.up_to_date, outcome.summary["snapshot"]) == (True, None)


def test_a_broken_drop_fails_by_name_and_blocks_nothing(tmp_path):
    source, recipe = write_drops(tmp_path / "drops"), recipe_for(tmp_path)
    broken = source / DATES[1] / "a.jsonl.zst"
    whole = broken.read_bytes()
    broken.write_bytes(whole[:-20])
    with pytest.raises(InputError, match=r"drop 2026-01-02.*a\.jsonl\.zst"):
        run(recipe)
    assert Snapshot.open(tmp_path / "store").summary["drops"] == [DATES[0], DATES[2]]
    broken.write_bytes(whole)
    assert run(recipe).counts["kept"] == 200


def test_a_cleared_task_finds_no_duplicates_of_its_own_and_undoes_no_newer_file(tmp_path):
    path, recipe = write_rows(tmp_path / "drops/a.jsonl", [1, 2]), recipe_for(tmp_path)
    old = Request(recipe)
    downloaded = through(old, STAGES[:1]).uri
    assert through(old, STAGES[1:], downloaded).summary["documents"]["kept"] == 2
    assert through(old, STAGES[1:], downloaded).summary["documents"]["kept"] == 2
    write_rows(path, [3])
    newer = run(recipe)
    assert through(old, STAGES[1:], downloaded).summary["snapshot_id"] == newer.id


def test_a_slow_run_publishes_what_came_in_meanwhile(tmp_path):
    write_drops(tmp_path / "drops", DATES[:2])
    slow = Request(recipe_for(tmp_path), dates=Dates(*DATES[:1] * 3))
    tokenized = through(slow, STAGES[:-1]).uri
    run(slow.recipe, date=DATES[1])
    assert through(slow, STAGES[-1:], tokenized).summary["drops"] == DATES[:2]


def test_stages_do_without_their_scratch(tmp_path):
    write_drops(tmp_path / "drops")
    request, uri = Request(recipe_for(tmp_path, **BPE)), None
    for stage in STAGES:
        uri = run_stage(stage, request, uri).uri
        for path in (tmp_path / "store/scratch/spills").rglob("*.spill"):
            path.write_bytes(bytes(path.stat().st_size))
    assert output_bytes(Snapshot.open(tmp_path / "store")) == output_bytes(run(recipe_for(tmp_path, "other", **BPE)))


@pytest.mark.parametrize("stages", [["publish"], ["download", "shuffle", "publish"], ["dedup", "curate", "publish"]])
def test_a_stage_has_whatever_is_missing_before_it_built(tmp_path, stages):
    write_drops(tmp_path / "drops")
    summary = through(Request(recipe_for(tmp_path)), stages).summary
    assert summary["snapshot_id"] == run(recipe_for(tmp_path, "other")).id


def test_a_stage_refuses_the_result_of_another_tag(tmp_path):
    write_drops(tmp_path / "drops")
    uri = through(Request(recipe_for(tmp_path), tag="trial"), ["download"]).uri
    with pytest.raises(SettingsError, match="belongs to the corpus corpus and the tag trial"):
        run_stage("curate", Request(recipe_for(tmp_path)), uri)


def test_only_retrain_changes_the_tokenizer_and_only_once(tmp_path):
    recipe = recipe_for(tmp_path, **BPE)
    write_drops(tmp_path / "drops", DATES[:1])
    pinned = run(recipe).summary["tokenizer_sha256"]
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", ["quite other words " * 500])
    assert run(recipe).summary["tokenizer_sha256"] == pinned

    retraining = Request(recipe, retrain=True)
    retrained = run_stages(retraining).summary["tokenizer_sha256"]
    assert retrained != pinned
    write_rows(tmp_path / "drops" / DATES[2] / "a.jsonl", ["yet more phrases " * 900])
    assert run_stages(retraining).summary["tokenizer_sha256"] == retrained
    snapshot = Snapshot.open(tmp_path / "store")
    assert [snapshot.tokenizer.decode(ids) for ids in snapshot.token_arrays()[1:2]] == ["quite other words " * 500]


def test_another_tag_leaves_latest_its_tokenizer_and_its_drops_alone(tmp_path):
    recipe = recipe_for(tmp_path, **BPE)
    write_drops(tmp_path / "drops", DATES[:2])
    latest = run(recipe, date=DATES[0])
    trial = run(recipe.with_settings({"shuffle.seed": 7}), tag="trial", retrain=True)
    assert trial.summary["drops"] == DATES[:2]
    assert trial.summary["tokenizer"] != latest.summary["tokenizer"]
    assert run(recipe, date=DATES[0]).id == latest.id
    assert Snapshot.open(tmp_path / "store", "trial").id == trial.id


def test_overlapping_sources_read_a_file_once_and_say_so(tmp_path):
    path = write_rows(tmp_path / "drops/a.jsonl", [{"text": "body", "title": "head"}])
    sources = [{"name": "a", "uri": str(path)}, {"name": "b", "uri": str(path.parent)}]
    sources.append({"name": "titles", "uri": str(path), "text_field": "title"})
    summary = run_stages(Request(recipe_for(tmp_path, sources=sources))).summary
    assert (summary["documents"]["read"], sorted(texts_in(summary["partitions"]))) == (2, ["body", "head"])
    assert summary["passed_over"] == [{"file": str(path), "reason": "source a has it too"}]


@pytest.mark.parametrize("count", [3000, 4096], ids=["copied on threads", "copied on workers"])
def test_tiny_files_share_blobs_and_scans(tmp_path, count):
    for number in range(count):
        write_rows(tmp_path / f"drops/{number}.jsonl", [number])
    assert run(recipe_for(tmp_path)).counts["kept"] == count
    assert len(file_states(tmp_path / "store")) < 50
