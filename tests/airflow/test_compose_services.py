"""The DAG on the services of docker-compose.yml, with PostgreSQL and LocalExecutor. All tests share one Airflow."""

import json
import re
import shutil
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from corpus_ops import Snapshot
from corpus_ops.cli.embedded.processes import stop_trees
from corpus_ops.errors import SettingsError
from corpus_ops.pipeline import STAGES, read_outcome
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request
from corpus_ops.store.log import Log
from corpus_ops.store.moves import moves_of
from corpus_ops.store.store import Store
from support.airflow_api import DAG, Api, wait_for
from support.airflow_compose import ROOT, Compose
from support.airflow_corpus import output_hashes, run_command, write_drop, write_recipe
from support.http_server import http_server
from support.s3_server import s3_server

pytestmark = pytest.mark.xdist_group("compose")

DAYS = [f"2024-03-{day:02d}" for day in range(1, 12)]
LATER = (datetime.now(UTC) + timedelta(days=5)).date().isoformat()
SECRETS = {"header": "hunter2-of-the-header", "bearer": "hunter2-of-the-bearer", "s3": "hunter2-of-the-bucket"}
REMOTE = """
name = "remote"
store = "s3://corpora/store"
store_conn_id = "bucket"
cluster = "tcp://127.0.0.1:{dask_port}"
sources = [{{ name = "web", uri = "{url}", conn_id = "web" }}]
shuffle.partitions = 2
tokenizer.vocab_size = 500
"""
BOOKS = """
name = "books"
store = "books-store"
workers = 1
sources = [{ name = "web", uri = "drops/2024-03-01" }]
tokenizer.kind = "bytes"
"""
# As the first release documented it, without a curate task.
RELEASED_EXAMPLE = """
from airflow.sdk import DAG, chain
from corpus_ops import operators

with DAG("books"):
    shared = {"recipe": "/etc/corpus/books.toml", "tag": "{{ dag_run.conf.get('tag', 'latest') }}"}
    chain(
        operators.DownloadOperator(task_id="download", **shared),
        operators.DedupOperator(task_id="dedup", **shared),
        operators.ShuffleOperator(task_id="shuffle", **shared),
        operators.TrainTokenizerOperator(task_id="train_tokenizer", **shared),
        operators.TokenizeOperator(task_id="tokenize", **shared),
        operators.PublishOperator(task_id="publish", **shared),
        operators.BadDropsOperator(task_id="bad_drops"),
    )
"""


@pytest.fixture(scope="module")
def site():
    with http_server() as site:
        site.authorization = f"Bearer {SECRETS['bearer']}"
        yield site


@pytest.fixture(scope="module")
def compose(tmp_path_factory, site):
    compose = Compose(tmp_path_factory.mktemp("compose"), AIRFLOW_PARALLELISM="4", DASK_WORKERS="1")
    folder = compose.root / "corpus"
    for number, day in enumerate([*DAYS, LATER]):
        write_drop(folder / "drops" / day, number)
    # With a given tokenizer, the bytes do not depend on which run comes first.
    first = run_command("--recipe", write_recipe(folder), "--store", folder / "first", "--date", DAYS[0])
    shutil.copy(first["tokenizer"], folder)
    compose.first_drop = first
    write_recipe(folder, 'schedule = "0 2 * * *"', 'pretrained = "tokenizer.json"')
    url = site.put("/part.jsonl", (folder / "drops" / DAYS[0] / "part.jsonl").read_bytes())
    (folder / "remote.toml").write_text(REMOTE.format(dask_port=compose.dask_port, url=url))
    for dag in "examples/train_on_corpus.py", "tests/support/airflow_user_dags.py":
        shutil.copy(ROOT / dag, compose.root / "opt/dags")
    (folder / "books.toml").write_text(BOOKS)
    documented = re.search(r"```python\n(from airflow.*?)```", (ROOT / "docs/airflow.md").read_text(), re.DOTALL)[1]
    for name, code in ("documented", documented), ("released", RELEASED_EXAMPLE):
        code = code.replace('"books"', f'"{name}"').replace("/etc/corpus", str(folder))
        (compose.root / f"opt/dags/{name}.py").write_text(code)
    with compose.up():
        yield compose


@pytest.fixture(scope="module")
def api(compose):
    api = Api(compose.url, compose.variables["AIRFLOW_ADMIN_PASSWORD"])

    def all_parsed():
        assert not api.get("importErrors")["import_errors"]
        return api.get("dags")["total_entries"] == 6

    wait_for(all_parsed, "the DAGs")
    return api


