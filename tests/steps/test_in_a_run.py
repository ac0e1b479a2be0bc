"""The built-in steps, through whole runs."""

import hashlib
import io
import json
import random
import zipfile
from pathlib import Path
from pydoc_data.topics import topics

import pytest

from corpus_ops import Recipe, run
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.pipeline import run_stages
from corpus_ops.stages.request import Request
from corpus_ops.steps.loading import built_in_names
from support.corpora import DATES, command, command_json, output_bytes, read_lines, recipe_for, texts_in, write_rows
from support.http_server import http_server

RULE_SETS = [{"use": name} for name in ("gopher_repetition", "gopher_quality", "c4", "fineweb")]
QUESTION = "A baker sells 14 loaves each morning and twice as many at noon. How many loaves does she sell in a week?"
WORDS = sorted({word for word in topics["specialnames"].split() if word.isalpha() and word.islower() and len(word) < 8})


def page(seed, words=WORDS):
    """Prose that passes all four rule sets."""
    chance = random.Random(seed)
    return "\n".join(f"The {' '.join(chance.choices(words, k=12))} and the {chance.choice(words)}." for _ in range(8))


def german(seed):
    return page(seed, ["über", "straße", "größe", "zwölf", "käse", "löwe", "bär", "tür", "müde", "schön"])


def why(folder, text):
    (occurrence,) = command_json("why", "--text", text, "--store", folder / "store")["occurrences"]
    return occurrence


def kept(snapshot):
    return sorted(texts_in(snapshot.partitions))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import fasttext

    folder = tmp_path_factory.mktemp("model")
    lines = [
        f"__label__{name} {make(n)}".replace("\n", " ")
        for n in range(50)
        for name, make in [("en", page), ("de", german)]
    ]
    (folder / "train").write_text("\n".join(lines))
    options = {"dim": 8, "epoch": 50, "lr": 1.0, "thread": 1, "verbose": 0, "minCount": 1}
    fasttext.train_supervised(str(folder / "train"), **options).save_model(str(folder / "model.bin"))
    return folder / "model.bin"


def test_each_rule_is_counted_shown_and_explained(tmp_path):
    few_words = "Too few words are here, and that is the point."
    with_menu = f"Home\n{page(2)}\nWrite to ada@lovelace.org for the rest."
    curly = page(3) + "\nThe code of grace@hopper.org is { here }."
    write_rows(tmp_path / "drops/a.jsonl", [page(1), few_words, with_menu, curly, ""])
    steps = [{"use": "gopher_quality"}, {"use": "c4"}, {"use": "fineweb"}, {"use": "pii"}]
    snapshot = run(recipe_for(tmp_path, steps=steps))
    assert kept(snapshot) == sorted([page(1), f"{page(2)}\nWrite to email@example.com for the rest."])
    assert list(snapshot.counts["dropped"].items()) == [
        ("rejected", 0), ("empty", 1), ("gopher_quality", 1), ("c4", 1), ("duplicate", 0),
    ]  # fmt: skip
    by_name = {step["name"]: step for step in snapshot.summary["steps"]}
    assert (by_name["c4"]["seen"], by_name["c4"]["rules"]["max_curly_bracket_lines"]) == (3, 1)
    assert (by_name["c4"]["rewritten"], by_name["pii"]["rewritten"]) == (1, 1)
    assert snapshot.stats()["c4"].sum() == 1

    removed = why(tmp_path, few_words)
    assert (removed["verdict"], removed["rule"], removed["value"]) == ("gopher_quality", "min_words", 10)
    assert "is 10, and must be at least 50" in command("why", "a.jsonl:2", "--store", tmp_path / "store").stdout
    assert why(tmp_path, curly)["verdict"] == "c4"
    rewritten = why(tmp_path, with_menu)
    assert rewritten["kept"] and rewritten["original_digest"] == hashlib.sha256(with_menu.encode()).hexdigest()
    report = Path(snapshot.summary["report"]).read_text()
    assert few_words in report and "min_words" in report


