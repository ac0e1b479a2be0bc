"""`corpus-ops ui`, in a browser. The tests share one Airflow, and the last one stops it."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from corpus_ops import Snapshot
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
        page = browser.new_page(viewport={"width": 1440, "height": 900}, timezone_id="America/New_York")
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
        browser.close()


def screenshot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1500)
        page.screenshot(path=Path(folder, f"{name}.png"))


def log_in(page, api):
    page.fill('input[name="username"]', "admin")
    page.fill('input[name="password"]', api.password)
    page.click('button[type="submit"]')
    page.wait_for_url(lambda url: "/auth/" not in url)


def open_the_form(page, api):
    page.goto(f"{api.url}/dags/{DAG}")
    log_in(page, api)
    page.goto(f"{api.url}/dags/{DAG}")
    page.get_by_test_id("trigger-dag-button").click()


def fill_in(page, section, **values):
    page.get_by_role("button", name=section, exact=True).click()
    for name, value in values.items():
        page.fill(f'[name="element_{name}"]', value)


def test_a_new_install_is_healthy_and_promises_no_run(ui):
    _, api = ui
    assert wait_for(lambda: {part["status"] for part in api.get("monitor/health").values()} == {"healthy"}, "health")
    assert api.get(f"dags/{DAG}")["next_dagrun_run_after"] is None


def test_trigger_through_the_form_and_read_the_report(ui, folder, page):
    _, api = ui
    write_drop(folder / "mine", 0, MARKUP)
    part = folder / "mine/part.jsonl"
    part.write_text(part.read_text().replace('{"text":', '{"body":'))
    open_the_form(page, api)
    fill_in(page, "Source", source=str(folder / "mine"))
    fill_in(page, "Reading", text_field="body")
    fill_in(page, "Tokenizer", vocab_size="400", special_tokens="<a>\n<b>\n", end_token="<b>")
    fill_in(page, "Shuffle", partitions="3")
    screenshot(page, "form")
    page.get_by_test_id("trigger-dag-submit").click()

    (run,) = wait_for(api.runs, "the run")
    page.get_by_role("link", name="Corpus report").click()
    tab = page.frame_locator("iframe")
    expect(tab.locator("#run")).to_contain_text("Running")
    expect(tab.locator("#run")).to_contain_text("latest moved to this snapshot", timeout=400_000)
    run.succeed()
    (event,) = api.asset_events()
    assert re.fullmatch(r"corpus/mine-\w+/latest", event["name"])
    assert event["extra"]["documents"]["kept"] == 31
    assert len(list(folder.glob("store/partitions/*/train/*"))) == 3

    snapshot = Snapshot.open(folder / "store", corpus=event["extra"]["corpus"])
    for path in snapshot.partitions[0], snapshot.token_files[0], snapshot.summary["tokenizer"]:
        expect(tab.locator("#run .facts")).to_contain_text(str(Path(path).parent))
    expect(tab.locator(".tiles")).to_contain_text(f"{event['extra']['tokens']:,}")
    screenshot(page, "report")

    link = api.get(f"{run.path}/taskInstances/publish/links")["extra_links"]["Corpus report"]
    response = page.goto(api.url + link)
    assert response.ok and response.headers["content-security-policy"].startswith("sandbox;")
    assert page.evaluate("window.origin") == "null"
    assert page.locator("script, img").count() == 0

    for stale_cookies in [], [{"name": "_token", "value": "of.another.airflow", "url": api.url}]:
        page.context.clear_cookies()
        page.context.add_cookies(stale_cookies)
        page.goto(api.url + link)
        log_in(page, api)
        expect(page.locator("#run")).to_contain_text(snapshot.id)


def test_an_experiment_shows_its_own_values_and_a_provisional_tokenizer(ui):
    _, api = ui
    run = api.trigger(seed=7, vocab_size=1_000_000, retrain=True).succeed()
    rendered, event = run.rendered("publish"), api.asset_events()[-1]["extra"]
    assert rendered["tag"] == event["tag"] and rendered["tag"].startswith("form-")
    assert rendered["retrain"] is True and rendered["form_settings"]["shuffle.seed"] == 7
    assert rendered["upstream"] == run.xcoms("tokenize")["return_value"]
    assert run.fact("tag") == f"{event['tag']} moved to this snapshot; latest did not move"
    assert f"Tag: {run.fact('tag')}" in run.lines("publish")
    assert event["provisional"] and "<dd>provisional" in run.report().text.partition("</section>")[0]


def test_a_typed_url_that_has_never_answered_is_not_retried(ui):
    _, api = ui
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        run = api.trigger(source=f"http://127.0.0.1:{silent.getsockname()[1]}/part.jsonl")
        assert run.wait() == "failed"
    assert run.tasks()["download"]["try_number"] == 1
    assert "It has never answered" in run.report().text and run.fact("tag") == "latest did not move"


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
    for conf in {"partitions": 0}, {"scope": "all"}:
        assert api.web.post(f"/api/v2/dags/{DAG}/dagRuns", json={"logical_date": None, "conf": conf}).is_client_error


def test_the_day_picked_in_new_york_is_the_day_that_is_backfilled(ui, folder, page):
    _, api = ui
    write_drop(folder / "days/2023-12-26", 0, "and one more")
    write_drop(folder / "days/2023-12-27", 1)
    open_the_form(page, api)
    page.get_by_text("Backfill", exact=True).click()
    for _ in "from", "to":
        page.get_by_text("Select date and time").first.click()
        page.get_by_placeholder("YYYY/MM/DD").fill("2023/12/26")
        page.get_by_text("Date Range").click()
        expect(page.get_by_placeholder("YYYY/MM/DD")).to_have_count(0)
    fill_in(page, "Source", source=str(folder / "days"))
    fill_in(page, "Publishing", tag="trial")
    page.get_by_text("Override parameters on existing runs").click()
    page.get_by_role("button", name="Run Backfill").click()
    (run,) = wait_for(lambda: api.runs(run_type="backfill"), "the backfill")
    page.goto("about:blank")
    assert api.get(run.path)["logical_date"] == "2023-12-26T00:00:00Z"
    run.succeed()
    event = api.asset_events()[-1]["extra"]
    assert (event["tag"], event["documents"]["read"]) == ("trial", 31)
    api.wait_for_backfills()


def test_a_backfill_can_be_created_while_the_scheduler_writes_to_sqlite(ui):
    _, api = ui
    api.call("PATCH", f"dags/{DAG}", json={"is_paused": True})  # so that the runs only queue
    days = {"from_date": "2024-01-01T00:00:00Z", "to_date": "2024-02-29T00:00:00Z"}
    api.call("POST", "backfills", json={"dag_id": DAG, **days})
    assert len(api.runs(run_type="backfill", limit=100)) == 61


def test_a_second_ui_says_what_is_in_the_way(ui, folder):
    port = str(httpx.URL(ui[1].url).port)
    for options, cause in ([], "another `corpus-ops ui` is running"), (["--home", "other"], f"port {port}"):
        done = subprocess.run([COMMAND, "ui", "--port", port, *options], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 1 and cause in done.stderr


def test_it_listens_on_loopback_only_and_ctrl_c_stops_all_of_it(ui):
    process, api = ui
    children = psutil.Process(process.pid).children(recursive=True)
    pids = {child.pid for child in children}
    listening = [each.laddr for each in psutil.net_connections() if each.pid in pids and not each.raddr]
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert len(listening) == 2 and httpx.URL(api.url).port in {address.port for address in listening}

    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    _, left = psutil.wait_procs(children, timeout=5)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
