import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from corpus_ops.steps.quality import counts, line_filter, line_statistics, ngrams, repetition, word_statistics
from corpus_ops.steps.quality.chunks import CHUNK_BYTES
from corpus_ops.steps.quality.limits import STOP_WORDS, LineOptions
from support import slow_rules
from support.plain_text import texts_of

SPACES = [" ", " ", " ", "\n", "\n", "\n\n", "\r\n", *"\t\r\v\x1c\x1f\x85\xa0\u2028\u3000"]
SIGNS = [*"..--,:/=<~'’\"”)(#…•—!?。।։_+$€©→{[]\0", "...", "--", "://"]
WORDS = ["a", "the", "of", "The", "é", "語", "😀", "न\u093f", "1", "42", "٣", "²", "abcdefgh", "Longwindedness" * 3]
PHRASES = ["Lorem Ipsum", "JavaScript", "javascrip", "[12]", "[edit]", "[citation needed]", *slow_rules.POLICIES]


def joined(pieces, max_size):
    return st.lists(pieces, max_size=max_size).map("".join)


def repeating(piece, separators):
    """Texts made of a few pieces, so that lines and n-grams repeat."""
    pools = st.lists(piece, min_size=1, max_size=4)
    picks = st.lists(st.tuples(st.integers(0, 3), st.sampled_from(separators)), min_size=5, max_size=40)
    return st.builds(lambda pool, picks: "".join(pool[n % len(pool)] + gap for n, gap in picks), pools, picks)


PIECES = st.sampled_from(SPACES) | st.sampled_from(SIGNS) | st.sampled_from(WORDS)
TEXTS = joined(PIECES, 60) | repeating(joined(PIECES, 6), [" ", " ", "\n", "\n\n"])
BATCHES = st.lists(TEXTS, max_size=4)
LINE_OPTIONS = st.builds(
    LineOptions,
    st.sampled_from([0, 4, 30, 1000]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 3),
    *[st.booleans()] * 2,
)


def batch_of(strings):
    """With text before it that must not count, and nothing after it that could be read."""
    return texts_of(["no part of the batch-1", *strings]).slice(1, len(strings) + 1)


def rows(module, values):
    return [dict(zip(module.COLUMNS, row, strict=True)) for row in values.tolist()]


@pytest.mark.parametrize(
    "spaced",
    [
        '"|Don|\'t| re|-|use| (|3.5| km|/|h|)|...|"',
        "see| (|https://a.org/b-c?d=e|)|.",
        "1,000| 10|-|20| 12:30| --all| /etc|/|hosts| .profile| a|--|b| f(x|)| wait|…|what",
    ],
)
def test_words_are_cut_as_described(spaced):
    words = [word.strip() for word in spaced.split("|")]
    assert slow_rules.split_words(spaced.replace("|", "")) == words


@settings(max_examples=400)
@given(BATCHES)
@example(["", "\n", "a b c d e " * 7, "a b a b c d c d"])
def test_repetition_equals_its_twin(strings):
    assert rows(repetition, repetition.measure(batch_of(strings))) == list(map(slow_rules.gopher_repetition, strings))


@settings(max_examples=400)
@given(BATCHES, st.just(STOP_WORDS) | st.lists(st.sampled_from(["", *WORDS])).map(tuple))
def test_word_statistics_equal_their_twin(strings, stop_words):
    values = word_statistics.measure(batch_of(strings), stop_words)
    assert rows(word_statistics, values) == [slow_rules.gopher_quality(text, stop_words) for text in strings]


@settings(max_examples=300)
@given(BATCHES, st.integers(0, 30))
def test_line_statistics_equal_their_twin(strings, short):
    values = line_statistics.measure(batch_of(strings), short)
    assert rows(line_statistics, values) == [slow_rules.fineweb(text, short) for text in strings]


