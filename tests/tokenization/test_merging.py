import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import SettingsError
from corpus_ops.texts import offsets_of
from corpus_ops.tokenization.bpe.merging import NO_SYMBOL, MergeTable


def slow_merge(word, merges):
    ranks = {(left, right): (rank, merged) for rank, (left, right, merged) in enumerate(merges)}
    word = list(word)
    while bids := [(ranks[pair], at) for at, pair in enumerate(pairwise(word)) if pair in ranks]:
        (_, merged), at = min(bids)
        word[at : at + 2] = [merged]
    return word


def fast_merge(words, merges):
    symbols = np.array([symbol for word in words for symbol in word], np.int32)
    tokens, offsets = MergeTable(merges).apply(symbols, offsets_of(np.array([*map(len, words)], np.int64)))
    return [tokens[start:stop].tolist() for start, stop in pairwise(offsets)]


symbols = st.integers(0, 5)


@settings(max_examples=150)
@given(st.lists(st.lists(symbols, max_size=40), max_size=8), st.lists(st.tuples(symbols, symbols, symbols)))
def test_any_merges_in_any_order(words, merges):
    assert fast_merge(words, merges) == [slow_merge(word, merges) for word in words]


def test_every_size_and_place_on_the_bench():
    chance = random.Random(0)
    merges = [(0, 0, 2), (2, 2, 3), (1, 0, 4), (2, 0, 5), (4, 4, 1), (3, 3, 0), (0, 1, 6), (6, 2, 4)]
    sizes = [*range(140), *[15] * 300, *[65] * 40, 255, 256, 510, 511, 511, 512, 513, 528, 1023, 2047, 2048, 2100]
    words = [chance.choices([0, 1], [chance.choice([1, 50]), 1], k=size) for size in sizes]
    chance.shuffle(words)
    assert fast_merge(words, merges) == [slow_merge(word, merges) for word in words]


def test_a_large_table_finds_its_pairs_and_no_others():
    pairs = np.unique(np.random.default_rng(0).integers(0, NO_SYMBOL, (200_000, 2)), axis=0)
    known = np.column_stack([pairs[::2], np.arange(len(pairs[::2]))])
    expected = [pair if index % 2 else [index // 2] for index, pair in enumerate(pairs.tolist())]
    assert fast_merge(pairs.tolist(), known) == expected


def test_ids_past_the_limit_are_refused():
    with pytest.raises(SettingsError, match="up to 2,097,151 tokens"):
        MergeTable([(NO_SYMBOL, 0, 1)])
