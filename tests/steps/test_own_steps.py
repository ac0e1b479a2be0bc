"""Steps that users write."""

import shutil
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from corpus_ops import Recipe, run
from corpus_ops.errors import SettingsError, StepError
from support.corpora import DATES, command, command_json, text, texts_in, write_rows

COUNTING = """
    from pathlib import Path

    def note(line):
        with Path(__file__).with_name("calls").open("a") as file:
            print(line, file=file)

    class Scorer:
        batch_size = 7

        def __init__(self, factor=1):
            note("loaded")
            self.factor = factor

        def __call__(self, documents):
            for document in documents:
                note(document.text.split()[1])
                document.meta["score"] = int(document.text.split()[1]) * self.factor
            return [document.text + "!" for document in documents]
"""


def recipe_with(folder, code, *steps, **settings):
    (folder / "my_steps.py").write_text(textwrap.dedent(code))
    base = {"workers": 1, "sources": [{"name": "web", "uri": "drops"}], "tokenizer": {"kind": "bytes"}}
    return Recipe.from_dict({**base, "steps": list(steps), **settings}, folder)


def calls(folder):
    lines = (folder / "calls").read_text().split() if (folder / "calls").exists() else []
    (folder / "calls").unlink(missing_ok=True)
    return Counter(lines)


def test_a_function_keeps_removes_and_rewrites(tmp_path):
    write_rows(
        tmp_path / "drops/a.jsonl", ["fine", "casino", "shout", "blank", b'{"text":"raw","meta":{"n":1.10,"x":NaN}}\n']
    )
    code = """
        def no_spam(document, word):
            assert document.meta
            return {"shout": "SHOUT", "blank": " "}.get(document.text, word not in document.text)
    """
    snapshot = run(
        recipe_with(tmp_path, code, {"use": "my_steps:no_spam", "word": "casino"}, shuffle={"filename": "{index}"})
    )
    assert sorted(texts_in(snapshot.partitions)) == ["SHOUT", "fine", "raw"]
    assert snapshot.counts["dropped"] == {"rejected": 0, "empty": 1, "no_spam": 1, "duplicate": 0}
    assert b'{"n":1.10,"x":NaN}' in (tmp_path / snapshot.partitions[0]).read_bytes()
    assert "Removed by the step no_spam" in command("why", "casino", "--store", tmp_path / "store").stdout
    assert command_json("why", "shout", "--store", tmp_path / "store")["kept"]


def test_no_document_is_seen_twice_whatever_changes_around_the_step(tmp_path):
    for number, date in enumerate(DATES[:2]):
        write_rows(
            tmp_path / "drops" / date / "m.jsonl",
            [{"text": text(n), "n": n} for n in range(20 * number, 20 * number + 20)],
        )
    steps = {"use": "where", "field": "n", "min": 10}, {"use": "my_steps:Scorer", "factor": 2}
    recipe = recipe_with(tmp_path, COUNTING, *steps, {"use": "where", "name": "good", "field": "score", "min": 60})
    assert sorted(texts_in(run(recipe).partitions)) == sorted(text(n) + "!" for n in range(30, 40))
    assert calls(tmp_path) == Counter(["loaded", *map(str, range(10, 40))])

    for change in {"steps.good.min": 40}, {"shuffle.seed": 7}, {"steps.where.min": 15}, {"dedup.near": True}:
        run(recipe := recipe.with_settings(change))
    command("gc", "--keep-days", 0, "--delete", "--store", tmp_path / "store")
    assert not calls(tmp_path)

    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [{"text": text(99), "n": 99}])
    snapshot = run(recipe.with_settings({"steps.where.min": 5}))
    assert calls(tmp_path) == Counter(["loaded", "99", *map(str, range(5, 10))])
    assert {row["text"]: row["meta"]["score"] for row in snapshot.documents()} == {
        text(n) + "!": 2 * n for n in (*range(20, 40), 99)
    }
    run(recipe.with_settings({"steps.Scorer.factor": 3}))
    assert calls(tmp_path).total() == 1 + 26


def test_an_edit_of_the_code_or_of_a_module_that_it_imports_is_noticed_and_a_move_is_not(tmp_path):
    here = tmp_path / "here"
    write_rows(here / "drops/a.jsonl", ["one", "two", "three"])
    code = "from lists.words import BANNED\ndef allowed(document):\n    return document.text not in BANNED"
    (here / "lists").mkdir()
    for banned in ("one", "two"):
        (here / "lists/words.py").write_text(f"BANNED = [{banned!r}]")
        snapshot = run(recipe_with(here, code, {"use": "my_steps:allowed"}))
        assert set(texts_in(snapshot.partitions)) == {"one", "two", "three"} - {banned}
    there = shutil.move(here, tmp_path / "there")
    assert run(recipe_with(there, code, {"use": "my_steps:allowed"})).id == snapshot.id
    assert texts_in(run(recipe_with(there, code.replace("not in", "in"), {"use": "my_steps:allowed"})).partitions) == [
        "two"
    ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (
            "def step(document):\n    return 1 / (document.text != 'bad') > 0",
            r"my_steps\.py\", line 2.*ZeroDivisionError",
        ),
        (
            "class step:\n    def __call__(self, batch):\n        return [{'ok': True}[d.text] for d in batch]",
            "KeyError",
        ),
        ("def step(document):\n    return document.text == 'ok' or None", "returned None"),
        ("def step(document):\n    return document.text == 'ok' or __import__('sys').exit(3)", "SystemExit"),
    ],
)
def test_a_failure_names_the_file_the_row_and_the_cause(tmp_path, code, cause):
    write_rows(tmp_path / "drops/a.jsonl", ["ok"])
    write_rows(tmp_path / "drops/b.jsonl", ["", "x", "ok", "bad"])
    with pytest.raises(StepError, match=rf"(?s)drops/b\.jsonl line 4: the step step .*{cause}"):
        run(recipe_with(tmp_path, code, {"use": "length", "min_chars": 2}, {"use": "my_steps:step"}))


