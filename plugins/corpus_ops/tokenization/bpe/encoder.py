"""Encodes text word by word: each distinct word is spelled in tokens once, and copied from then on."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64
from numpy.typing import DTypeLike, NDArray

from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, load64, memcpy, prefetch, store
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Ids, Offsets, with_room
from corpus_ops.tokenization.splitting.splitter import Splitter
from corpus_ops.tokenization.splitting.word_table import WordTable

Spell = Callable[[Texts], tuple[Ids, Offsets]]
_STRIDE = 512  # words whose tokens are fetched together, ahead of use
_LOW_HALF = 0xFFFFFFFF
_MOST_CACHE_BYTES = 2 << 30  # keeps offsets within 32 bits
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
        self._splitter = Splitter(split)
        self._spell = spell
        self._fixed = fixed
        self._spans = np.empty(_STRIDE, np.int64)
        self._clear()

    def _clear(self) -> None:
        self._table = WordTable()
        self._tokens = np.zeros(1 << 10, np.int32)
        self._offsets = np.ones(1 << 10, np.int32)
        self._output = np.empty(0, np.int32)
        if self._fixed:
            words, ids = self._fixed
            self._table.number(words)
            self._remember(1, ids, np.arange(len(ids) + 1))

    @property
    def _nbytes(self) -> int:
        words = len(self._table)
        return self._table.nbytes + 4 * (words + int(self._offsets[words]))

    def _remember(self, first: int, tokens: Ids, offsets: Offsets) -> None:
        used = int(self._offsets[first])
        words = len(self._table)
        self._tokens = with_room(self._tokens, used + len(tokens) + _STEP, used)
        self._offsets = with_room(self._offsets, words + 1, first + 1)
        self._tokens[used : used + len(tokens)] = tokens
        self._offsets[first : words + 1] = offsets + used

    def encode(
        self, texts: Texts, end_id: int | None, dtype: DTypeLike, cache_bytes: int
    ) -> tuple[NDArray[Any], Offsets]:
        lengths = np.empty(len(texts), np.int64)
        pieces = []
        text = 0
        pending = 0
        end = -1 if end_id is None else int(end_id)
        for words in self._splitter.blocks(texts):
            table = self._table
            known = len(table)
            numbers = table.number(words)
            if grown := len(table) > known:
                self._remember(known, *self._spell(table.words.slice(known, len(table))))
            self._output = with_room(self._output, 2 * words.nbytes + len(numbers) + _STEP)
            # By position, since keywords would slow down the encoding of one short text.
            count, text, pending = _copy_tokens(
                numbers,
                self._tokens,
                self._offsets,
                self._spans,
                self._output,
                lengths,
                end,
                text,
                pending,
            )
            pieces.append(self._output[:count].astype(dtype))
            if grown and self._nbytes > min(cache_bytes, _MOST_CACHE_BYTES):
                self._clear()
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [np.empty(0, dtype)]), lengths


@kernel
def _copy_tokens(
    numbers: Ids,
    tokens: Ids,
    offsets: Ids,
    spans: Offsets,
    output: Ids,
    lengths: Offsets,
    end_id: int,
    text: int,
    pending: int,
) -> tuple[int, int, int]:
    """Returns how many tokens it wrote, the unfinished text, and how many tokens that text has so far."""
    store(tokens, 0, end_id)
    store(offsets, 0, end_id < 0)  # without an end token, word 0 starts where it ends
    count = 0
    text_start = -pending
    for first in range(0, len(numbers), _STRIDE):
        size = min(_STRIDE, len(numbers) - first)
        for at in range(size):
            span = int64(load64(offsets, load(numbers, first + at)))  # the word's offset, and above it the next
            store(spans, at, span)
            prefetch(tokens, span & _LOW_HALF)
        for at in range(size):
            start, stop = load(spans, at) & _LOW_HALF, load(spans, at) >> 32
            memcpy(output, count, tokens, start, 4 * _STEP)
            done = _STEP
            while done < stop - start:
                memcpy(output, count + done, tokens, start + done, 4 * _STEP)
                done += _STEP
            count += stop - start
            if not load(numbers, first + at):
                store(lengths, text, count - text_start)
                text += 1
                text_start = count
    return count, text, count - text_start