@pytest.fixture(scope="module")
def nights(api):
    """Ten backfill runs at once, beside the scheduled run that unpausing starts."""
    api.unpause()
    backfill = {"dag_id": DAG, "from_date": f"{DAYS[0]}T00:00:00Z", "to_date": f"{DAYS[9]}T00:00:00Z"}
    api.call("POST", "backfills", json={**backfill, "max_active_runs": 10})
    wait_for(lambda: len(api.runs(state="running")) == 11, "eleven runs at once", seconds=60)
    return [run.succeed() for run in api.runs()]


def summary_of(compose, run):
    recipe = Recipe.load(compose.root / "corpus/recipe.toml").with_settings({"store": compose.root / "store"})
    manifest = run.xcoms("publish").get("return_value") or run.xcoms("download")["return_value"]
    return read_outcome(Request(recipe), manifest).summary


def newest_event(api):
    return [event for event in api.asset_events() if event["name"] == "corpus/corpus/latest"][-1]


def test_a_backfill_takes_exactly_its_days_even_on_a_schedule_after_midnight(api, nights):
    asked = [run.lines("download")[:2] for run in api.runs(run_type="backfill")]
    assert sorted(asked) == [["Corpus: corpus, tag latest", f"Looks for: the drop of {day}"] for day in DAYS[:10]]


def test_overlapping_runs_send_one_event_for_each_move(compose, api, nights):
    moves = moves_of(Log(Store(str(compose.root / "store")), "corpus"))
    assert sorted(event["extra"]["move"] for event in api.asset_events()) == [move.number for move in moves]


def test_overlapping_runs_give_the_bytes_of_one_run_without_the_later_drop(compose, api, nights, tmp_path):
    shutil.copytree(compose.root / "corpus", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(LATER))
    alone = run_command("--recipe", tmp_path / "recipe.toml")
    assert alone["documents"]["kept"] == 20 * len(DAYS) + 10
    # Finding nothing to do, the command line tells what `latest` holds.
    latest = run_command("--recipe", compose.root / "corpus/recipe.toml", "--store", compose.root / "store",
                         "--date", DAYS[0])  # fmt: skip
    assert latest["up_to_date"]
    assert latest["snapshot_id"] in [event["extra"]["snapshot_id"] for event in api.asset_events()]
    assert output_hashes(latest) == output_hashes(alone)


def test_the_asset_event_starts_the_example_dag_and_a_bad_drop_fails_the_run_after_it(compose, api, nights):
    broken = compose.root / "corpus/drops/2024-02-01"
    broken.mkdir()
    (broken / "cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08\x00 and no more")
    api.unpause("train_on_corpus")
    run = api.trigger()
    assert run.wait() == "failed"
    shutil.rmtree(broken)
    assert run.states() == dict.fromkeys(STAGES, "success") | {"bad_drops": "failed"}
    assert run.tasks()["bad_drops"]["try_number"] == 1
    assert "2024-02-01" in run.cause("bad_drops") and "cut.jsonl.gz" in run.cause("bad_drops")

    event, summary = newest_event(api), summary_of(compose, run)
    assert event["source_run_id"] == run.id
    assert event["extra"]["tokens"] == summary["tokens"]
    assert event["extra"]["documents"]["kept"] == 20 * (len(DAYS) + 1) + 10  # a manual run takes the later drop
    wait_for(
        lambda: any(
            training.succeed().xcoms("train") == {"return_value": summary["snapshot"]}
            for training in api.runs("train_on_corpus")
        ),
        "the example DAG",
        seconds=120,
    )


def test_a_cleared_task_does_not_find_its_own_documents_and_the_next_run_is_skipped(compose, api, nights):
    write_drop(compose.root / "corpus/drops/2024-04-01", 14)
    run = api.trigger().succeed()
    before = summary_of(compose, run)
    assert run.states()["bad_drops"] == "skipped"
    run.clear("dedup")
    assert run.succeed().tasks()["dedup"]["try_number"] == 2
    assert summary_of(compose, run)["snapshot"] == before["snapshot"]

    events = api.asset_events()
    idle = api.trigger().succeed()
    assert set(idle.states().values()) == {"skipped"}
    assert f"Nothing new: corpus:latest stays at snapshot {before['snapshot_id']}" in idle.lines("download")
    assert len(api.asset_events()) == len(events)
    assert (idle.fact("tag"), run.fact("tag")) == ("latest did not move", "latest moved to this snapshot")
    assert before["tokenizer"] in idle.fact("tokenizer") and before["partitions"][0] in idle.report().text


