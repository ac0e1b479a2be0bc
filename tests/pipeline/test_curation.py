import hashlib
import random
from collections import Counter
from pathlib import Path

import pytest

from corpus_ops import Recipe, run
from corpus_ops.errors import InputError
from support.corpora import DATES, command_json, output_bytes, recipe_for, text, texts_in, write_drops, write_rows


def digest(content):
    return hashlib.sha256(content.encode()).hexdigest()


def essay(seed):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(200))


def test_text_is_normalised_before_it_is_hashed_and_measured(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", ["cafe\u0301 au lait", "caf\u00e9 au lait", "a,   b!!!!!!!!!!!!"])
    snapshot = run(recipe_for(tmp_path, clean__nfc=True, clean__min_chars=5))
    assert texts_in(snapshot.partitions) == ["caf\u00e9 au lait"]
    assert snapshot.counts["dropped"] == {"duplicate": 1, "short": 1, "rejected": 0, "empty": 0}
    assert command_json("why", "cafe\u0301 au lait", "--store", tmp_path / "store")["count"] == 2


def test_near_duplicates_lose_across_drops_in_any_order_and_a_blocked_text_takes_its_own_along(tmp_path):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [essay(1), essay(1) + " again", essay(2)])
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", [essay(2) + " edited", essay(1).upper(), essay(3)])
    (tmp_path / "blocked").write_text(digest(essay(2)))
    settings = {"dedup__near": True, "dedup__blocklist": str(tmp_path / "blocked")}
    whole = run(recipe_for(tmp_path, workers=2, **settings))
    assert sorted(texts_in(whole.partitions)) == sorted([essay(1), essay(3)])
    assert (whole.counts["dropped"]["near_duplicate"], whole.counts["dropped"]["blocked"]) == (2, 2)
    (lost,) = command_json("why", essay(1).upper(), "--store", tmp_path / "store")["occurrences"]
    assert (lost["verdict"], lost["winner"]["digest"]) == ("near_duplicate", digest(essay(1)))

    run(recipe_for(tmp_path, "reversed", **settings), date=DATES[1])
    assert output_bytes(run(recipe_for(tmp_path, "reversed", **settings), date=DATES[0])) == output_bytes(whole)


def test_a_block_also_takes_a_near_duplicate_that_came_first(tmp_path):
    write_rows(tmp_path / "drops" / DATES[0] / "a.jsonl", [essay(1) + " first", essay(2)])
    (tmp_path / "blocked").write_text(digest(essay(1)))
    recipe = recipe_for(tmp_path, dedup__near=True, dedup__blocklist=str(tmp_path / "blocked"))
    assert run(recipe).counts["kept"] == 2
    write_rows(tmp_path / "drops" / DATES[1] / "a.jsonl", [essay(3), essay(1)])
    assert sorted(texts_in(run(recipe).partitions)) == sorted([essay(2), essay(3)])
    (lost,) = command_json("why", essay(1) + " first", "--store", tmp_path / "store")["occurrences"]
    assert (lost["verdict"], lost["winner"]["digest"]) == ("blocked", digest(essay(1)))


@pytest.mark.parametrize("later_drop", DATES[:2])
def test_a_source_of_weight_0_never_wins(tmp_path, later_drop):
    write_rows(tmp_path / "off" / DATES[0] / "a.jsonl", [essay(1), essay(2), essay(3)])
    write_rows(tmp_path / "on" / later_drop / "a.jsonl", [essay(1), essay(2) + " edited"])

    def kept(weight):
        off = {"name": "off", "uri": str(tmp_path / "off"), "weight": weight}
        sources = [off, {"name": "on", "uri": str(tmp_path / "on")}]
        return sorted(texts_in(run(recipe_for(tmp_path, sources=sources, dedup__near=True)).partitions))

    assert kept(1) == sorted([essay(1), essay(2), essay(3)])
    assert kept(0) == sorted([essay(1), essay(2) + " edited"])


