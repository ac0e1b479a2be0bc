import subprocess
import sys

import pytest

from corpus_ops.steps.quality import limits, line_filter, line_statistics, repetition, word_statistics
from support.plain_text import texts_of

RULE_SETS = {
    "gopher_repetition": (limits.GOPHER_REPETITION, repetition.COLUMNS, repetition.measure),
    "gopher_quality": (
        limits.GOPHER_QUALITY,
        word_statistics.COLUMNS,
        lambda texts: word_statistics.measure(texts, limits.STOP_WORDS),
    ),
    "c4": (limits.C4, line_filter.COLUMNS, lambda texts: line_filter.rewrite(texts, limits.LineOptions())[1]),
    "fineweb": (
        limits.FINEWEB,
        line_statistics.COLUMNS,
        lambda texts: line_statistics.measure(texts, limits.SHORT_LINE_LENGTH),
    ),
}
STORY = """The ferry left the harbour at dawn with a cargo of apples and timber.
Nobody on board expected that fog would close over the strait before noon.
Her captain slowed both engines and sent a boy forward to listen for bells.
They drifted past three islands without seeing any of them.
When evening came a light appeared exactly where the chart had promised it."""


def numbered(pattern, count):
    return "".join(pattern.format(number) for number in range(count))


def first_failure(name, text):
    rules, columns, measure = RULE_SETS[name]
    values = dict(zip(columns, measure(texts_of([text]))[0], strict=True))
    return next((rule.setting for rule in rules if rule.fails(values[rule.column], rule.default)), None)


@pytest.mark.parametrize("name", RULE_SETS)
def test_prose_passes_and_nothing_does_not(name):
    assert first_failure(name, STORY) is None
    assert first_failure(name, "") is not None


@pytest.mark.parametrize("name", RULE_SETS)
def test_every_column_has_a_rule_and_every_rule_its_own_setting(name):
    rules, columns, _ = RULE_SETS[name]
    assert tuple(dict.fromkeys(rule.column for rule in rules)) == columns
    assert len({rule.setting for rule in rules}) == len(rules)


@pytest.mark.parametrize(
    ("name", "at_limit", "past_limit", "setting"),
    [
        ("gopher_repetition", STORY + "\nz" + "\nx" * 4, STORY + "\nx" * 5, "max_duplicate_lines"),
        ("gopher_quality", "the of" + " word" * 48, "the of" + " word" * 47, "min_words"),
        ("gopher_quality", "the and" + " cat" * 48, "the of" + " cat" * 48, "min_mean_word_length"),
        (
            "gopher_quality",
            "the of" + " word" * 78 + " !" * 20,
            "the of" + " word" * 78 + " !" * 21,
            "min_words_with_letters",
        ),
        ("gopher_quality", "the of" + " word" * 48, "the the" + " word" * 48, "min_stop_words"),
        ("c4", "It is so. " * 5, "It is so. " * 4, "min_sentences"),
        ("c4", STORY + "\nJavaScript has { signs", STORY + "\nJava has { signs", "max_curly_bracket_lines"),
        ("c4", STORY + "\nLorem ipsum", STORY + "\nLorem ipsum { dolor", "max_lorem_ipsum_lines"),
        (
            "fineweb",
            numbered("Sentence {} is long enough to count as long.\n", 3)
            + numbered("Line {} is as long as it needs to be\n", 22),
            numbered("Sentence {} is long enough to count as long.\n", 3)
            + numbered("Line {} is as long as it needs to be\n", 23),
            "min_punctuated_lines",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_a_text_at_a_limit_stays_and_one_past_it_goes(name, at_limit, past_limit, setting):
    assert first_failure(name, at_limit) is None
    assert first_failure(name, past_limit) == setting


def test_the_limits_and_kinds_load_no_heavy_library():
    script = "import sys, corpus_ops.steps.quality.limits, corpus_ops.steps.masking; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba"} & set(loaded)
