"""`corpus-ops ui`, in a browser. The tests share one Airflow, and the last one stops it."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from support.airflow_api import DAG, wait_for
from support.airflow_corpus import write_drop
from support.airflow_ui import COMMAND, running_ui

pytestmark = pytest.mark.xdist_group("ui")

MARKUP = "<script>document.title = 'taken'</script><img src=x> is only text"
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ui")


@pytest.fixture(scope="module")
def ui(folder):
    with running_ui(folder) as started:
        yield started


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
        browser.close()


def screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_trigger_through_the_form_and_read_the_report(ui, folder, page):
    _, api = ui
    write_drop(folder / "mine", 0, MARKUP)
    page.goto(f"{api.url}/dags/{DAG}")
    page.fill('input[name="username"]', "admin")
    page.fill('input[name="password"]', api.password)
    page.click('button[type="submit"]')
    page.wait_for_url(lambda url: "/auth/" not in url)
    page.goto(f"{api.url}/dags/{DAG}")
    page.get_by_test_id("trigger-dag-button").click()
    for section, name, value in [
        ("Source", "source", str(folder / "mine")),
        ("Tokenizer", "vocab_size", "400"),
        ("Shuffle", "partitions", "3"),
    ]:
        if not (field := page.locator(f'[name="element_{name}"]')).is_visible():
            page.get_by_role("button", name=section, exact=True).click()
        field.fill(value)
    screenshot(page, "form")
    page.get_by_test_id("trigger-dag-submit").click()

    (run,) = wait_for(api.runs, "the run")
    page.goto("about:blank")  # a page that refreshes itself would take a core
    run.succeed()
    (event,) = api.asset_events()
    assert re.fullmatch(r"corpus/mine-\w+/form-\w+", event["name"])
    assert event["extra"]["documents"]["kept"] == 31
    assert len(list(folder.glob("store/partitions/*/train/*"))) == 3

    page.goto(f"{api.url}/dags/{DAG}/runs/{run.id}")
    page.get_by_role("link", name="Corpus report").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(f"{event['extra']['tokens']:,}")
    screenshot(page, "report")

    link = api.get(f"{run.path}/taskInstances/publish/links")["extra_links"]["Corpus report"]
    response = page.goto(api.url + link)
    assert response.ok and response.headers["content-security-policy"].startswith("sandbox;")
    assert page.evaluate("window.origin") == "null"
    assert page.locator("script, img").count() == 0
    assert httpx.get(api.url + link, trust_env=False).status_code == 401


def test_clicks_during_a_run_do_not_lock_the_database(ui, folder):
    _, api = ui
    write_drop(folder / "other", 1)
    run = api.trigger(source=str(folder / "other"), kind="bytes")
    while run.state() in ("queued", "running"):
        for _ in range(10):
            api.unpause()  # each is written to the audit log
    run.succeed()


def test_the_form_refuses_values_out_of_range(ui):
    _, api = ui
    for conf in {"partitions": 0}, {"scope": "all"}, {"tag": "../x"}:
        assert api.web.post(f"/api/v2/dags/{DAG}/dagRuns", json={"logical_date": None, "conf": conf}).is_client_error


def test_a_backfill_can_be_created_while_the_scheduler_writes_to_sqlite(ui):
    _, api = ui
    api.call("PATCH", f"dags/{DAG}", json={"is_paused": True})  # so that the runs only queue
    days = {"from_date": "2024-01-01T00:00:00Z", "to_date": "2024-02-29T00:00:00Z"}
    api.call("POST", "backfills", json={"dag_id": DAG, **days})
    assert len(api.runs(run_type="backfill", limit=100)) == 60


def test_a_second_ui_says_what_is_in_the_way(ui, folder):
    port = str(httpx.URL(ui[1].url).port)
    for options, cause in ([], "another `corpus-ops ui` is running"), (["--home", "other"], f"port {port}"):
        done = subprocess.run([COMMAND, "ui", "--port", port, *options], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 1 and cause in done.stderr


def test_it_listens_on_loopback_only_and_ctrl_c_stops_all_of_it(ui):
    process, api = ui
    children = psutil.Process(process.pid).children(recursive=True)
    pids = {child.pid for child in children}
    listening = [socket.laddr for socket in psutil.net_connections() if socket.pid in pids and not socket.raddr]
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert len(listening) == 2 and httpx.URL(api.url).port in {address.port for address in listening}

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    _, left = psutil.wait_procs(children, timeout=5)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
