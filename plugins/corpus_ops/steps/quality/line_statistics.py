"""What FineWeb's own rules measure, over the lines that are not blank."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import kernel
from corpus_ops.steps.quality.character_classes import (
    SENTENCE_END,
    character_classes,
    class_before,
    count_characters,
    skip_spaces,
)
from corpus_ops.steps.quality.chunks import empty_chunk
from corpus_ops.steps.quality.counts import share
from corpus_ops.steps.quality.fingerprints import add, clear, fingerprint, room_for_lines
from corpus_ops.steps.quality.lines import count_line_feeds, find_line_feed, with_unix_line_ends
from corpus_ops.steps.quality.words import count_words
from corpus_ops.texts import Texts

COLUMNS = ("punctuated_lines", "short_lines", "duplicate_line_characters", "line_feeds_per_word")
_PUNCTUATED, _SHORT, _DUPLICATE, _LINE_FEEDS = range(4)


def measure(texts: Texts, short_line_length: int) -> NDArray[np.float64]:
    """A row of COLUMNS for each text. A short line has at most `short_line_length` characters."""
    texts = with_unix_line_ends(texts)
    values = np.empty((len(texts), len(COLUMNS)))
    room = room_for_lines(texts.sizes)
    _measure(texts.data, texts.offsets, character_classes(), short_line_length, room, empty_chunk(), values)
    return values


@kernel
def _measure(data: Any, offsets: Any, classes: Any, short_line_length: int, room: Any, chunk: Any, values: Any) -> None:
    for index in range(len(values)):
        first, end = offsets[index], offsets[index + 1]
        line_feeds = count_line_feeds(data, first, end)
        seen = room[: 2 * (line_feeds + 1)]
        clear(seen)
        lines = punctuated = short = characters = repeated_characters = 0
        start = first
        while start < end:
            stop = find_line_feed(data, start, end)
            length = count_characters(data, start, stop)
            characters += length
            if skip_spaces(data, start, stop, classes) < stop:
                lines += 1
                punctuated += class_before(data, start, stop, classes)[0] & SENTENCE_END != 0
                short += length <= short_line_length
                repeated_characters += length * add(seen, fingerprint(data, start, stop))
            start = stop + 1
        values[index, _PUNCTUATED] = share(punctuated, lines)
        values[index, _SHORT] = share(short, lines)
        values[index, _DUPLICATE] = share(repeated_characters, characters)
        values[index, _LINE_FEEDS] = share(line_feeds, count_words(data, first, end, classes, chunk))