def test_weights_are_epochs_and_the_holdout_stands_apart(tmp_path):
    write_rows(tmp_path / "twice/a.jsonl", range(1000))
    write_rows(tmp_path / "less/a.jsonl", range(1000, 2000))

    def weighted(first, second, **settings):
        pairs = ("twice", first), ("less", second)
        sources = [{"name": name, "uri": str(tmp_path / name), "weight": weight} for name, weight in pairs]
        return run(recipe_for(tmp_path, sources=sources, shuffle__holdout=0.1, **settings))

    snapshot = weighted(2.5, 0.25)
    rows, held_out = texts_in(snapshot.partitions), texts_in(snapshot.summary["holdout"])
    counts = Counter(rows)
    by_copies = Counter(counts[each] for each in map(text, range(1000)) if each not in held_out)
    assert by_copies.keys() == {2, 3}
    assert by_copies[3] == pytest.approx(by_copies[2], rel=0.2)
    assert sum(first == second for first, second in zip(rows, rows[1:], strict=False)) < 5  # noqa: RUF007
    less = snapshot.stats().set_index("source").loc["less"]
    assert less["downsampled"] == pytest.approx(675, abs=50)
    assert less["read"] == less["kept"] + less["downsampled"]

    assert len(held_out) == len(set(held_out)) == pytest.approx(200, abs=40)
    assert not set(held_out) & set(rows)
    assert [row["text"] for row in snapshot.documents(holdout=True)] == held_out
    assert set(texts_in(weighted(1, 1, shuffle__seed=7).summary["holdout"])) == set(held_out)


def test_neither_copies_nor_the_holdout_reach_tokenizer_training(tmp_path):
    write_drops(tmp_path / "drops")
    bpe = {"tokenizer__kind": "bpe", "tokenizer__vocab_size": 420}
    curated = run(recipe_for(tmp_path, sources__weight=1.5, shuffle__holdout=0.3, **bpe))
    write_rows(tmp_path / "plain/drops/a.jsonl", set(texts_in(curated.partitions)))
    assert run(recipe_for(tmp_path / "plain", **bpe)).summary["tokenizer_sha256"] == curated.summary["tokenizer_sha256"]


def test_a_new_blocklist_reaches_old_drops(tmp_path):
    write_drops(tmp_path / "drops")
    blocklist = tmp_path / "blocked.txt"
    blocklist.write_text("")
    recipe = recipe_for(tmp_path, dedup__blocklist=str(blocklist))
    before = run(recipe)
    blocklist.write_text(f"\ufeff# takedowns\r\n{digest(text(70)).upper()}  page.txt\r\n\r\n")
    after = run(recipe)
    assert set(texts_in(before.partitions)) - set(texts_in(after.partitions)) == {text(70)}
    assert after.counts["dropped"]["blocked"] == 2
    assert after.partitions[1:] == before.partitions[1:]

    blocklist.write_text(f"{digest('a')}\n{digest('b')[:-1]}\n")
    with pytest.raises(InputError, match=r"blocked\.txt line 2"):
        run(recipe)


def test_the_slimpajama_recipe_runs(tmp_path):
    example = tmp_path / "slimpajama.toml"
    example.write_text((Path(__file__).parents[2] / "examples/slimpajama.toml").read_text())
    recipe = Recipe.load(example)
    for number, source in enumerate(recipe.sources):
        rows = [essay(number), essay(number) + "!", "too short", essay(99)]
        write_rows(Path(source.uri, "part.jsonl.zst"), rows)
    counts = run(recipe.with_settings({"tokenizer": {"kind": "bytes"}, "workers": 1})).counts
    sources = len(recipe.sources)
    assert counts["kept"] == sources + 1
    assert [counts["dropped"][reason] for reason in ("short", "near_duplicate", "duplicate")] == [
        sources,
        sources,
        sources - 1,
    ]
