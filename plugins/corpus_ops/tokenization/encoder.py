"""Encodes text word by word: each distinct word is spelled in tokens once, and copied from then on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, memcpy, prefetch, store, without_refcounts
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Ids, Offsets, with_room
from corpus_ops.tokenization.splitting import Splitter
from corpus_ops.tokenization.word_table import WordTable

Spell = Callable[[Texts], tuple[Ids, Offsets]]
_STEP = 8  # tokens copied at once, wanted or not


class WordEncoder:
    """Safe from several threads: each call borrows a cache of its own.

    `spell(words)` gives the tokens of new words, at most two for each byte and one more, and their offsets.
    `fixed` lists distinct words that are one token each, and those tokens.
    """

    def __init__(self, split: str, spell: Spell, fixed: tuple[Texts, Ids] | None = None) -> None:
        self._settings = split, spell, fixed
        self._idle: list[_Cache] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return WordEncoder, self._settings  # the caches stay behind

    def encode(
        self, texts: Texts, end_id: int | None, dtype: DTypeLike, cache_bytes: int
    ) -> tuple[NDArray[Any], Offsets]:
        """See `Tokenizer.encode_texts`."""
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = _Cache(*self._settings)
        result = cache.encode(texts, end_id, dtype, cache_bytes)
        self._idle.append(cache)  # not after an interruption, which may leave words without tokens
        return result


class _Cache:
    """Word n of the table has the tokens `tokens[offsets[n]:offsets[n + 1]]`. Word 0, the empty one, ends a text."""

    def __init__(self, split: str, spell: Spell, fixed: tuple[Texts, Ids] | None) -> None:
        self._splitter, self._spell, self._fixed = Splitter(split), spell, fixed
        self._clear()

    def _clear(self) -> None:
        self._table = WordTable()
        self._tokens, self._offsets = np.zeros(1 << 10, np.int32), np.ones(1 << 10, np.int64)
        self._output = np.empty(0, np.int32)
        if self._fixed:
            words, ids = self._fixed
            in_order = np.empty(len(ids), np.int32)
            in_order[self._table.number(words) - 1] = ids
            self._remember(1, in_order, np.arange(len(ids) + 1))

    def _remember(self, first: int, tokens: Ids, offsets: Offsets) -> None:
        used, words = int(self._offsets[first]), len(self._table)
        self._tokens = with_room(self._tokens, used + len(tokens) + _STEP, used)
        self._offsets = with_room(self._offsets, words + 1, first + 1)
        self._tokens[used : used + len(tokens)] = tokens
        np.add(offsets, used, out=self._offsets[first : words + 1])

    def encode(
        self, texts: Texts, end_id: int | None, dtype: DTypeLike, cache_bytes: int
    ) -> tuple[NDArray[Any], Offsets]:
        lengths, pieces = np.empty(len(texts), np.int64), []
        text = pending = 0
        for words in self._splitter.blocks(texts):
            table, known = self._table, len(self._table)
            numbers = table.number(words)
            if grown := len(table) > known:
                self._remember(known, *self._spell(table.words.slice(known, len(table))))
            self._tokens[0], self._offsets[0] = end_id or 0, end_id is None
            self._output = with_room(self._output, 2 * words.nbytes + len(numbers) + _STEP)
            count, text, pending = _copy_tokens(
                numbers, self._tokens, self._offsets, self._output, lengths, text, pending
            )
            pieces.append(self._output[:count].astype(dtype))
            if grown and table.nbytes + 8 * len(table) + 4 * self._offsets[len(table)] > cache_bytes:
                self._clear()
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [np.empty(0, dtype)]), lengths


@without_refcounts
@kernel
def _copy_tokens(
    numbers: Ids, tokens: Ids, offsets: Offsets, output: Ids, lengths: Offsets, text: int, pending: int
) -> tuple[int, int, int]:
    """Returns how many tokens it wrote, the unfinished text, and how many tokens that text has so far."""
    count, text_start, last = 0, -pending, len(numbers) - 1
    for index in range(len(numbers)):
        prefetch(offsets, load(numbers, min(index + 64, last)))
        prefetch(tokens, load(offsets, load(numbers, min(index + 32, last))))
        number = load(numbers, index)
        start = load(offsets, number)
        size = load(offsets, number + 1) - start
        memcpy(output, count, tokens, start, 4 * _STEP)
        if size > _STEP:
            memcpy(output, count, tokens, start, 4 * size)
        count += size
        if not number:
            store(lengths, text, count - text_start)
            text, text_start = text + 1, count
    return count, text, count - text_start
