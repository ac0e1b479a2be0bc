"""What Gopher's quality rules measure. A real word has a character that is not punctuation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.jit.searching import after_word, bytes_of, count_between, find_between
from corpus_ops.steps.quality.character_classes import BULLET, character_classes, class_at, trim
from corpus_ops.steps.quality.chunks import empty_chunk
from corpus_ops.steps.quality.counts import share
from corpus_ops.steps.quality.fingerprints import add, fingerprint, slot_of
from corpus_ops.steps.quality.lines import ends_in_ellipsis, find_line_break
from corpus_ops.steps.quality.words import split_chunk, word_contents, word_length, word_range
from corpus_ops.texts import Texts

COLUMNS = (
    "words",
    "mean_word_length",
    "hashes_per_word",
    "ellipses_per_word",
    "bullet_lines",
    "ellipsis_lines",
    "words_with_letters",
    "stop_words",
)
_WORDS, _MEAN_LENGTH, _HASHES, _ELLIPSES, _BULLET_LINES, _ELLIPSIS_LINES, _WITH_LETTERS, _STOP_WORDS = range(8)
_HASH = np.uint8(ord("#"))
_THREE_DOTS, _ELLIPSIS = bytes_of("..."), bytes_of("…")
_SLOTS_PER_STOP_WORD = 32  # so sparse that nearly every word is settled by its first slot


def measure(texts: Texts, stop_words: tuple[str, ...]) -> NDArray[np.float64]:
    """A row of COLUMNS for each text. Stop words match in their own case only."""
    listed = Texts.of([word.encode() for word in stop_words])
    members = np.zeros(_SLOTS_PER_STOP_WORD * (len(listed) + 1), np.uint64)
    _add_all(listed.data, listed.offsets, members)
    values = np.empty((len(texts), len(COLUMNS)))
    last_met_in = np.full(len(members), -1)
    _measure(texts.data, texts.offsets, character_classes(), members, last_met_in, empty_chunk(), values)
    return values


@kernel
def _add_all(data: Any, offsets: Any, members: Any) -> None:
    for index in range(len(offsets) - 1):
        add(members, fingerprint(data, offsets[index], offsets[index + 1]))


@kernel
def _measure(data: Any, offsets: Any, classes: Any, stop_words: Any, last_met_in: Any, chunk: Any, values: Any) -> None:
    """`last_met_in` holds, for each slot of `stop_words`, the last text that had that word."""
    for index in range(len(values)):
        first, end = offsets[index], offsets[index + 1]
        words = real_words = real_characters = with_letters = different_stop_words = 0
        at = first
        while at < end:
            at, count = split_chunk(data, at, end, classes, chunk)
            words += count
            for word in range(count):
                has_letter, real = word_contents(chunk, word)
                real_words += real
                real_characters += real * word_length(chunk, word)
                with_letters += has_letter
                start, stop = word_range(chunk, word)
                slot = slot_of(stop_words, fingerprint(data, start, stop))
                different_stop_words += (load(stop_words, slot) != 0) & (load(last_met_in, slot) != index)
                store(last_met_in, slot, index)
        ellipses = _count_word(data, first, end, _THREE_DOTS) + _count_word(data, first, end, _ELLIPSIS)
        values[index, _WORDS] = real_words
        values[index, _MEAN_LENGTH] = share(real_characters, real_words)
        values[index, _HASHES] = share(count_between(data, first, end, _HASH, _HASH), words)
        values[index, _ELLIPSES] = share(ellipses, words)
        values[index, _BULLET_LINES], values[index, _ELLIPSIS_LINES] = _line_shares(data, first, end, classes)
        values[index, _WITH_LETTERS] = share(with_letters, words)
        values[index, _STOP_WORDS] = different_stop_words


@helper
def _count_word(data: Any, at: int, end: int, word: Any) -> int:
    count = 0
    while at < end:
        at = find_between(data, at, end, word[0], word[0])
        after = after_word(data, at, end, word, False)
        count += after != 0
        at = max(after, at + 1)
    return count


@helper
def _line_shares(data: Any, at: int, end: int, classes: Any) -> tuple[float, float]:
    """The shares of lines that start with a bullet, and that end in an ellipsis. Empty lines count as lines."""
    lines = bullets = ellipses = 0
    while at < end:
        stop, following = find_line_break(data, at, end, classes)
        start, stop = trim(data, at, stop, classes)
        lines += 1
        bullets += class_at(data, start, stop, classes)[0] & BULLET != 0
        ellipses += ends_in_ellipsis(data, start, stop, classes)
        at = following
    return share(bullets, lines), share(ellipses, lines)