def test_an_unknown_conf_key_fails_at_once_with_the_cause_last_in_the_log(api, nights):
    run = api.trigger(store="/tmp/elsewhere")
    assert run.wait() == "failed"
    assert run.tasks()["download"]["try_number"] == 1
    assert run.cause("download").startswith("unknown conf key 'store'")
    assert run.lines("download")[2].startswith("Failed: unknown conf key 'store'")
    assert max(map(len, run.lines("download"))) <= 100
    assert "download failed: unknown conf key" in run.report().raise_for_status().text


@pytest.mark.parametrize("dag", ["documented", "released"])
def test_the_operator_examples_of_the_docs_publish(api, dag):
    api.unpause(dag)
    run = api.trigger(dag, tag=dag).succeed()
    assert ("curate" in run.states()) == (dag == "documented")
    assert run.rendered("publish")["tag"] == dag
    assert Snapshot.open(run.xcoms("publish")["return_value"]).counts["kept"] == 30
    with pytest.raises(SettingsError, match="names no snapshot"):
        Snapshot.open(run.xcoms("dedup")["return_value"])
    assert api.asset_events()[-1]["name"] == f"corpus/books/{dag}"


def test_a_timeout_or_a_kill_leaves_no_child(compose, api):
    run = api.trigger("stalled")
    workers = []
    for task, stop in ("terminated", signal.SIGTERM), ("killed", signal.SIGKILL), ("timed_out", None):
        mark = wait_for(lambda task=task: list((compose.root / f"corpus/stalled-{task}").glob("*.pids")), task)[0]
        worker, parent = map(int, mark.stem.split("-"))
        workers.append(worker)
        if stop:
            psutil.Process(parent).send_signal(stop)
    assert run.wait() == "failed"
    assert "Timeout" in run.cause("timed_out")

    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(lambda: all(map(gone, workers)), "the workers to end", seconds=20)


@pytest.fixture
def s3():
    with s3_server() as s3:
        s3.client.create_bucket(Bucket="corpora")
        yield s3


@pytest.fixture
def dask(compose):
    processes = [compose.start("dask-scheduler")]
    wait_for(lambda: compose.healthy("dask-scheduler"), "Dask")
    processes.append(compose.start("dask-worker", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"))
    yield
    stop_trees(processes, grace=0)


def test_a_users_dag_whose_tasks_share_only_an_s3_store_and_keep_its_secrets(compose, api, s3, site, dask):
    for name, kind, login, password, extra in [
        ("web", "http", None, SECRETS["bearer"], {"X-Api-Key": SECRETS["header"]}),
        ("bucket", "aws", "key-id", SECRETS["s3"], {"endpoint_url": s3.endpoint}),
    ]:
        fields = {"conn_type": kind, "login": login, "password": password, "extra": json.dumps(extra)}
        api.call("POST", "connections", json={"connection_id": name, **fields})

    run = api.trigger("remote", release="v1").succeed()

    (event,) = [event for event in api.asset_events() if event["source_run_id"] == run.id]
    assert event["name"] == "corpus/remote/v1"
    assert event["extra"]["documents"] == compose.first_drop["documents"]
    assert "<html" in run.report().raise_for_status().text
    assert all(run.xcoms(task)["return_value"].startswith("s3://corpora/store/") for task in run.states())

    assert site.requests[0].headers["X-Api-Key"] == SECRETS["header"]
    written = list(s3.objects("s3://corpora").values())
    for path in compose.root.rglob("*.log"):
        # Airflow masks nothing in the scheduler's echo of a task's lines, so the planted one shows there.
        echo = path.name == "scheduler.log"
        written += [line for line in path.read_bytes().splitlines() if not (echo and b"a careless line" in line)]
    assert "a careless line: ***, ***, ***" in [record["event"] for record in run.log("fetch")]
    written += [json.dumps([run.tasks(), *map(run.xcoms, run.states())]).encode()]
    assert not [secret for secret in SECRETS.values() if any(secret.encode() in data for data in written)]


def test_the_health_checks_pass(compose):
    assert all(map(compose.healthy, ["api-server", "scheduler", "dag-processor"]))
