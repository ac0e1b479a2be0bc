import json
import random
from collections import Counter
from pydoc_data.topics import topics

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.bpe.training import learn_byte_merges
from support import slow_bpe

END = ["<|endoftext|>"]


def learn(word_counts, vocab_size, special_tokens=END, on_progress=None):
    counts = np.array(list(word_counts.values()), np.int64)
    return learn_byte_merges(Texts.of(list(word_counts)), counts, vocab_size, special_tokens, on_progress)


def assert_same_as_tokenizers(texts, vocab_size, special_tokens):
    split = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = split
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=vocab_size, special_tokens=special_tokens, initial_alphabet=split.alphabet(), show_progress=False
    )
    theirs.train_from_iterator(texts, trainer)
    model = json.loads(theirs.to_str())["model"]

    words = Counter(word for text in texts for word, _ in split.pre_tokenize_str(text))
    word_counts = {bytes(map(slow_bpe.BYTE_OF.get, word)): count for word, count in words.items()}
    tokens, merges = learn(word_counts, vocab_size, special_tokens)
    vocab = [*special_tokens, *map(slow_bpe.spell, tokens)]
    assert [[vocab[left], vocab[right]] for left, right in merges] == model["merges"]
    assert {token: id_ for id_, token in enumerate(vocab)} == model["vocab"]


few_letters = st.text("ab c", max_size=24).map(str.encode)
specials = st.lists(st.sampled_from(["<s>", "ab", "aa", "aaa", "abab", "Ġa", "b", "a b", "가"]), unique=True)


@settings(max_examples=300)
@given(
    st.dictionaries(few_letters | st.binary(max_size=6), st.integers(1, 4) | st.integers(1, 1 << 45), max_size=30),
    st.integers(0, 80),
    specials,
)
def test_merges_equal_the_oracles(word_counts, merge_count, special_tokens):
    vocab_size = 256 + len(special_tokens) + merge_count
    assert learn(word_counts, vocab_size, special_tokens) == slow_bpe.train(word_counts, vocab_size, special_tokens)


@pytest.mark.parametrize("letters", [b"a", b"ab", b"abcdefgh", bytes(range(256))], ids=len)
def test_long_words_that_take_several_rounds(letters):
    rng = random.Random(1)
    word_counts = {bytes(rng.choices(letters, k=rng.randrange(150))): rng.randrange(1, 4) for _ in range(120)}
    assert learn(word_counts, 400) == slow_bpe.train(word_counts, 400, END)


@settings(max_examples=60)
@given(st.lists(st.text("ab c", max_size=40), max_size=8), st.integers(0, 40), specials)
def test_runs_and_reused_ids_equal_tokenizers(texts, merge_count, special_tokens):
    assert_same_as_tokenizers(texts, 256 + len(special_tokens) + merge_count, special_tokens)


@pytest.mark.parametrize("vocab_size", [1000, 70_000])
def test_real_text_equals_tokenizers(vocab_size):
    assert_same_as_tokenizers(list(topics.values()), vocab_size, [*END, "class", "Ġthe"])


def test_ids_beyond_16_bits_equal_tokenizers():
    rng = random.Random(2)
    texts = ["".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(8)) for _ in range(10_000)]
    assert_same_as_tokenizers(texts, 68_000, END)


def test_the_order_of_words_does_not_matter():
    words = list(Counter(" ".join(topics.values()).encode().split()).items())
    assert learn(dict(words), 3000) == learn(dict(reversed(words)), 3000)


def test_words_over_4096_bytes_are_left_out():
    tokens, _ = learn({b"a" * 4097: 9, b"b" * 4096: 1}, 258)
    assert tokens[256:] == [b"bb"]


def test_progress_rises_to_its_total():
    reports = []
    learn(Counter(" ".join(topics.values()).encode().split()), 3257, on_progress=lambda *report: reports.append(report))
    assert len(reports) > 2 and reports == sorted(reports) and reports[-1] == (3000, 3000)


def test_a_vocabulary_without_room_for_the_bytes_is_refused():
    with pytest.raises(SettingsError, match="at least 257"):
        learn({b"ab": 1}, 256)


@pytest.mark.parametrize("vocab_size", [270, 600, 5000])
def test_text_with_too_many_kinds_of_pairs_to_keep_count_of(vocab_size):
    rng = random.Random(3)
    texts = ["".join(chr(rng.randrange(0x4E00, 0x4F80)) for _ in range(12)) for _ in range(6000)]
    assert_same_as_tokenizers(texts, vocab_size, END)


def test_pairs_that_are_counted_in_several_parts():
    pairs = [bytes([left, right]) for left in range(256) for right in range(200)]
    tokens, _ = learn(dict.fromkeys(pairs, 1) | {b"\xff\x01": 3, b"\x00a": 2}, 260)
    assert tokens[256:] == [b"\xff\x01", b"\x00a", b"!!"]