@pytest.mark.parametrize(
    ("code", "step", "cause"),
    [
        ("", {"use": "nowhere:step"}, "there is no module nowhere"),
        ("", {"use": "my_steps:step"}, "has no attribute 'step'"),
        ("def step(", {"use": "my_steps:step"}, "cannot read the step's code"),
        ("def step(document): pass", {"use": "my_steps:step", "soruces": []}, "unexpected keyword argument 'soruces'"),
    ],
)
def test_a_step_that_cannot_be_loaded_says_why(tmp_path, code, step, cause):
    write_rows(tmp_path / "drops/a.jsonl", ["ok"])
    with pytest.raises(SettingsError, match=cause):
        run(recipe_with(tmp_path, code, step))


def test_a_damaged_memo_is_made_again(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", range(5))
    recipe = recipe_with(tmp_path, COUNTING, {"use": "my_steps:Scorer"})
    before = run(recipe)
    for path in (*tmp_path.glob("store/memos/*/index/*.measures"), *tmp_path.glob("store/inputs/*/index/*")):
        path.write_bytes(b"damaged")
    assert len(command_json("verify", "--repair", "--store", tmp_path / "store")["damaged"]) == 2
    assert run(recipe).id == before.id
    assert command_json("verify", "--store", tmp_path / "store")["ok"]


def test_a_secret_argument_is_stored_nowhere_and_still_counts(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", ["a", "b"])
    code = "def check(document, api_key): return document.text != api_key[-1]"
    for last, left in ("ab", "ba"):
        snapshot = run(recipe_with(tmp_path, code, {"use": "my_steps:check", "api_key": f"sk-hidden-{last}"}))
        assert texts_in(snapshot.partitions) == [left]
    assert not [
        path for path in (tmp_path / "store").rglob("*") if path.is_file() and b"sk-hidden" in path.read_bytes()
    ]


def test_a_batch_that_is_sorted_in_place_is_refused(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", ["casino spam", "good"])
    code = """
        class Sorting:
            def __call__(self, documents):
                documents.sort(key=lambda document: len(document.text))
                return ["casino" not in document.text for document in documents]
    """
    with pytest.raises(StepError, match="changed the order"):
        run(recipe_with(tmp_path, code, {"use": "my_steps:Sorting"}))


def test_a_new_field_leaves_the_others_as_they_were_written(tmp_path):
    rows = [b'{"text":"a","x":1e400,"d":0.12345678901234567890}\n', b'{"text":"b","meta":null}\n']
    write_rows(tmp_path / "drops/a.jsonl", rows)
    code = "def mark(document): document.meta['s'] = 1; return True"
    snapshot = run(recipe_with(tmp_path, code, {"use": "my_steps:mark"}, shuffle={"filename": "{index}"}))
    assert sorted(Path(snapshot.partitions[0]).read_text().splitlines()) == [
        '{"text":"a","meta":{"x":1e400,"d":0.12345678901234567890,"s":1}}',
        '{"text":"b","meta":{"s":1}}',
    ]


def test_an_argument_that_is_named_like_a_key_of_ours_is_not_lost(tmp_path, capfd):
    write_rows(tmp_path / "drops/a.jsonl", ["a"])
    code = "def sign(document, name='nobody'): print('signing'); return name"
    with pytest.raises(SettingsError, match=r"options\.name"):
        run(recipe_with(tmp_path, code, {"use": "my_steps:sign", "name": "bob"}))
    snapshot = run(recipe_with(tmp_path, code, {"use": "my_steps:sign", "options": {"name": "bob"}}))
    assert texts_in(snapshot.partitions) == ["bob"]
    assert "signing" in "".join(capfd.readouterr())


def test_a_retry_measures_nothing_again_that_came_before_a_later_steps_fault(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [1, 2])
    code = COUNTING + "\n    def flaky(document): return Path(__file__).with_name('mended').stat() is not None"
    recipe = recipe_with(tmp_path, code, {"use": "my_steps:Scorer"}, {"use": "my_steps:flaky"})
    with pytest.raises(StepError, match="FileNotFoundError"):
        run(recipe)
    (tmp_path / "mended").touch()
    assert run(recipe).counts["kept"] == 2
    assert calls(tmp_path) == {"loaded": 1, "1": 1, "2": 1}
