"""Only a tokenizer that is fit to keep is pinned."""

import json
import random
from pathlib import Path

import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import SettingsError
from corpus_ops.pipeline import run_stages
from corpus_ops.sources.files import Dates
from corpus_ops.stages.request import Request
from corpus_ops.tokenization import BPETokenizer
from support.corpora import DATES, command, command_json, read_megatron, recipe_for, text, write_drops, write_rows
from support.http_server import http_server

ALPHABETS = ["abcdefghijklmnop", "абвгдежзиклмнопр", "αβγδεζηθικλμνξοπ", "あいうえおかきくけこさしすせそた"]


def language(number, documents, letters=None):
    chance = random.Random(number)
    words = ["".join(chance.choices(letters or ALPHABETS[number], k=chance.randint(2, 7))) for _ in range(2000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    rows = ({"text": " ".join(chance.choices(words, weights, k=100))} for _ in range(documents))
    return [json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows]


def write_languages(folder, documents, name="a.jsonl"):
    """A tiny first day, and then a language a day."""
    for number, date in enumerate(DATES):
        write_rows(folder / date / name, language(number, documents if number else 2))


def test_a_backfill_pins_the_tokenizer_of_one_run_over_all_drops(tmp_path):
    write_languages(tmp_path / "drops", 100, "a.jsonl.zst")
    (tmp_path / "drops" / DATES[3] / "cut.jsonl.gz").write_bytes(b"\x1f\x8b")
    first = run(recipe_for(tmp_path, tokenizer={"vocab_size": 1000}), date=DATES[0])
    assert first.summary["drops"] == DATES[:1]
    assert [len(list((tmp_path / "store" / each).iterdir())) for each in ("raw", "scans", "partitions")] == [1, 1, 1]
    (tmp_path / "drops" / DATES[3] / "cut.jsonl.gz").unlink()
    whole = run(recipe_for(tmp_path, "whole", tokenizer={"vocab_size": 1000}))
    assert first.summary["tokenizer_sha256"] == whole.summary["tokenizer_sha256"]
    assert run(recipe_for(tmp_path, tokenizer={"vocab_size": 1000})).id == whole.id


def test_a_source_that_cannot_be_listed_is_sampled_over_the_backfill_without_fetching_all(tmp_path):
    write_languages(tmp_path / "drops", 3000)
    tokenizer = {"vocab_size": 1000, "sample": "1MB"}
    whole = run(recipe_for(tmp_path, "whole", tokenizer=tokenizer))
    with http_server() as site:
        for date in DATES:
            site.put(f"/{date}/a.jsonl", (tmp_path / "drops" / date / "a.jsonl").read_bytes())
        recipe = recipe_for(tmp_path, tokenizer=tokenizer, sources__uri=site.url + "/{date}/a.jsonl")
        run_stages(Request(recipe, dates=Dates(*DATES[:1] * 3), backfill_dates=(*DATES, "2026-01-05")))
        assert sum(request.sent for request in site.requests) < 2_000_000 < whole.summary["text_bytes"] / 4
        for date in DATES[1:]:
            backfilled = run(recipe, date=date)
    assert backfilled.tokens == pytest.approx(whole.tokens, rel=0.02)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst"])
def test_files_sorted_by_language_are_sampled_in_every_language(tmp_path, name):
    write_rows(tmp_path / "drops" / DATES[0] / name, language(0, 2))
    # ASCII, since ties between the bytes of invented alphabets move the tokens of any small sample by 3%.
    rows = [*language(1, 600, "abcdefgh"), *language(2, 600, "ijklmnop"), *language(3, 600, "qrstuvwx")]
    write_rows(tmp_path / "drops" / DATES[1] / name, rows)
    tokenizer = {"vocab_size": 1000, "sample": "300kB"}
    whole = run(recipe_for(tmp_path, "whole", tokenizer=tokenizer))
    first = run(recipe_for(tmp_path, tokenizer=tokenizer), date=DATES[0])
    assert run(recipe_for(tmp_path, tokenizer=tokenizer)).tokens == pytest.approx(whole.tokens, rel=0.02)
    other = run(recipe_for(tmp_path, "other", tokenizer=tokenizer, workers=2), date=DATES[1])
    assert other.summary["tokenizer_sha256"] == first.summary["tokenizer_sha256"]


def test_metadata_does_not_count_towards_the_sample(tmp_path):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", language(0, 2))
    padded = [row[:-2] + b', "html": "%s"}\n' % (b"x" * 10_000) for row in language(1, 600)]
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", padded)
    first = run(recipe_for(tmp_path, tokenizer={"vocab_size": 1000, "sample": "200kB"}), date=DATES[0])
    assert first.summary["tokenizer_sample"]["text_bytes"] == pytest.approx(200_000, rel=0.05)
    assert len(list((tmp_path / "store/partitions").iterdir())) == 1


@pytest.mark.parametrize("lost", [["manifest.json"], ["manifest.json", "tokenizer.json"], ["*.spare"], ["*"]])
def test_repair_restores_a_pin_from_either_copy_or_names_the_way_on(tmp_path, lost):
    write_languages(tmp_path / "drops", 30)
    recipe = recipe_for(tmp_path, tokenizer={"vocab_size": 500})
    first = run(recipe, date=DATES[0])
    folder = Path(first.summary["tokenizer"]).parent
    for path in [path for pattern in lost for path in folder.rglob(pattern) if path.is_file()]:
        path.unlink()
    damaged = command_json("verify", "--repair", "--store", tmp_path / "store")["damaged"]
    (remedy,) = {each["remedy"] for each in damaged}
    if lost == ["*"]:
        assert "--retrain" in remedy
        assert run(recipe, date=DATES[0], retrain=True).vocab_size == 500
    else:
        assert remedy == "restored"
        assert run(recipe, date=DATES[0]).id == first.id
    assert command_json("verify", "--store", tmp_path / "store")["ok"]


def test_a_short_vocabulary_serves_its_snapshot_and_is_not_pinned(tmp_path):
    recipe = recipe_for(tmp_path, tokenizer={"vocab_size": 1000})
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", language(0, 1))
    short = run(recipe).summary
    assert short["tokenizer_provisional"] and short["vocab_size"] < 1000
    assert "provisional" in Path(short["report"]).read_text()
    assert "provisional" in command("show", "--store", tmp_path / "store").stdout
    assert run_stages(Request(recipe)).up_to_date

    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", language(1, 100))
    full = run(recipe).summary
    assert (full["tokenizer_provisional"], full["vocab_size"]) == (False, 1000)
    write_rows(tmp_path / "drops" / DATES[2] / "a.jsonl", language(2, 100))
    assert run(recipe).summary["tokenizer"] == full["tokenizer"]


def test_a_sample_that_more_text_would_not_enlarge_is_pinned(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    assert not run(recipe_for(tmp_path, tokenizer={"sample": "1kB"})).summary["tokenizer_provisional"]


def test_a_given_file_that_is_replaced_in_place_is_adopted_only_by_retrain(tmp_path):
    write_drops(tmp_path / "drops", DATES[:1])
    path = tmp_path / "given.json"
    BPETokenizer.train([text(1)], vocab_size=280).save(path)
    recipe = recipe_for(tmp_path, tokenizer={"pretrained": str(path)})
    first = run(recipe)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert run(recipe).id == first.id
    BPETokenizer.train([text(1)], vocab_size=290).save(path)
    with pytest.raises(SettingsError, match=r"given\.json has changed.*--retrain"):
        run(recipe)
    assert run(recipe, retrain=True).vocab_size == run(recipe).vocab_size == 290


def test_show_and_the_report_say_when_a_tokenizer_learned_from_other_text(tmp_path):
    path = write_rows(tmp_path / "drops/a.jsonl", range(50))
    run(recipe_for(tmp_path, tokenizer={"vocab_size": 300}))
    write_rows(path, range(50, 100))
    run(recipe_for(tmp_path, tokenizer={"vocab_size": 300}))
    run(recipe_for(tmp_path, tokenizer={"vocab_size": 290}), tag="small")
    (corpus,) = command_json("show", "--store", tmp_path / "store")["corpora"]
    differs = [each["tokenizer_sample"]["differs_from_snapshot"] for each in corpus["snapshots"]]
    assert differs == [False, True, False]
    assert "not this snapshot's text" in command("show", "--store", tmp_path / "store").stdout
    reports = [
        Path(Snapshot.open(tmp_path / "store", tag).summary["report"]).read_text() for tag in ("latest", "small")
    ]
    assert ["learned from other text" in report for report in reports] == [True, False]


@pytest.mark.parametrize("token_format", ["megatron", "datatrove", "llm.c"])
def test_no_empty_token_file_is_written_or_listed(tmp_path, token_format):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [1, 2, 3])
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", [1])
    snapshot = run(recipe_for(tmp_path, shuffle__partitions=8, tokens__format=token_format))
    suffix = Path(snapshot.token_files[0]).suffix
    assert sorted(map(str, tmp_path.glob(f"store/tokens/*/train/*{suffix}"))) == snapshot.token_files
    assert [len(ids) > 0 for ids in snapshot.token_arrays()] == [True] * 3
    assert len(list(snapshot.documents())) == 3
    assert command_json("verify", "--store", tmp_path / "store")["ok"]
    if token_format == "megatron":
        assert [len(read_megatron(path)) for path in snapshot.token_files] == [1, 1, 1]
