"""Whole runs on crawls: what is counted and explained, and which pages reach the extractor."""

import shutil
import subprocess
import sys

import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import InputError
from support.corpora import DATES, command, command_json, output_bytes, recipe_for, write_drops, write_rows
from support.reading import as_zip
from support.warcs import (
    CRASH,
    article,
    ballast,
    gzipped,
    page,
    record,
    record_id,
    response,
    url_of,
    warc,
    write_warc,
)

BLOCK_SITE0 = {"use": "url", "block": ["site0.example"]}
WITHOUT_TEXT = {
    "bad_status": response("https://a.example/gone", page(1), "404 Not Found"),
    "not_html": response("https://a.example/image", b"GIF89a", content_type="image/gif"),
    "too_large": response("https://a.example/large", gzipped(b"<p>" + b"a" * 11_000_000)),
    "too_nested": response("https://a.example/deep", "<div>" * 200_000),
    "parser_crashed": response("https://a.example/crash", page(CRASH)),
    "no_main_text": response("https://a.example/blank", page("")),
}


def texts_of(snapshot):
    return sorted(row["text"] for row in snapshot.documents())


def articles(numbers):
    return sorted(map(article, numbers))


@pytest.mark.parametrize("keep_raw", [True, False])
def test_every_response_is_counted_and_explained(tmp_path, watcher, keep_raw):
    write_warc(tmp_path / "drops/a.warc.gz", [1, 2, 3, 1, *WITHOUT_TEXT.values()])
    snapshot = run(recipe_for(tmp_path, steps=[BLOCK_SITE0], clean__max_rejected=0, sources__keep_raw=keep_raw))
    dropped = {reason: count for reason, count in snapshot.counts["dropped"].items() if count}
    assert dropped == dict.fromkeys([*WITHOUT_TEXT, "url", "duplicate"], 1)
    assert (snapshot.counts["read"], texts_of(snapshot)) == (10, articles([1, 2]))

    store = "--store", tmp_path / "store"
    expected = {
        url_of(1): [("kept", 2), ("duplicate", 11)],
        url_of(3): [("url", 8)],
        "https://a.example/deep": [("too_nested", 16)],
        "https://a.example/never": [],
    }
    for url, verdicts in expected.items():
        assert [(each["verdict"], each["line"]) for each in command_json("why", url, *store)["occurrences"]] == verdicts
    assert "status is not 200" in command("why", "--url", "https://a.example/gone", *store).output
    assert "no page" in command("why", "https://a.example/never", *store).output
    found = command_json("locate", snapshot.token_files[0], 0)
    url = found["meta"]["url"]
    assert found["meta"]["record_id"] == record_id("response", url)
    assert (found["file"], found["line"]) == (str(tmp_path / "drops/a.warc.gz"), {url_of(1): 2, url_of(2): 5}[url])
    assert "nested too deeply" in (tmp_path / snapshot.summary["report"]).read_text()
    command("verify", *store)


@pytest.mark.parametrize("keep_raw", [True, False])
def test_no_change_has_a_page_extracted_again(tmp_path, watcher, keep_raw):
    late, early = tmp_path / "drops" / DATES[1], tmp_path / "drops" / DATES[0]
    write_warc(late / "b.warc.gz", range(6))
    (late / "c.html").write_text(page(6))
    (late / "d.zip").write_bytes(as_zip({"a.txt": article(7), "b.html": page(8)}))
    settings = {"sources__keep_raw": keep_raw}
    run(recipe_for(tmp_path, **settings))
    assert watcher.take() == [*range(7), 8]

    changes = [
        {"shuffle__seed": 7},
        {"steps": [{"use": "length", "min_words": 10}]},
        {"steps": [{"use": "length", "min_words": 20}]},
        {"steps": [BLOCK_SITE0]},
        {"steps": [], "dedup__near": True},
    ]
    for change in changes:
        run(recipe_for(tmp_path, **(settings := settings | change)))
        command("gc", "--delete", "--store", tmp_path / "store")
    assert watcher.take() == []

    write_warc(early / "a.warc", [0, 10])
    write_warc(late / "a.warc.gz", [11])
    (late / "b.warc.gz").rename(late / "renamed.warc.gz")
    snapshot = run(recipe_for(tmp_path, **settings))
    assert watcher.take() == [0, 10, 11]
    assert texts_of(snapshot) == articles([*range(9), 10, 11])
    assert output_bytes(run(recipe_for(tmp_path, "fresh", **settings))) == output_bytes(snapshot)


