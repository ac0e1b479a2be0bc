"""Airflow's own buttons, on PostgreSQL with an S3 store. The tests share one Airflow, whose home is New York."""

import gzip
import json
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from corpus_ops import Snapshot
from support.airflow_api import DAG, Api, wait_for
from support.airflow_compose import Compose
from support.airflow_corpus import PARAGRAPHS, write_drop
from support.http_server import http_server
from support.s3_server import s3_server

pytestmark = pytest.mark.xdist_group("clearing")

DAYS = ["2023-12-25", "2023-12-26", "2023-12-27"]
RECIPE = """
store = "s3://corpora/{store}"
workers = 1
sources = [{{ name = "web", uri = "{uri}" }}]
shuffle = {{ partitions = 1, seed = {seed} }}
tokenizer.vocab_size = 400
"""


class Gate(list):
    """Stands in for the S3 server's list of requests, and can keep a task at one of its writes."""

    held_path = None

    def append(self, request):
        if self.held_path and request["REQUEST_METHOD"] == "PUT" and self.held_path in request["PATH_INFO"]:
            self.reached.set()
            self.opened.wait(300)

    @contextmanager
    def holding(self, path):
        self.reached, self.opened = threading.Event(), threading.Event()
        self.held_path = path
        try:
            yield lambda: wait_for(self.reached.is_set, path)
        finally:
            self.held_path = None
            self.opened.set()


@pytest.fixture(scope="module")
def s3():
    with s3_server() as s3, pytest.MonkeyPatch.context() as patch:
        s3.client.create_bucket(Bucket="corpora")
        s3.requests = Gate()
        for name, value in s3.env.items():
            patch.setenv(name, value)
        yield s3


