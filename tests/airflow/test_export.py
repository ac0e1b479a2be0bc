"""A recipe's `[export]` in the DAG. The tests share one Airflow, and each goes on from the one before."""

import json

import pytest

from support.airflow_api import wait_for
from support.airflow_corpus import run_command, write_drop, write_recipe
from support.airflow_ui import running_ui

pytestmark = pytest.mark.xdist_group("export")

EXPORT = 'export = { path = "exports", format = "llm.c" }'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    write_drop(folder / "drops/2024-03-01", 0)
    write_recipe(folder, top=EXPORT)
    (folder / "exports").write_text("in the way")
    return folder


@pytest.fixture(scope="module")
def api(folder):
    with running_ui(folder) as (_, api):
        wait_for(lambda: api.get("dags")["total_entries"], "the DAG")
        api.unpause()
        yield api


def newest(folder):
    return json.loads((folder / "exports/latest.json").read_text())


def announced(api):
    return [event["extra"]["path"] for event in api.asset_events() if event["name"] == "export/corpus"]


def test_a_night_with_nothing_new_makes_up_for_a_failed_export(folder, api):
    [failed] = wait_for(api.runs, "the scheduled run")
    assert failed.wait() == "failed"
    assert (failed.states()["publish"], failed.states()["export"]) == ("success", "failed")
    assert "export.path must be a folder" in failed.report().text and "Published" in failed.report().text

    (folder / "exports").unlink()
    made_up = api.trigger().succeed()
    assert (made_up.states()["publish"], made_up.states()["export"]) == ("skipped", "success")
    assert announced(api) == [newest(folder)["path"]] == [made_up.fact("export")]
    assert newest(folder)["snapshot_id"] == failed.xcoms("publish")["snapshot_id"]

    assert api.trigger().succeed().states()["export"] == "skipped"
    assert len(announced(api)) == 1


def test_a_bad_drop_holds_up_no_export_and_its_mending_is_exported(folder, api):
    bad = folder / "drops/2024-03-02/part.jsonl"
    bad.parent.mkdir()
    bad.write_text("nonsense\n" * 5)
    write_drop(folder / "drops/2024-03-03", 2)
    night = api.trigger()
    assert night.wait() == "failed"
    assert night.states()["export"] == "success" and newest(folder)["documents"] == 60

    (folder / "exports/latest.json").unlink()
    assert api.trigger().wait() == "failed"  # nothing is new, and the drop is still bad
    assert newest(folder)["documents"] == 60

    bad.write_text('{"text": "mended"}\n')
    night.clear("bad_drops")
    night.succeed()
    assert newest(folder)["documents"] == 61 and announced(api)[-1] == newest(folder)["path"]


def test_the_embedded_airflow_exports_too(tmp_path):
    write_drop(tmp_path / "drops/2024-03-01", 0)
    recipe = write_recipe(tmp_path, top=EXPORT)
    run_command("--recipe", recipe, "--set", "export.format=parquet")
    summary = run_command("--airflow", "--recipe", recipe)
    assert summary["export"]["up_to_date"]  # since the task made it
    assert (newest(tmp_path)["snapshot_id"], newest(tmp_path)["format"]) == (summary["snapshot_id"], "llm.c")
