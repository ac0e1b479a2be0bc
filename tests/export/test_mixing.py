"""Shares and budgets."""

from collections import Counter
from itertools import pairwise

import pytest

from corpus_ops import run
from corpus_ops.errors import SettingsError
from corpus_ops.recipe.export import parse_count
from support.corpora import command, recipe_for, text, write_rows
from support.exports import BEGIN, MIX, MIX_OPTION, export, exported_texts, mixed_recipe


def tokens_by_source(texts, added=1):
    tokens = Counter()
    for each in texts:
        tokens[each.split()[0]] += len(each.encode()) + added
    return tokens


def test_shares_and_totals_are_met_and_a_larger_budget_holds_a_smaller_one(snapshot, tmp_path):
    training = {row["text"] for row in snapshot.documents()}
    available = tokens_by_source(training)
    chosen = []
    for budget in (500_000, 505_000, 1_000_000, 2_500_000, 8_000_000):
        summary = export(snapshot, tmp_path / str(budget), *MIX_OPTION, "--tokens", budget)
        texts = exported_texts(snapshot, summary)
        assert summary["tokens_by_source"] == tokens_by_source(texts)
        assert summary["tokens_by_source"] == pytest.approx({name: MIX[name] * budget for name in MIX}, rel=0.01)
        assert set(texts) <= training
        copies = Counter(texts)
        for source, epochs in summary["epochs_by_source"].items():
            assert epochs == pytest.approx(MIX[source] * budget / available[source], rel=0.01)
            assert {copies[each] for each in training if each.startswith(source)} <= {int(epochs), int(epochs) + 1}
        chosen.append(copies)
    assert all(smaller <= larger for smaller, larger in pairwise(chosen))
    # The last export repeats wiki about six times. Its copies are spread over the whole order.
    assert sum(first == second for first, second in pairwise(texts)) < 10
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        assert tokens_by_source(half)["wiki"] == pytest.approx(0.1 * budget, rel=0.3)


def test_the_choice_follows_digests_and_not_the_seed_the_weights_or_the_format(sources, snapshot, tmp_path):
    other = run(mixed_recipe(sources, shuffle__seed=7, sources__wiki__weight=2.5), tag="other")
    options = *MIX_OPTION, "--tokens", "2M"
    first = exported_texts(snapshot, export(snapshot, tmp_path / "first", *options))
    second = exported_texts(other, export(other, tmp_path / "second", *options, "--format", "parquet", "--by-source"))
    assert Counter(first) == Counter(second)


def test_a_mix_alone_repeats_nothing_and_leaves_other_sources_out(snapshot, tmp_path):
    summary = export(snapshot, tmp_path / "out", "--mix", "web=0.5, wiki=0.5", "--mix", "code=0")
    assert summary["epochs_by_source"]["wiki"] == 1
    assert summary["tokens_by_source"]["web"] == pytest.approx(summary["tokens_by_source"]["wiki"], rel=0.01)
    held_out = [row["text"] for row in snapshot.documents(holdout=True) if not row["text"].startswith("code")]
    assert exported_texts(snapshot, summary, "holdout_files") == held_out


def test_a_budget_alone_samples_the_corpus_and_counts_begin_tokens(snapshot, tmp_path):
    summary = export(snapshot, tmp_path / "out", "--tokens", "2M", "--begin-token", BEGIN)
    assert summary["tokens_by_source"] == tokens_by_source(exported_texts(snapshot, summary), added=2)
    assert summary["tokens"] == pytest.approx(2_000_000, rel=0.005)
    assert summary["epochs_by_source"]["web"] == pytest.approx(2_000_000 / snapshot.tokens, rel=0.2)


def test_long_documents_wait_for_a_budget_that_has_room_for_them(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [*range(1000), *(text(number, 9) * 400 for number in range(1000, 1010))])
    snapshot = run(recipe_for(tmp_path))
    for budget in range(10_000, 200_000, 23_000):
        summary = export(snapshot, tmp_path / str(budget), "--tokens", budget)
        assert summary["tokens"] == pytest.approx(budget, rel=0.01)
    assert export(snapshot, tmp_path / "all", "--tokens", snapshot.tokens)["documents"] == 1010


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mix web=0.5,code=0.4", "add up to 0.9"),
        ("--mix web=50,code=50", "add up to 100"),
        ("--mix web=1.5,code=-0.5", "share of code"),
        ("--mix web=nan", "share of web"),
        ("--mix web=0.5,web=0.5", "web twice"),
        ("--mix web", "SOURCE=SHARE"),
        ("--mix web=0.5,news=0.5", "'news', but the snapshot's sources are code, web, wiki"),
        ("--tokens 5", "too long"),
        ("--tokens 1M --mix web=0.999999,wiki=0.000001", "wiki should give 1 tokens"),
        ("--tokens 20T", "more than 10,000 times"),
        ("--tokens 20MB", "count of tokens"),
        ("--tokens 0", "count of tokens"),
        ("--begin-token <bos>", "not among the tokenizer's special tokens"),
        ("--begin-token <|endoftext|>", "differ from the end token"),
        ("--begin-token <s> --format parquet", "no begin token"),
        ("--format datatrove --trainer-path a|b", "cannot name"),
        ("--file-tokens 3B", "at most 1B"),
        ("--memory 10MB", "at least"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(snapshot, tmp_path, options, message):
    place = "--store", snapshot.summary["store"], "--tag", snapshot.id
    assert message in command("export", tmp_path / "new/out", *place, *options.split(), status=2).stderr
    assert not list(tmp_path.iterdir())


def test_counts_are_read_as_people_write_them():
    counts = ["20M", "20m", "0.02B", "20_000_000", "2e7", 2e7, 20_000_000, "20000 k"]
    assert {parse_count("tokens", count) for count in counts} == {20_000_000}
    assert parse_count("tokens", "4.1M") == 4_100_000
    with pytest.raises(SettingsError):
        parse_count("tokens", -5)