def test_the_report_quotes_no_text_that_a_later_step_masks_or_that_is_blocked(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", ["Ask ada@lovelace.org", "a secret " * 30, "Long enough, and not too long."])
    (tmp_path / "blocked").write_text(hashlib.sha256(b"a secret " * 30).hexdigest())
    steps = [{"use": "length", "min_chars": 25, "max_chars": 100}, {"use": "pii"}]
    snapshot = run(recipe_for(tmp_path, steps=steps, dedup__blocklist=str(tmp_path / "blocked")))
    report = Path(snapshot.summary["report"]).read_text()
    assert "Ask email@example.com" in report and "lovelace" not in report and "a secret" not in report


def test_a_blocked_text_stays_out_when_a_step_rewrites_it(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", ["Ask ada@lovelace.org", "other"])
    (tmp_path / "blocked").write_text(hashlib.sha256(b"Ask ada@lovelace.org").hexdigest())
    assert kept(run(recipe_for(tmp_path, steps=[{"use": "pii"}], dedup__blocklist=str(tmp_path / "blocked")))) == [
        "other"
    ]


def test_a_removed_document_never_wins(tmp_path):
    rows = [{"text": page(1), "score": 1}, {"text": page(2), "score": 1}]
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", rows)
    write_rows(
        tmp_path / "drops" / DATES[1] / "a.jsonl", [{"text": page(1), "score": 5}, {"text": page(2) + "!", "score": 5}]
    )
    snapshot = run(recipe_for(tmp_path, steps=[{"use": "where", "field": "score", "min": 3}], dedup__near=True))
    assert kept(snapshot) == sorted([page(1), page(2) + "!"])


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"min": 3}, "bc"),
        ({"min": 2, "max": 3}, "ab"),
        ({"among": [3, "high"]}, "bdf"),
        ({"not_among": [2, "high"]}, "bce"),
    ],
)
def test_where_compares_numbers_strings_and_lists(tmp_path, condition, expected):
    values = {"a": 2.0, "b": "3", "c": 4, "d": "high", "e": None, "f": ["low", "high"]}
    write_rows(
        tmp_path / "drops/a.jsonl", [{"text": name, "meta": {"edu": {"score": v}}} for name, v in values.items()]
    )
    assert (
        "".join(kept(run(recipe_for(tmp_path, steps=[{"use": "where", "field": "edu.score", **condition}]))))
        == expected
    )


def test_language_writes_its_verdict_and_confines_later_steps(tmp_path, model):
    write_rows(
        tmp_path / "drops/a.jsonl", [{"text": each, "language": "?"} for each in (page(1), german(1), "The tiny")]
    )
    language = {"use": "language", "model": str(model)}
    rules = [{**step, "languages": ["en"]} for step in RULE_SETS]
    snapshot = run(recipe_for(tmp_path, steps=[language, *rules]))
    rows = {row["text"]: row["meta"] for row in snapshot.documents()}
    assert (rows[page(1)]["language"], rows[german(1)]["language"]) == ("en", "de")
    assert 0.9 < rows[german(1)]["language_score"] < 1.001
    assert all(line.count(b'"language":') == 1 for line in read_lines(snapshot.partitions[0]))

    assert german(1) not in kept(run(recipe_for(tmp_path, steps=[{**language, "keep": ["en"]}])))
    assert why(tmp_path, german(1))["reason"] == "keep: the language is de, and must be en"
    with pytest.raises(SettingsError, match="no label 'english'; it has de, en"):
        run(recipe_for(tmp_path, steps=[{**language, "keep": ["english"]}]))


def test_a_classifier_from_a_url_is_fetched_once_and_its_score_can_be_filtered(tmp_path, model):
    write_rows(tmp_path / "drops/a.jsonl", [page(1), german(1)])
    with http_server() as site:
        classifier = {"use": "classifier", "model": site.put("/m.bin", model.read_bytes()), "label": "__label__de"}
        for limit, expected in ({"min": 0.5}, german(1)), ({"max": 0.5}, page(1)):
            steps = [classifier, {"use": "where", "field": "score", **limit}]
            assert kept(run(recipe_for(tmp_path, steps=steps))) == [expected]
        assert site.statuses == [200, 304]
        assert len(list(tmp_path.glob("store/memos/*"))) == 1
        with pytest.raises(InputError, match="its sha256 is"):
            run(recipe_for(tmp_path, steps=[{**classifier, "sha256": "0" * 64}]))
    pinned = {**classifier, "sha256": hashlib.sha256(model.read_bytes()).hexdigest(), "min_score": 0.5}
    assert kept(run(recipe_for(tmp_path, steps=[pinned]))) == [german(1)]


