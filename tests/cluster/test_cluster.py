"""The real command on a real Dask cluster, with sources and store on S3."""

import json
import shutil
import threading
from pathlib import Path

import pytest

import corpus_ops
from support.cluster import dask_cluster, metered, without_the_package
from support.faults_corpus import STAGE_FOLDERS, Command, drop_files, outputs, stage_of, write_drops, write_recipe
from support.faults_proxy import s3_proxy
from support.s3_server import s3_server

pytestmark = pytest.mark.xdist_group("cluster")
LOGIN, PASSWORD = "AKIAlogin4clusterTest", "password4clusterTest"


@pytest.fixture(scope="module")
def proxy():
    with s3_server() as s3, s3_proxy(s3) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, proxy):
    with dask_cluster(tmp_path_factory.mktemp("cluster"), proxy, workers=2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The counts and bytes of a run on one machine, from a folder into a folder."""
    folder = tmp_path_factory.mktemp("local")
    recipe = write_recipe(folder / "recipe.toml", write_drops(folder / "drops"))
    summary = Command("run", "--recipe", recipe, "--workers", 1).result()
    assert summary["documents"]["dropped"]["near_duplicate"] and summary["holdout"]
    return summary["documents"], outputs(summary, lambda path: (folder / "store" / path).read_bytes())


@pytest.fixture
def start(tmp_path, proxy, cluster):
    """Starts a run with new buckets, whose keys come from a connection that only the run is given."""
    commands = []

    def start(*options, address=cluster.address, steps="", **size):
        drops = proxy.s3.new_bucket()
        for name, content in drop_files(**size).items():
            proxy.s3.put(f"{drops}/{name}", content)
        recipe = write_recipe(tmp_path / "recipe.toml", drops, conn_id="lake")
        recipe.write_text(steps + recipe.read_text())
        env = proxy.env() | {"AIRFLOW_CONN_LAKE": json.dumps({"login": LOGIN, "password": PASSWORD})}
        arguments = "--recipe", recipe, "--store", proxy.s3.new_bucket(), "--set", "store_conn_id=lake"
        proxy.exchanges.clear()
        commands.append(Command("run", *arguments, "--cluster", address, *options, env=env, cwd=tmp_path))
        return commands[-1]

    yield start
    proxy.decide = lambda exchange: None
    for command in commands:
        command.end()
    logs = cluster.logs() | {"run": "".join(getattr(command, "stderr", "") for command in commands)}
    assert [name for name, log in logs.items() if LOGIN in log or PASSWORD in log] == []


def made(summary, proxy):
    return summary["documents"], outputs(summary, proxy.s3.objects(summary["store"]).get)


def worked(proxy):
    return [exchange for exchange in proxy.exchanges if exchange.writes and stage_of(exchange.key)]


def test_the_bytes_equal_a_local_runs_and_every_worker_takes_part(start, proxy, cluster, local):
    assert made(start().result(), proxy) == local
    data = [exchange for exchange in worked(proxy) if not exchange.key.endswith((".json", ".html"))]
    assert {exchange.caller for exchange in data} == set(cluster.workers)
    assert any(LOGIN in request.get("HTTP_AUTHORIZATION", "") for request in proxy.s3.requests)


def test_the_users_step_travels_to_the_workers(start, tmp_path, local):
    (tmp_path / "mine.py").write_text("def odd(document): return len(document.text) % 2 == 1")
    documents = start(steps='steps = [{use = "mine:odd"}]\n').result()["documents"]
    assert documents["read"] == local[0]["read"] > documents["dropped"]["odd"] > documents["read"] / 4


def test_the_bytes_are_the_same_when_a_worker_is_killed_in_each_stage(start, proxy, cluster, local):
    killed, turn = {}, threading.Lock()

    def kill_the_first_writer_of_each_stage(exchange):
        with turn:
            stage = exchange.writes and stage_of(exchange.key)
            # publish has no jobs, so there it is an idle worker.
            victim = cluster.workers[0] if stage == "publish" else exchange.caller
            if stage and stage not in killed and victim in cluster.workers:
                cluster.kill(killed.setdefault(stage, victim))
                cluster.add_worker(wait=stage == "publish")

    proxy.decide = kill_the_first_writer_of_each_stage
    assert made(start().result(), proxy) == local
    assert list(killed) == list(STAGE_FOLDERS)


def test_neither_the_scheduler_nor_the_run_handles_more_when_the_text_grows(start, proxy, cluster, record_property):
    def traffic(documents):
        with metered(cluster.address) as (address, sizes):
            text = start(address=address, documents=documents).result()["text_bytes"]
        by_run = sum(exchange.size for exchange in proxy.exchanges if exchange.caller == "run")
        record_property(f"bytes of text, scheduler, run for {documents}", (text, sum(sizes), by_run))
        return text, sum(sizes), by_run

    (text, scheduler, run), (more_text, then_scheduler, then_run) = traffic(150), traffic(6000)
    assert more_text > 35 * text
    # An index of digests alone would be 5% of the text. The margin is for heartbeats, which come with time.
    assert then_scheduler - scheduler < more_text / 200
    assert then_run - run < more_text / 200


def test_a_folder_that_is_another_on_each_machine_is_refused_before_any_work(start, tmp_path):
    error = start("--store", "/proc/self/cwd/store").error()
    assert "the worker tcp://127.0.0.1" in error and "does not see the files of /proc/self/cwd/store" in error
    assert (tmp_path / "store").exists() and not (tmp_path / "store/raw").exists()


def test_a_bucket_that_one_worker_may_not_read_is_refused_before_any_work(start, proxy, cluster):
    proxy.decide = lambda exchange: "403" if exchange.caller == cluster.workers[-1] else None
    error = start().error()
    assert "cannot use the store" in error and "S3 answers 403" in error
    assert worked(proxy) == []


@pytest.mark.parametrize("installed", ["another version", "nothing"])
def test_a_worker_without_this_version_is_refused_before_any_work(start, proxy, cluster, tmp_path, installed):
    if installed == "nothing":
        path, cause = without_the_package(tmp_path), "cannot import corpus-ops"
    else:
        path, cause = str(tmp_path / "other"), "install the same on both"
        copy = shutil.copytree(Path(corpus_ops.__file__).parent, Path(path, "corpus_ops"))
        (copy / "texts.py").write_text((copy / "texts.py").read_text() + "CHANGED = True\n")
    odd_one = cluster.add_worker({"PYTHONPATH": path})
    try:
        error = start().error()
    finally:
        cluster.kill(odd_one)
    assert "the worker tcp://127.0.0.1" in error and cause in error
    assert worked(proxy) == []


def test_a_failing_job_ends_the_run_with_its_cause(start, proxy):
    proxy.decide = lambda exchange: "500" if exchange.key.endswith(".rows") else None
    assert ".rows: S3 answers 500 InternalError" in start().error()


def test_a_killed_scheduler_ends_the_run_with_that_cause(start, proxy, tmp_path):
    with dask_cluster(tmp_path, proxy, workers=1) as doomed:

        def kill_it_in_the_first_job(exchange):
            if stage_of(exchange.key) and "scheduler" in doomed.processes:
                doomed.kill("scheduler")

        proxy.decide = kill_it_in_the_first_job
        assert f"lost the Dask scheduler at {doomed.address}" in start(address=doomed.address).error(seconds=90)
