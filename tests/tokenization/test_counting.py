from collections import Counter

import numpy as np
import pytest
import regex

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.splitting.counting import WordCounter, count_words
from corpus_ops.tokenization.splitting.word_table import WordTable
from corpus_ops.tokenization.tokenizer_json import SPLIT_PATTERNS
from support.reference_tokenizers import PROSE, awkward_texts


def as_counter(words, counts):
    found = Counter({words[index].decode(): count for index, count in enumerate(counts.tolist())})
    assert len(found) == len(words)
    return found


def counter_of(split, texts):
    counter = WordCounter(split)
    counter.add(Texts.of([text.encode() for text in texts]))
    return counter


@pytest.mark.parametrize("split", SPLIT_PATTERNS)
def test_counts_are_those_of_the_pattern(split):
    counter = counter_of(split, PROSE)
    expected = Counter(word for text in PROSE for word in regex.findall(SPLIT_PATTERNS[split], text))
    assert as_counter(*counter.result()) == expected
    assert len(counter) == len(expected)


def test_whitespace_counts_the_words_of_str_split():
    texts = [text[:1000] for text in awkward_texts(2000)]
    counter = counter_of("whitespace", texts)
    expected = Counter(word for text in texts for word in text.split())
    assert as_counter(*counter.result()) == expected
    assert len(counter) == len(expected)


def test_shares_add_up_in_64_bits():
    first, second = counter_of("o200k", PROSE[:40]), counter_of("o200k", PROSE[40:])
    first.add_counts(*second.result())
    assert as_counter(*first.result()) == as_counter(*counter_of("o200k", PROSE).result())
    first.add_counts(Texts.of([b"zyzzyva"]), np.array([1 << 40]))
    first.add(Texts.of([b"zyzzyva"]))
    assert as_counter(*first.result())["zyzzyva"] == (1 << 40) + 1


def test_words_over_4096_bytes_are_left_out():
    counter = counter_of("gpt2", ["a" * 4096, "b" * 4097, "c" * 3_000_000, ""])
    assert as_counter(*counter.result()) == {"a" * 4096: 1}
    assert counter.nbytes < 3_000_000


@pytest.mark.parametrize("split", ["gpt2", "whitespace"])
def test_nothing_counted(split):
    assert as_counter(*count_words([], split)) == as_counter(*count_words([""], split)) == {}


def test_threads_count_what_one_does():
    texts = PROSE * 30
    assert as_counter(*count_words(iter(texts), "o200k", 3)) == as_counter(*counter_of("o200k", texts).result())


def test_wrong_arguments():
    with pytest.raises(SettingsError, match="unknown split 'bert'"):
        WordCounter("bert")
    with pytest.raises(SettingsError, match="workers"):
        count_words(["a"], "gpt2", 0)
    with pytest.raises(TypeError, match="must be a str, not NoneType"):
        count_words(["a", None], "gpt2")


def test_words_that_differ_in_one_byte_or_in_length_are_told_apart():
    words = [b"\0" * size for size in range(1, 70)]
    words += [b"\0" * at + b"a" + b"\0" * (size - at - 1) for size in range(1, 70) for at in range(size)]
    words += [b"%d" % number * (1 + number % 5) + b"." for number in range(60_000)]  # the table grows, twice
    words = list(dict.fromkeys(words))
    table = WordTable()
    for _ in range(2):
        assert table.number(Texts.of([b"", *words])).tolist() == list(range(len(words) + 1))
    assert [table.words[number + 1] for number in range(len(words))] == words
