"""A document's vector: the mean of the rows of its words, their subwords and its word n-grams.

Rows are added one by one in float32, in fastText's order: each word with its subwords, then all word n-grams. A more
exact sum would stray from the library's on long documents, where its rounding adds up.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.steps.fasttext.dictionary import UNKNOWN, read_dictionary, read_words
from corpus_ops.steps.fasttext.hashing import EMPTY_HASH, extend_hash, room_for_words
from corpus_ops.steps.fasttext.lanes import LANES
from corpus_ops.steps.fasttext.matrices import add_features, read_input, read_pruning
from corpus_ops.steps.fasttext.model_file import LONGEST_GRAM, ModelFile
from corpus_ops.texts import Texts

_WORDS = 1 << 13  # at a time
_FEATURES = 1 << 11
_FULL = _FEATURES - 2 * LONGEST_GRAM - 2  # leaves room for all features that start at one place
_WORD_START, _WORD_END = np.uint8(ord("<")), np.uint8(ord(">"))
_GRAM_BASE = np.uint64(116049371)


class _Grams(NamedTuple):
    first_feature: int
    buckets: np.uint32
    shortest_subword: int
    longest_subword: int
    word_gram: int


class Embedder:
    def __init__(self, file: NDArray[np.uint8], layout: ModelFile) -> None:
        self._dictionary = read_dictionary(file, layout)
        self._pruning = read_pruning(file, layout)
        self._matrix = read_input(file, layout.input, layout.dimensions)
        self._grams = _Grams(
            first_feature=layout.words,
            buckets=np.uint32(layout.buckets),
            shortest_subword=layout.shortest_subword,
            longest_subword=layout.longest_subword,
            word_gram=layout.word_gram,
        )

    def embed(self, texts: Texts) -> NDArray[np.float32]:
        columns = self._matrix.columns
        totals = np.zeros((len(texts), -(-columns // LANES) * LANES), np.float32)
        counts = np.zeros(len(texts), np.int64)
        model = self._dictionary, self._grams, self._pruning, self._matrix
        scratch = room_for_words(_WORDS), np.empty(_FEATURES, np.int64), np.empty(_WORDS + LONGEST_GRAM, np.int64)
        _sum_rows(texts.data, texts.offsets, *model, *scratch, totals, counts)
        with np.errstate(all="ignore"):
            return totals[:, :columns] * (1 / np.maximum(counts, 1)).astype(np.float32)[:, None]


@helper
def _bucket_feature(grams: Any, hashed: Any) -> Any:
    return grams.first_feature + np.int64(hashed % grams.buckets)


@helper
def _starts_character(data: Any, at: int) -> Any:
    return load(data, at) & 0xC0 != 0x80


@helper
def _subwords_from(data: Any, at: int, end: int, hashed: Any, length: int, grams: Any, features: Any, size: int) -> int:
    """Append the subwords that go on at `at`, after `length` characters with the hash `hashed`."""
    while at < end and length < grams.longest_subword:
        hashed = extend_hash(hashed, load(data, at))
        at += 1
        while at < end and not _starts_character(data, at):
            hashed = extend_hash(hashed, load(data, at))
            at += 1
        length += 1
        if length >= grams.shortest_subword:
            store(features, size, _bucket_feature(grams, hashed))
            size += 1
    if grams.shortest_subword <= length + 1 <= grams.longest_subword:
        store(features, size, _bucket_feature(grams, extend_hash(hashed, _WORD_END)))
        size += 1
    return size


@helper
def _add_words(
    data: Any, words: Any, count: int, grams: Any, pruning: Any, matrix: Any, features: Any, total: Any
) -> int:
    added = 0
    size: Any = np.int64(0)
    for index in range(count):
        start, end = load(words.edges, 2 * index), load(words.edges, 2 * index + 1)
        store(features, size, load(words.numbers, index))
        size += load(words.numbers, index) != UNKNOWN
        if grams.longest_subword and start < end:
            opened = extend_hash(EMPTY_HASH, _WORD_START)
            size = _subwords_from(data, start, end, opened, np.int64(1), grams, features, size)
            for at in range(start, end):
                if _starts_character(data, at):
                    size = _subwords_from(data, at, end, EMPTY_HASH, np.int64(0), grams, features, size)
                    if size >= _FULL:
                        added += add_features(features, size, pruning, matrix, total)
                        size = 0
        if size >= _FULL or index == count - 1:
            added += add_features(features, size, pruning, matrix, total)
            size = 0
    return added


@helper
def _add_word_grams(
    hashes: Any, firsts: int, count: int, grams: Any, pruning: Any, matrix: Any, features: Any, total: Any
) -> int:
    """Those that start with one of the first `firsts` of `count` words."""
    added = 0
    size: Any = np.int64(0)
    for first in range(firsts):
        hashed = np.uint64(load(hashes, first))
        for index in range(first + 1, min(first + grams.word_gram, count)):
            hashed = hashed * _GRAM_BASE + np.uint64(load(hashes, index))
            store(features, size, _bucket_feature(grams, hashed))
            size += 1
        if size >= _FULL or first == firsts - 1:
            added += add_features(features, size, pruning, matrix, total)
            size = 0
    return added


@kernel
def _sum_rows(
    data: Any,
    offsets: Any,
    dictionary: Any,
    grams: Any,
    pruning: Any,
    matrix: Any,
    words: Any,
    features: Any,
    window: Any,
    totals: Any,
    counts: Any,
) -> None:
    for document in range(len(counts)):
        start, end, total = offsets[document], offsets[document + 1], totals[document]
        at = start
        blocks = count = np.int64(0)
        while at <= end:
            at, count = read_words(data, at, end, dictionary, words)
            counts[document] += _add_words(data, words, count, grams, pruning, matrix, features, total)
            blocks += 1

        at = start
        held: Any = np.int64(0)  # words whose n-grams may reach into the next block
        while at <= end and grams.word_gram > 1:
            if blocks == 1:  # its words are still there
                at = end + 1
            else:
                at, count = read_words(data, at, end, dictionary, words)
            for index in range(count):
                store(window, held + index, np.int32(load(words.hashes, index)))  # fastText extends the sign
            size = held + count
            held = min(size, grams.word_gram - 1) if at <= end else 0
            counts[document] += _add_word_grams(window, size - held, size, grams, pruning, matrix, features, total)
            for index in range(held):
                store(window, index, load(window, size - held + index))
