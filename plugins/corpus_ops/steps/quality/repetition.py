"""What Gopher's repetition rules measure. Only second and later copies count, and case matters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import trailing_zeros
from corpus_ops.jit.searching import BLOCK, block_between, byte_at
from corpus_ops.steps.quality.character_classes import character_classes, count_characters, trim
from corpus_ops.steps.quality.counts import share
from corpus_ops.steps.quality.fingerprints import add, clear, fingerprint, room_for_lines
from corpus_ops.steps.quality.lines import LINE_FEED, count_line_feeds, with_unix_line_ends
from corpus_ops.steps.quality.ngrams import LONGEST, LONGEST_TOP, SHORTEST, ngram_characters
from corpus_ops.texts import Texts

COLUMNS = (
    "characters",
    "duplicate_paragraphs",
    "duplicate_paragraph_characters",
    "duplicate_lines",
    "duplicate_line_characters",
    *(f"top_{n}_gram" for n in range(SHORTEST, LONGEST_TOP + 1)),
    *(f"duplicate_{n}_grams" for n in range(LONGEST_TOP + 1, LONGEST + 1)),
)
_CHARACTERS, _PARAGRAPHS, _PARAGRAPH_CHARACTERS, _LINES, _LINE_CHARACTERS, _NGRAMS = range(6)
_LINE_GAP, _PARAGRAPH_GAP = np.int64(1), np.int64(2)  # in line feeds


def measure(texts: Texts) -> NDArray[np.float64]:
    """A row of COLUMNS for each text."""
    texts = with_unix_line_ends(texts)
    values = np.empty((len(texts), len(COLUMNS)))
    _measure_lines(texts.data, texts.offsets, character_classes(), room_for_lines(texts.sizes), values)
    values[:, _NGRAMS:] = ngram_characters(texts) / np.maximum(values[:, [_CHARACTERS]], 1)
    return values


@kernel
def _measure_lines(data: Any, offsets: Any, classes: Any, room: Any, values: Any) -> None:
    for index in range(len(values)):
        first, end = offsets[index], offsets[index + 1]
        characters = count_characters(data, first, end)
        values[index, _CHARACTERS] = characters
        seen = room[: 2 * (count_line_feeds(data, first, end) + 1)]

        start, stop = trim(data, first, end, classes)
        repeated, repeated_characters = _repeats(data, start, stop, _PARAGRAPH_GAP, seen)
        values[index, _PARAGRAPHS] = repeated
        values[index, _PARAGRAPH_CHARACTERS] = share(repeated_characters, characters)

        repeated, repeated_characters = _repeats(data, first, end, _LINE_GAP, seen)
        values[index, _LINES] = repeated
        values[index, _LINE_CHARACTERS] = share(repeated_characters, characters)


@helper
def _repeats(data: Any, start: int, end: int, gap: int, seen: Any) -> tuple[float, int]:
    """Cut at each run of `gap` or more line feeds. Returns the share of parts that repeat, and their characters."""
    clear(seen)
    parts = repeats = characters = 0
    while True:
        at = stop = _find_gap(data, start, end, gap)
        while byte_at(data, at, start, end) == LINE_FEED:
            at += 1
        parts += 1
        if add(seen, fingerprint(data, start, stop)):
            repeats += 1
            characters += count_characters(data, start, stop)
        if stop == end:
            return repeats / parts, characters
        start = at


@helper
def _find_gap(data: Any, at: int, end: int, gap: int) -> int:
    """`gap` is 1 or 2."""
    while at < end:
        feeds = block_between(data, at, end, LINE_FEED, LINE_FEED)
        gaps = feeds & block_between(data, at + gap - 1, end, LINE_FEED, LINE_FEED)
        if gaps != 0:
            return at + trailing_zeros(gaps)
        at += BLOCK
    return end