@pytest.fixture(scope="module")
def feed():
    """A web server cannot be listed. Its first day is too little to learn from."""
    with http_server() as site:
        for day, texts in zip(DAYS, (["A tiny day."], PARAGRAPHS[:40], PARAGRAPHS[40:80]), strict=True):
            url = site.put(f"/{day}.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts).encode())
        yield url.replace(day, "{date}")


@pytest.fixture(scope="module")
def compose(tmp_path_factory, s3, feed):
    compose = Compose(tmp_path_factory.mktemp("clearing"))
    compose.settings = {
        "CORPUS_OPS_SETTINGS": "{}",
        "AIRFLOW__CORE__DEFAULT_TIMEZONE": "America/New_York",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__AUTH_MANAGER": "support.airflow_auth.NoXComsForViewers",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,guest:viewer",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
    }
    write_recipe(compose, store="feed", uri=feed)
    with compose.up():
        yield compose


def write_recipe(compose, store="drops", uri="drops", seed=42):
    (compose.root / "corpus/recipe.toml").write_text(RECIPE.format(store=store, uri=uri, seed=seed))


@pytest.fixture(scope="module")
def api(compose):
    api = Api(compose.url, compose.variables["AIRFLOW_ADMIN_PASSWORD"])
    wait_for(lambda: api.get("dags")["total_entries"], "the DAG")
    return api


@pytest.fixture(scope="module")
def backfill(compose, api):
    days = ["--from-date", DAYS[0], "--to-date", DAYS[-1], "--max-active-runs", "1"]
    compose.run("scheduler", ["airflow", "backfill", "create", "--dag-id", DAG, *days])
    return [run.succeed() for run in api.runs()]


@pytest.fixture(scope="module")
def new_drop(compose, api, backfill):
    """From here on, the recipe has another store, and a folder as its source."""
    write_recipe(compose)
    api.reparse()
    numbers = iter(range(1, 28))

    def write():
        number = next(numbers)
        write_drop(folder := compose.root / f"corpus/drops/2024-03-{number:02d}", number)
        return folder

    write()
    return write


def latest():
    return Snapshot.open("s3://corpora/drops")


def events_of(api, snapshot):
    return [event for event in api.asset_events() if event["extra"]["snapshot_id"] == snapshot.id]


def test_a_backfill_takes_its_days_and_its_first_tokenizer_learns_from_all_of_them(api, backfill):
    assert [run.fact("took in") for run in backfill] == DAYS
    assert [run.fact("tokenizer").split(":")[0] for run in backfill] == ["new", "unchanged", "unchanged"]
    events = [event["extra"] for event in api.asset_events()]
    assert [(event["documents"]["kept"], event["provisional"]) for event in events] == [
        (kept, False) for kept in (1, 41, 81)
    ]
    assert Snapshot.open(events[0]["snapshot"]).summary["tokenizer_sample"]["drops"] == DAYS
    assert f"added {DAYS[1]}" in backfill[1].fact("changes") and "+40 documents" in backfill[1].fact("changes")


def test_an_old_report_opens_after_the_store_has_changed(backfill, new_drop):
    page = backfill[0].report().raise_for_status().text
    assert "From read to kept" in page and "s3://corpora/feed/partitions/" in page


def test_a_report_is_refused_to_a_user_who_may_not_read_xcoms(compose, backfill):
    password = json.loads(Path(compose.root, "airflow/passwords.json").read_text())["guest"]
    guest = Api(compose.url, password, user="guest")
    response = guest.runs()[0].report()
    assert response.status_code == 403
    assert "the right to read" in response.text and "s3://" not in response.text


def test_clearing_the_failed_task_takes_in_the_mended_drop_and_announces_it_once(api, new_drop):
    folder = new_drop()
    packed = gzip.compress((folder / "part.jsonl").read_bytes())
    (folder / "part.jsonl").unlink()
    (folder / "part.jsonl.gz").write_bytes(packed[:-100])
    run = api.trigger()
    assert run.wait() == "failed"
    assert f"Left out: drop {folder.name}" in run.report().text
    assert folder.name not in latest().summary["drops"]

    (folder / "part.jsonl.gz").write_bytes(packed)
    run.clear("bad_drops")
    run.succeed()
    assert folder.name in latest().summary["drops"]
    assert "Left out" not in run.report().text and run.fact("took in") == folder.name
    assert len(events_of(api, latest())) == 1

    events = api.asset_events()
    run.clear("tokenize")
    assert run.succeed().tasks()["publish"]["try_number"] == 2
    assert len(api.asset_events()) == len(events)
    assert f"Published corpus:latest: snapshot {latest().id}" in run.report().text


def test_the_next_run_announces_a_move_whose_task_was_marked_failed(api, s3, new_drop):
    folder = new_drop()
    with s3.requests.holding("/runs/publish") as reach:
        run = api.trigger()
        reach()
        api.call("PATCH", f"{run.path}/taskInstances/publish", json={"new_state": "failed"})
    assert run.wait() == "failed"
    assert folder.name in latest().summary["drops"] and not events_of(api, latest())
    assert "publish was marked as failed" in run.report().text and run.fact("took in") == folder.name

    next_run = api.trigger().succeed()
    assert [event["source_run_id"] for event in events_of(api, latest())] == [next_run.id]
    assert set(api.trigger().succeed().states().values()) == {"skipped"}
    assert len(events_of(api, latest())) == 1


def test_a_stopped_run_publishes_when_its_failed_tasks_are_cleared(api, s3, new_drop):
    folder = new_drop()
    with s3.requests.holding("/runs/curate") as reach:
        run = api.trigger()
        reach()
        response = run.report()
        assert "now curate" in response.text and response.headers["refresh"]
        api.call("PATCH", run.path, json={"state": "failed"})
    api.call("POST", f"{run.path}/clear", json={"dry_run": False, "only_failed": True})
    run.succeed()
    assert folder.name in latest().summary["drops"]
    assert len(events_of(api, latest())) == 1
    assert "refresh" not in run.report().headers


def test_a_cleared_run_follows_an_edit_of_the_recipe(compose, api, new_drop):
    new_drop()
    untouched = {name: param["value"] for name, param in api.get(f"dags/{DAG}/details")["params"].items()}
    run = api.trigger(**untouched).succeed()
    write_recipe(compose, seed=7)
    run.clear("tokenize")
    run.succeed()
    assert latest().summary["seed"] == 7
    assert "other settings: shuffle.seed" in run.fact("changes")
    assert {event["name"] for event in api.asset_events()} == {"corpus/corpus/latest"}