def test_a_step_that_removes_nearly_all_of_a_source_says_so_unless_it_is_confined(tmp_path):
    write_rows(tmp_path / "en/a.jsonl", map(page, range(10)))
    write_rows(tmp_path / "de/a.jsonl", [german(n).replace("The", "Der").replace("and the", "und") for n in range(10)])
    sources = [{"name": name, "uri": str(tmp_path / name)} for name in ("en", "de")]

    def summary(**step):
        return run_stages(
            Request(recipe_for(tmp_path, sources=sources, steps=[{"use": "gopher_quality", **step}]))
        ).summary

    (notice,) = summary()["notices"]
    assert "gopher_quality removes 10 of 10 documents of the source de" in notice and "min_stop_words" in notice
    for other in (
        summary(sources=["en"]),
        summary(min_stop_words=False),
        summary(stop_words=["und", "Der", "The", "and"]),
    ):
        assert (other["notices"], other["documents"]["kept"]) == ([], 20)
    assert "judged no document" in summary(languages=["en"])["notices"][0]


def test_url_lists_remove_domains_and_pages(tmp_path):
    urls = [
        "https://www.spam.example/a",
        "https://notspam.example/",
        "http://ok.example/bad/1",
        "http://ok.example/",
        None,
    ]
    write_rows(tmp_path / "drops/a.jsonl", [{"text": str(url), "url": url} for url in urls])
    write_rows(tmp_path / "lists/domains.gz", [b"# comment\r\nspam.example\r\n"])
    step = {"use": "url", "uri": str(tmp_path / "lists"), "block": ["ok.example/bad"]}
    assert kept(run(recipe_for(tmp_path, steps=[step]))) == sorted(map(str, [urls[1], urls[3], None]))
    assert why(tmp_path, urls[0])["value"] == "listed as spam.example"


def test_a_new_benchmark_reaches_old_drops_and_the_item_is_named(tmp_path):
    quoting = f"{page(1)}\n{QUESTION.upper()}\n{page(2)}"
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [quoting, page(3)])
    write_rows(tmp_path / "evals/train.jsonl", [{"prompt": "Name the river that flows through the old town of Basel."}])
    step = {"use": "decontaminate", "uri": str(tmp_path / "evals"), "fields": ["prompt"]}
    assert run(recipe_for(tmp_path, steps=[step])).counts["kept"] == 2
    (tmp_path / "evals/test.csv").write_text(f'id,question\n1,"Yes?"\n2,"{QUESTION}"\n')
    with pytest.raises(InputError, match=r"test\.csv.*`fields`"):
        run(recipe_for(tmp_path, steps=[step]))
    summary = run_stages(Request(recipe_for(tmp_path, steps=[{**step, "fields": ["prompt", "question"]}]))).summary
    assert texts_in(summary["partitions"]) == [page(3)]
    assert why(tmp_path, quoting)["value"] == "test.csv line 3 (question)"
    assert "1 of 3 benchmark items are too short" in summary["notices"][0]


def test_the_bytes_do_not_depend_on_workers_or_on_earlier_limits(tmp_path, model):
    for date in DATES[:2]:
        write_rows(
            tmp_path / "drops" / date / "a.jsonl", [make(date + str(n)) for n in range(50) for make in (page, german)]
        )
    steps = [
        {"use": "length", "max_chars": 10_000},
        {"use": "language", "model": str(model)},
        *RULE_SETS,
        {"use": "pii"},
    ]
    recipe = recipe_for(tmp_path, steps=steps, clean__nfc=True, clean__min_chars=10)
    run(recipe.with_settings({"steps.length.max_chars": len(page(DATES[0] + "0"))}))
    assert output_bytes(run(recipe)) == output_bytes(
        run(recipe.with_settings({"store": str(tmp_path / "b"), "workers": 2}))
    )


def test_the_similarity_is_a_setting_and_why_shows_it(tmp_path):
    edited = page(1) + page(2)[:90]
    write_rows(tmp_path / "drops/a.jsonl", [page(1), edited])
    assert run(recipe_for(tmp_path, dedup__near=True, dedup__similarity=0.98)).counts["kept"] == 2
    assert run(recipe_for(tmp_path, dedup__near=True)).counts["kept"] == 1
    assert why(tmp_path, edited)["similarity"] == pytest.approx(len(page(1)) / len(edited), abs=0.06)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"use": "gopher"}], f"step 1: `use` must be one of {', '.join(built_in_names())}"),
        (
            [{"use": "c4"}, {"use": "fineweb", "min_words": 3}],
            "step 2: fineweb has no setting 'min_words'; it has name",
        ),
        ([{"use": "where", "field": "a"}], "needs min, max"),
        ([{"use": "pii", "kinds": ["names"]}], "some of email, ip"),
        ([{"use": "c4", "name": "duplicate"}], "the name duplicate is taken"),
        ([{"use": "c4", "sources": ["wbe"]}], "names the source 'wbe'; there are web"),
        ({"use": "c4"}, "two brackets"),
    ],
)
def test_a_wrong_step_is_refused_with_the_choices(steps, message):
    with pytest.raises(SettingsError) as refusal:
        Recipe.from_dict({"sources": [{"name": "web", "uri": "in"}], "steps": steps})
    assert message in str(refusal.value)


