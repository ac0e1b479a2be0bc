"""Counts the distinct words of a corpus, which is all that training needs to know of it."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from corpus_ops.errors import SettingsError
from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, prefetch, store
from corpus_ops.texts import Texts, offsets_of
from corpus_ops.tokenization.arrays import Bytes, Ids, Offsets, with_room
from corpus_ops.tokenization.base import in_batches
from corpus_ops.tokenization.characters import SEPARATOR, character_kinds
from corpus_ops.tokenization.splitting.rules import character
from corpus_ops.tokenization.splitting.splitter import Splitter
from corpus_ops.tokenization.splitting.word_table import WordTable

LONGEST_WORD = 4096
_AHEAD = 128  # words between fetching a count and raising it


class WordCounter:
    """Serves one thread. Words of over LONGEST_WORD bytes are left out.

    `split` is "gpt2", "llama3", "o200k", or "whitespace" for the words of `str.split()`.
    """

    def __init__(self, split: str) -> None:
        self._splitter = Splitter(split)
        self._table = WordTable(LONGEST_WORD)
        self._drops_separators = split == "whitespace"
        self._counts = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return int(self._wanted().sum()) if self._drops_separators else len(self._table) - 1

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + 8 * len(self._table)

    def add(self, texts: Texts) -> None:
        for words in self._splitter.blocks(texts):
            numbers = self._number(words)
            _tally(numbers, self._counts)

    def add_counts(self, words: Texts, counts: Offsets) -> None:
        """Take in another counter's `result()`."""
        numbers = self._number(words)
        np.add.at(self._counts, numbers, counts)

    def result(self) -> tuple[Texts, Offsets]:
        """The distinct words, and how often each came. Both hold good until more is added."""
        words = self._table.words.slice(1, len(self._table))
        counts = self._counts[1 : len(self._table)]
        if not self._drops_separators:
            return Texts(words.data[: words.nbytes], words.offsets), counts
        wanted = self._wanted()
        sizes = words.sizes
        return Texts(words.data[: words.nbytes][np.repeat(wanted, sizes)], offsets_of(sizes[wanted])), counts[wanted]

    def _number(self, words: Texts) -> Ids:
        known = len(self._table)
        numbers = self._table.number(words)
        self._counts = with_room(self._counts, len(self._table), known)
        self._counts[known : len(self._table)] = 0
        return numbers

    def _wanted(self) -> np.ndarray:
        words = self._table.words
        kinds = np.empty(len(words), np.uint8)
        _first_kinds(words.data, words.offsets, character_kinds(), kinds)
        return kinds[1:] & SEPARATOR == 0


def count_words(texts: Iterable[str | bytes], split: str, workers: int | None = None) -> tuple[Texts, Offsets]:
    """`WordCounter.result()` for a stream of texts, counted by `workers` threads (by default one for each core)."""
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if workers < 1:
        raise SettingsError(f"workers must be at least 1, not {workers}")
    counters = [WordCounter(split) for _ in range(workers)]
    idle = counters.copy()
    free = threading.Semaphore(workers)

    def count(batch: Texts) -> None:
        counter = idle.pop()
        try:
            counter.add(batch)
        finally:
            idle.append(counter)
            free.release()

    # The caller's own thread reads `texts`: a database cursor may allow no other.
    with ThreadPoolExecutor(workers) as pool:
        for job in [pool.submit(count, batch) for batch in in_batches(texts) if free.acquire()]:
            job.result()
    idle.clear()
    counters.sort(key=lambda counter: -counter.nbytes)
    while len(counters) > 1:
        counters[0].add_counts(*counters.pop().result())
    return counters[0].result()


@kernel
def _tally(numbers: Ids, counts: Offsets) -> None:
    last = len(numbers) - 1
    for index in range(len(numbers)):
        prefetch(counts, load(numbers, min(index + _AHEAD, last)))
        number = load(numbers, index)
        store(counts, number, load(counts, number) + 1)


@kernel
def _first_kinds(data: Bytes, offsets: Offsets, kinds: Bytes, found: Bytes) -> None:
    for index in range(len(found)):
        store(found, index, character(data, load(offsets, index), load(offsets, index + 1), kinds)[0])