@settings(max_examples=400)
@given(st.lists(joined(PIECES | st.sampled_from(PHRASES), 60), max_size=4), LINE_OPTIONS)
@example([f"So we sa{'y' * shift} {phrase.upper()}" for phrase in PHRASES for shift in range(3)], LineOptions())
@example(["[1] a b\nc java[]script d\ne f [2]", "x y " + "é" * 1000, "x y " + "é" * 1001], LineOptions())
def test_the_line_filter_equals_its_twin(strings, options):
    rewritten, values = line_filter.rewrite(batch_of(strings), options)
    found = [(rewritten[index].decode(), row) for index, row in enumerate(rows(line_filter, values))]
    assert found == [slow_rules.c4(text, options) for text in strings]


@given(BATCHES | st.lists(st.text()))
def test_counts_equal_pythons(strings):
    assert counts.characters(batch_of(strings)).tolist() == [len(text) for text in strings]
    assert counts.words(batch_of(strings)).tolist() == [len(text.split()) for text in strings]


def measure_all(texts):
    return np.hstack(
        [
            repetition.measure(texts),
            word_statistics.measure(texts, STOP_WORDS),
            line_filter.rewrite(texts, LineOptions())[1],
            line_statistics.measure(texts, 30),
        ]
    )


def test_windows_line_ends_change_nothing():
    text = "The first line is here.\n\nThe second one follows.\n\nA third...\n\n- And that is the end.\n"
    unix, windows = measure_all(texts_of([text, text.replace("\n", "\r\n")]))
    assert unix.tolist() == windows.tolist()


def test_ngrams_are_compared_within_windows():
    filler = " ".join(f"w{number}" for number in range(ngrams.WINDOW + CHUNK_BYTES))
    text = f"a b c d e 1 a b c d e {filler} f g h i j 2 f g h i j 3 a b c d e"
    (row,) = rows(repetition, repetition.measure(texts_of([text])))
    assert row["duplicate_5_grams"] == len("abcdefghij") / len(text)


def test_a_text_of_many_pieces_equals_its_twin():
    text = "".join(random.Random(0).choices([*SPACES, *SIGNS, *WORDS], k=3 * CHUNK_BYTES))
    values = word_statistics.measure(batch_of([text]), STOP_WORDS)
    assert rows(word_statistics, values) == [slow_rules.gopher_quality(text, STOP_WORDS)]
    assert rows(line_statistics, line_statistics.measure(batch_of([text]), 30)) == [slow_rules.fineweb(text, 30)]


def test_a_word_longer_than_a_piece_is_cut_between_characters():
    (row,) = rows(word_statistics, word_statistics.measure(texts_of(["語" * (CHUNK_BYTES // 2)]), ()))
    assert (row["words"], row["mean_word_length"]) == (2, CHUNK_BYTES / 4)


def test_the_most_different_lines_fit_in_the_set():
    characters = [chr(code) for code in range(128) if chr(code) not in "\n\r"]
    lines = [*characters, *(one + other for one in characters for other in characters)]
    lines += [line + last for line in lines[len(characters) :] for last in "abc"]
    (row,) = rows(repetition, repetition.measure(texts_of(["\n".join([*lines, "ab"])])))
    assert row["duplicate_lines"] == 1 / (len(lines) + 1)


@pytest.mark.parametrize("piece", [".", "a-", "(", "a(", "\n", " ", ". ", "[", "[1", "a://", "\r", "…", "a"])
def test_long_runs_of_one_thing_are_measured(piece):
    """A kernel that took quadratic time would not end."""
    texts = texts_of([f"a b c{piece * 1_000_000}"])
    assert np.isfinite(measure_all(texts)).all()


def test_threads_do_not_disturb_each_other():
    batches = [
        texts_of([f"Line {n % period} of the text, and more.\n" * n for n in range(200)]) for period in (2, 3, 5)
    ]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(measure_all, batches * 3))
    assert all(map(np.array_equal, together, map(measure_all, batches * 3)))