def test_steps_of_one_kind_get_reasons_of_their_own():
    recipe = Recipe.from_dict({"steps": [{"use": "length", "min_chars": 1}, {"use": "length", "max_chars": 9}]})
    assert [step.reason for step in recipe.validated().steps] == ["length", "length_2"]


QUESTIONS = [
    "Which planet in our solar system has the most known moons orbiting it?",
    "How many apples does Janet sell at the farmers market every single day?",
    "What is the powerhouse organelle of the eukaryotic cell usually called?",
]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("q.txt", "\r\n".join(QUESTIONS).encode(), {}),
        ("q.jsonl", json.dumps({"text": QUESTIONS}).encode(), {}),
        ("q.csv", "".join(f"{question},A\n" for question in QUESTIONS).encode(), {"columns": ["text", "answer"]}),
        ("q.json", json.dumps({"a": [{}], "b": [{"text": each} for each in QUESTIONS]}).encode(), {"rows_field": "b"}),
        ("q.zip", zipped(dict(zip(["train.txt", "test.txt", "dev.txt"], QUESTIONS, strict=True))), {}),
    ],
    ids=["lines", "list", "no header", "wrapped", "splits in an archive"],
)
def test_every_question_is_found_in_a_benchmark_of_any_shape(tmp_path, name, content, settings):
    write_rows(tmp_path / "drops/a.jsonl", [page(9), *(f"{page(1)} {question} {page(2)}" for question in QUESTIONS)])
    (tmp_path / name).write_bytes(content)
    step = {"use": "decontaminate", "uri": str(tmp_path / name), **settings}
    assert kept(run(recipe_for(tmp_path, steps=[step]))) == [page(9)]


def test_no_list_is_left_out_without_a_word(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [{"text": host, "url": f"http://{host}/"} for host in ("a.org", "b.org")])
    for name, content in {"urls.txt": b"a.org\n", "none.txt": b"", "more.txt.part": b"b.org\n"}.items():
        write_rows(tmp_path / "lists" / name, [content])
    summary = run_stages(Request(recipe_for(tmp_path, steps=[{"use": "url", "uri": str(tmp_path / "lists")}]))).summary
    assert texts_in(summary["partitions"]) == ["b.org"]
    assert "more.txt.part (a partial upload" in summary["notices"][0]
    assert "none.txt holds no domain" in summary["notices"][1]


@pytest.mark.parametrize(("unwanted", "expected"), [(True, "bc"), (3, "ac"), (7, "ab"), ("7", "abc")])
def test_where_reads_the_strings_of_a_csv_file_as_the_setting_means_them(tmp_path, unwanted, expected):
    write_rows(tmp_path / "drops/a.csv", [b"text,n\na,True\nb,3.0\nc,007\n"])
    step = {"use": "where", "field": "n", "not_among": [unwanted]}
    assert "".join(kept(run(recipe_for(tmp_path, steps=[step])))) == expected


def test_a_field_that_no_document_has_is_pointed_out(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [{"text": "a", "lang": "de"}])
    recipe = recipe_for(tmp_path, steps=[{"use": "where", "field": "lnag", "not_among": ["de"]}])
    assert "judged no document" in run_stages(Request(recipe)).summary["notices"][0]


def test_a_score_destroys_no_other(tmp_path, model):
    write_rows(tmp_path / "drops/a.jsonl", [{"text": page(1), "score": 4}])
    step = {"use": "classifier", "model": str(model), "label": "en"}
    snapshot = run(recipe_for(tmp_path, steps=[step], shuffle__filename="{index}.jsonl"))
    meta = json.loads(Path(snapshot.partitions[0]).read_text())["meta"]
    assert meta["original_score"] == 4 > meta["score"] > 0.5
    with pytest.raises(SettingsError, match="already writes 'score': set another `field`"):
        recipe_for(tmp_path, steps=[step, {**step, "label": "de"}])
