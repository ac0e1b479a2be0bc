"""The report, as a browser shows it."""

import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

from corpus_ops.pipeline import STAGES
from corpus_ops.report import render_report
from corpus_ops.report.page import Opening, render_opening
from corpus_ops.report.wording import brief, percent
from corpus_ops.store.outputs import Excerpt
from support.report_manifests import TOKENIZER, manifest, nights, share

pytestmark = pytest.mark.xdist_group("report")

DAY = "2026-01-01"
OVERFLOWING = "sections => sections.filter(one => one.scrollWidth > one.clientWidth).map(one => one.id)"
PRETRAINED = replace(TOKENIZER, kind="pretrained", pretrained="org/model", sample_documents=0, sample_bytes=0)
SHAPES = {
    "one drop": manifest([share("", "a-long-name-" * 8, 3 * 10**9, duplicate=10**9, near_duplicate=10**9)]),
    "three drops": manifest(nights(3), passed_over=[("/" + "y" * 500, "hidden")] * 1000),
    "a thousand drops": manifest(nights(1000)),
    "nothing kept": manifest([share(DAY, "web", 0, empty=4)], length_histogram=[0] * 40, excerpts=[]),
    "nothing read": manifest([], length_histogram=[], seconds={"download": 0.0}, sample_bytes_per_token=None),
    "pretrained": manifest(nights(1), tokenizer=PRETRAINED, sample_bytes_per_token=None, seconds={}),
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser):
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: complaints.append(request.url))
    yield lambda snapshot: page.set_content(render_report(snapshot)) or page
    page.close()
    assert complaints == []


def rows(page, selector):
    return page.locator(f"{selector} tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.firstChild?.textContent.trim()).filter(Boolean))"
    )


def test_the_funnel_and_tables_add_up(show):
    page = show(
        manifest(
            [
                share("", "web", 600, duplicate=150, rejected=1),
                share(DAY, "web", 150, bytes_per_token=2, duplicate=40, near_duplicate=9),
                share(DAY, "books", 50, weight=5),
            ]
        )
    )
    assert rows(page, "#funnel") == [
        ["Read", "1,000"],
        ["Rejected", "−1", "0.1%"],
        ["Empty", "0", "0%"],
        ["Duplicate", "−190", "19.0%"],
        ["Near duplicate", "−9", "0.9%"],
        ["Kept", "800", "80.0%"],
    ]
    assert rows(page, ".shares tbody") == [["web", "1", "75.0%", "78.3%"], ["books", "5", "25.0%", "21.7%"]]
    assert rows(page, "#drops tbody") == [
        [DAY, "249", "200", "0", "40", "9", "4", "800 kB", "275,400", "2.91"],
        ["undated", "751", "600", "1", "150", "0", "2", "1.2 MB", "300,600", "4.00"],
    ]
    assert page.locator("#growth .main title").all_text_contents() == [
        "undated: 300,600 tokens added, 300,600 in all",
        f"{DAY}: 275,400 tokens added, 576,000 in all",
    ]


def test_marks_stand_where_their_values_say(show):
    shares = [share(DAY, "web", 10, bytes_per_token=4), share("2026-01-02", "web", 10, bytes_per_token=2)]
    page = show(manifest(shares, sample_bytes_per_token=4.0, length_histogram=[0] * 10 + [10, 0, 5]))
    good, poor = (dot.get_attribute("cy") for dot in page.locator("#fit circle").all())
    assert (good, poor) == (page.locator(".reference").get_attribute("y1"), "66.67%")  # on an axis from 0 to 6
    columns = page.locator("#lengths rect")
    assert [column.get_attribute("height") for column in columns.all()] == ["100.0%", "0.0%", "50.0%"]
    assert columns.first.text_content() == "1 KiB to 2 KiB: 10 documents (66.7%)"


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_fits_a_phone_and_a_desk(show, shape):
    page = show(SHAPES[shape])
    for width in (360, 540, 880, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("section").evaluate_all(OVERFLOWING) == [], width
    assert page.evaluate("document.body.scrollHeight") < 3000
    assert page.locator("#drops tbody tr").count() == len(SHAPES[shape].drops)
    assert not {"None", "nan", "inf"} & set(page.inner_text("body").split())


def test_it_says_what_needs_a_look(show):
    changes = {"rejected_files": ["x/rejected.jsonl"], "tokenizer": PRETRAINED}
    page = show(manifest(nights(1), passed_over=[("/in/_SUCCESS", "a marker")], **changes))
    assert "x/rejected.jsonl" in page.inner_text("#rejected")
    assert "/in/_SUCCESS a marker" in page.inner_text("#passed-over")
    assert "org/model" in page.inner_text("#tokenizer")
    assert "Learned from" not in page.inner_text("#tokenizer")


def test_every_stage_is_timed_in_its_order(show):
    seconds = dict(sorted((stage, float(index)) for index, stage in enumerate(STAGES)))
    timed = rows(show(manifest(nights(1), seconds=seconds)), "#seconds")
    assert [time for _, time in timed] == [f"{index}.00 s" for index in range(len(STAGES))]


def test_text_stays_text(show):
    markup = "</title></style></p>\"'><script>alert(1)</script><img src=x>{{ 1 + 1 }}&amp;"
    page = show(
        manifest(
            [share(markup, markup, 5)],
            corpus=markup,
            rejected_files=[markup],
            passed_over=[(markup, markup)],
            settings={markup: markup},
            tokenizer=replace(PRETRAINED, pretrained=markup, end_token=markup),
            excerpts=[Excerpt(markup, markup, ["\n", markup, "  日本", "\0\r"], 4)],
        )
    )
    assert page.locator("script, img").count() == 0
    assert page.locator(".tokens span").all_text_contents() == ["\n", markup, "  日本", "␀␍"]
    assert page.inner_text("h1") == markup


def test_it_follows_the_colour_scheme(show):
    page, backgrounds = show(SHAPES["pretrained"]), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds - {"rgba(0, 0, 0, 0)"}) == 2


def test_rounding_hides_no_loss():
    shares = [percent(part, 10**6) for part in (0, 1, 10**6 - 1, 10**6)]
    assert shares == ["0%", "<0.1%", ">99.9%", "100%"]
    assert [brief(count) for count in (0, 999, 1234, 999_600, 26_265 * 10**6)] == ["0", "999", "1.23k", "1M", "26.3B"]


def test_it_imports_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, corpus_ops.report; sys.exit('numpy' in sys.modules)"], check=True
    )


def test_a_runs_opening_stands_first_and_keeps_its_text_as_text(browser):
    text = "<img src=x>" + "y" * 500
    opening = Opening(text, text, "failed", [text], [text], facts=[("tag", text)], files={"partitions": [text] * 600})
    page = browser.new_page(offline=True, viewport={"width": 600, "height": 800})
    for html in render_opening(opening), render_report(manifest(nights(2)), opening):
        page.set_content(html)
        assert page.locator("body > :first-child").inner_text().count(text) == 5
        assert page.locator("img").count() == 0
        assert page.locator("section").evaluate_all(OVERFLOWING) == []
    assert 'id="run"' not in render_report(manifest(nights(2)))