@pytest.mark.parametrize("keep_raw", [True, False])
def test_pages_that_the_address_removes_are_extracted_only_once_they_are_wanted(tmp_path, watcher, keep_raw):
    write_warc(tmp_path / "drops/a.warc.gz", [*range(9), response(url_of(30), page(""))])

    def blocking(*sites, store="store"):
        steps = [{"use": "url", "block": [f"site{site}.example" for site in sites]}]
        return run(recipe_for(tmp_path, store, steps=steps, sources__keep_raw=keep_raw))

    assert (texts_of(blocking(0, 1)), watcher.take()) == (articles([2, 5, 8]), [2, 5, 8])
    assert (texts_of(blocking(0)), watcher.take()) == (articles([1, 2, 4, 5, 7, 8]), [1, 4, 7])
    assert (texts_of(blocking(9)), watcher.take()) == (articles(range(9)), [0, 3, 6])
    again = blocking(0, 2)
    assert (texts_of(again), watcher.take()) == (articles([1, 4, 7]), [])
    fresh = blocking(0, 2, store="fresh")
    assert (fresh.id, fresh.counts, output_bytes(fresh)) == (again.id, again.counts, output_bytes(again))


def test_another_extractor_extracts_again_and_the_first_one_keeps_its_text(tmp_path, watcher):
    write_warc(tmp_path / "drops/a.warc.gz", [1])
    first = run(recipe_for(tmp_path))
    assert texts_of(run(recipe_for(tmp_path, sources__extractor="trafilatura"))) == [article(1).replace("\n\n", "\n")]
    assert texts_of(run(recipe_for(tmp_path, clean__min_chars=2))) == texts_of(first)
    assert watcher.take() == [1]


def test_a_cut_file_fails_its_drop_and_its_neighbours_keep_their_text(tmp_path, watcher):
    write_warc(tmp_path / "drops" / DATES[0] / "a.warc", [1])
    write_warc(tmp_path / "drops" / DATES[1] / "a.warc", [2])
    (cut := tmp_path / "drops" / DATES[1] / "cut.warc").write_bytes(warc([3])[:-600])
    with pytest.raises(InputError, match=rf"{DATES[1]}.*cut\.warc: it is truncated"):
        run(recipe_for(tmp_path))
    assert texts_of(Snapshot.open(tmp_path / "store")) == [article(1)]
    write_warc(cut, [3])
    assert (texts_of(run(recipe_for(tmp_path))), watcher.take()) == (articles([1, 2, 3]), [1, 2, 3])


def test_a_column_of_html_is_extracted_once_and_its_broken_rows_weigh_as_html(tmp_path, watcher):
    padded = [{"text": page(number) + " " * 20_000, "url": url_of(number)} for number in range(200)]
    write_rows(tmp_path / "drops/a.jsonl", [*padded, b'{"text": "' + b" " * 20_000 + b"\n"])
    for seed in 1, 2:
        snapshot = run(recipe_for(tmp_path, sources__html=True, steps=[BLOCK_SITE0], shuffle__seed=seed))
    assert watcher.take() == [number for number in range(200) if number % 3]
    assert snapshot.counts["dropped"]["rejected"] == 1
    assert command_json("why", url_of(4), "--store", tmp_path / "store")["kept"]


def test_wet_text_is_not_stored_twice(tmp_path):
    write_warc(tmp_path / "drops/a.warc.wet.gz", [record("conversion", url_of(1), b"Some text.", "text/plain")])
    assert texts_of(run(recipe_for(tmp_path))) == ["Some text."]
    assert not (tmp_path / "store/extracts").exists()
    assert command_json("why", url_of(1), "--store", tmp_path / "store")["kept"]


