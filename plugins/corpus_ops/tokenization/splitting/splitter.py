"""Cuts texts into words, a block at a time."""

from collections.abc import Iterator

import numpy as np

from corpus_ops.errors import SettingsError
from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import count_ones, leading_zeros, load, store, trailing_zeros
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Bytes, Offsets
from corpus_ops.tokenization.characters import character_kinds
from corpus_ops.tokenization.splitting.masks import NONE, ONE, READ_AHEAD, word_starts
from corpus_ops.tokenization.splitting.rules import GPT2, LLAMA3, LONE_DIGITS, O200K, WHITESPACE, field_end, word_end

SPLITS = {"gpt2": GPT2, "gpt2-digits": LONE_DIGITS, "llama3": LLAMA3, "o200k": O200K, "whitespace": WHITESPACE}
BLOCK_WORDS = 1 << 17  # enough that the Python between the kernels costs little
_SLACK = 80  # one window's bounds, and those written ahead of need


class Splitter:
    """Serves one thread. Under `whitespace` the runs of whitespace are words too, so that no byte is left out."""

    def __init__(self, split: str) -> None:
        if split not in SPLITS:
            raise SettingsError(f"unknown split {split!r}: choose one of {', '.join(SPLITS)}")
        self._split = SPLITS[split]
        self._kinds = character_kinds(SPLITS[split] == LONE_DIGITS)
        self._bounds = np.empty(BLOCK_WORDS + _SLACK, np.int64)

    def blocks(self, texts: Texts) -> Iterator[Texts]:
        """The words of `texts` in order, with an empty word after each text. Each block overwrites the last."""
        text = at = 0
        while text < len(texts.offsets) - 1:
            # By position, since keywords would slow down the encoding of one short text.
            count, text, at = _find_words(texts.data, texts.offsets, text, at, self._kinds, self._split, self._bounds)
            yield Texts(texts.data, self._bounds[: count + 1])


@kernel
def _find_words(
    data: Bytes, offsets: Offsets, text: int, at: int, kinds: Bytes, split: int, bounds: Offsets
) -> tuple[int, int, int]:
    """Fill `bounds` from byte `at` of `text` on. Returns the number of words, and the text and byte to go on from."""
    at = max(at, load(offsets, text))
    count = 0
    store(bounds, 0, at)
    while text < len(offsets) - 1 and count < len(bounds) - _SLACK:
        stop = load(offsets, text + 1)
        starts = word_starts(data, at, stop, kinds, split) if at < min(stop, len(data) - READ_AHEAD) else NONE
        if starts:
            base = at
            written = count
            at += 63 - leading_zeros(starts)
            count += count_ones(starts)
            while written < count:
                for _ in range(10):  # writing too many is cheaper than guessing wrong where the loop ends
                    written += 1
                    store(bounds, written, base + trailing_zeros(starts))
                    starts &= starts - ONE
            continue
        if at >= stop:
            text += 1
        elif split == WHITESPACE:
            at = field_end(data, at, stop, kinds)
        else:
            at = word_end(data, at, stop, kinds, split)
        count += 1
        store(bounds, count, at)
    return count, text, at