@pytest.mark.parametrize("keep_raw", [True, False])
def test_a_large_file_among_small_ones_is_spread_over_the_cores(tmp_path, watcher, keep_raw):
    pages = [response(url_of(number), page(number) + " " * 100_000) for number in range(200)]
    write_warc(tmp_path / "drops" / DATES[0] / "large.warc", pages)
    write_warc(tmp_path / "drops" / DATES[1] / "small.warc", [1, ballast(100)])
    spread = run(recipe_for(tmp_path, workers=2, sources__keep_raw=keep_raw))
    assert max(map(len, watcher.processes())) >= 2
    assert output_bytes(spread) == output_bytes(run(recipe_for(tmp_path, "alone")))


@pytest.mark.parametrize("keep_raw", [True, False])
def test_the_first_tokenizer_samples_the_crawls_of_other_dates(tmp_path, watcher, keep_raw):
    write_warc(tmp_path / "drops" / DATES[0] / "a.warc.gz", range(5))
    write_warc(tmp_path / "drops" / DATES[1] / "a.warc.gz", range(5, 10))
    (tmp_path / "drops" / DATES[1] / "b.html").write_text(page(10))
    snapshot = run(recipe_for(tmp_path, tokenizer={"vocab_size": 300}, sources__keep_raw=keep_raw), date=DATES[0])
    assert snapshot.summary["tokenizer_sample"]["documents"] == 11
    assert watcher.take() == list(range(11))


@pytest.mark.parametrize("keep_raw", [True, False])
def test_a_damaged_extract_is_found_and_made_again(tmp_path, keep_raw):
    write_warc(tmp_path / "drops/a.warc.gz", range(3))
    recipe = recipe_for(tmp_path, sources__keep_raw=keep_raw)
    before = output_bytes(run(recipe))
    (batches,) = (tmp_path / "store/extracts").rglob("*.batches")
    batches.write_bytes(batches.read_bytes()[::-1])
    assert "extracts/" in command("verify", "--repair", "--store", tmp_path / "store").output
    assert output_bytes(run(recipe)) == before
    command("verify", "--store", tmp_path / "store")
    assert texts_of(run(recipe.with_settings({"shuffle.seed": 1}))) == articles(range(3))


def test_only_extracting_needs_the_libraries(tmp_path, monkeypatch):
    write_warc(tmp_path / "drops/a.warc.gz", [1])
    run(recipe_for(tmp_path))
    hidden = "import sys; sys.modules.update(dict.fromkeys(['fastwarc', 'resiliparse', 'trafilatura', 'brotli']))"
    (tmp_path / "sitecustomize.py").write_text(hidden)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert texts_of(run(recipe_for(tmp_path, clean__min_chars=2))) == [article(1)]
    arguments = [sys.executable, "-m", "corpus_ops", "run", "drops", "--set", "tokenizer.kind=bytes", "--store"]
    refused = subprocess.run([*arguments, "other"], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode and "pip install 'corpus-ops[web]'" in refused.stderr
    shutil.rmtree(tmp_path / "drops")
    write_drops(tmp_path / "drops", DATES[:1])
    subprocess.run([*arguments, "plain"], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize("is_gone", [True, False])
def test_a_damaged_extract_whose_file_is_gone_or_forgotten_stops_neither_runs_nor_gc(tmp_path, is_gone):
    first = tmp_path / "drops" / DATES[0] / "a.warc.gz"
    write_warc(first, range(3))
    recipe, store = recipe_for(tmp_path, sources__keep_raw=False), ("--store", tmp_path / "store")
    run(recipe)
    (batches,) = (tmp_path / "store/extracts").rglob("*.batches")
    batches.write_bytes(batches.read_bytes()[::-1])
    if is_gone:
        first.unlink()
    assert ("bring back or forget" in command_json("verify", "--repair", *store)["damaged"][0]["remedy"]) == is_gone
    if not is_gone:
        command("forget", DATES[0], *store)
    write_warc(tmp_path / "drops" / DATES[1] / "a.warc.gz", [3])
    assert texts_of(run(recipe)) == articles(range(4) if is_gone else [3])
    command("gc", "--delete", *store)
