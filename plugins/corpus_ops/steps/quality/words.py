"""Words as the quality rules count them. The published limits were set on spaCy's English words, so these come close.

Whitespace parts words. Each mark at the start or the end of one is a word of its own, and so is a run of dots. Up to
three marks in a row stay inside a word, but for an ellipsis, and for a separator or an apostrophe before a letter.
A URL stays whole.

    "Don't re-use (3.5 km/h)..."    ->    "  Don  't  re  -  use  (  3.5  km  /  h  )  ...  "

A text is split a chunk at a time: first each character gets its class, then the rules run on 48 characters at once.
"""

from typing import Any

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import count_ones, having_bits, load, low_bits, store, trailing_zeros
from corpus_ops.steps.quality.character_classes import (
    ALPHANUMERIC,
    APOSTROPHE,
    DIGIT,
    DOT,
    ELLIPSIS,
    HYPHEN,
    LETTER,
    MARK,
    MEANINGFUL,
    SEPARATOR,
    SPACE,
)
from corpus_ops.steps.quality.chunks import MARGIN, WIDTH, read_chunk

_STEP = WIDTH - 2 * MARGIN  # no rule looks further than MARGIN characters to either side
_MOST_INNER_MARKS = 3
_STRIDE = 16


@helper
def split_chunk(data: Any, at: int, end: int, classes: Any, chunk: Any) -> tuple[int, int]:
    """Fill `chunk` from `data[at:end]`. Returns where the next chunk starts, and the number of words in this one."""
    at, characters_end = read_chunk(data, at, end, classes, chunk)
    started = stopped = 0
    for window in range(0, characters_end - MARGIN + 1, _STEP):
        starts, stops = _boundaries(chunk.classes, window)
        started = _list_bits(starts, window, chunk.starts, started)
        stopped = _list_bits(stops, window, chunk.stops, stopped)
    return at, started


@helper
def count_words(data: Any, at: int, end: int, classes: Any, chunk: Any) -> int:
    words = 0
    while at < end:
        at, characters_end = read_chunk(data, at, end, classes, chunk)
        for window in range(0, characters_end - MARGIN, _STEP):
            words += count_ones(_boundaries(chunk.classes, window)[0])
    return words


@helper
def word_range(chunk: Any, word: int) -> tuple[int, int]:
    """In the bytes of the text."""
    return load(chunk.offsets, load(chunk.starts, word)), load(chunk.offsets, load(chunk.stops, word))


@helper
def word_length(chunk: Any, word: int) -> int:
    return load(chunk.stops, word) - load(chunk.starts, word)


@helper
def word_contents(chunk: Any, word: int) -> tuple[bool, bool]:
    """Whether it holds a letter, and whether it holds anything but punctuation."""
    at, stop = load(chunk.starts, word), load(chunk.stops, word)
    letters = meaningful = 0
    while True:
        inside = low_bits(stop - at)
        letters |= having_bits(chunk.classes, at, _STRIDE, LETTER) & inside
        meaningful |= having_bits(chunk.classes, at, _STRIDE, MEANINGFUL) & inside
        at += _STRIDE
        if at >= stop:
            return letters != 0, meaningful != 0


@helper
def _boundaries(classes: Any, at: int) -> tuple[int, int]:
    """Where words start and stop among the middle characters of a window.

    Bit i stands for character `at + i`. So `x << 1` reads "follows an x", and `x >> 1` "comes before an x".
    """
    space = having_bits(classes, at, WIDTH, SPACE)
    mark = having_bits(classes, at, WIDTH, MARK)
    letter = having_bits(classes, at, WIDTH, LETTER)
    digit = having_bits(classes, at, WIDTH, DIGIT)
    dot = having_bits(classes, at, WIDTH, DOT)
    hyphen = having_bits(classes, at, WIDTH, HYPHEN)
    after_alphanumeric = having_bits(classes, at, WIDTH, ALPHANUMERIC) << 1

    between_words = after_alphanumeric & letter >> 1
    dash = after_alphanumeric & hyphen & hyphen >> 1 & letter >> 2
    separator = having_bits(classes, at, WIDTH, SEPARATOR) & between_words
    separator |= dash | dash << 1 | hyphen & digit << 1 & digit >> 1
    apostrophe = having_bits(classes, at, WIDTH, APOSTROPHE) & between_words
    dots = dot & (dot << 1 | dot >> 1)
    ellipsis = dots | having_bits(classes, at, WIDTH, ELLIPSIS)

    solid = ~(space | mark | separator)
    body = solid | _enclosed(mark & ~(separator | apostrophe | ellipsis), solid)
    leading = apostrophe | dot & ~dots  # as in 's, .5 or .profile
    continues = body & body << 1 | solid & leading << 1 | dots & dots << 1 | dash << 1
    middle = (1 << _STEP) - 1 << MARGIN
    return ~space & ~continues & middle, ~space << 1 & ~continues & middle


@helper
def _enclosed(marks: int, solid: int) -> int:
    """The short runs of `marks` that have `solid` on both sides."""
    enclosed, last = 0, solid
    for length in range(1, _MOST_INNER_MARKS + 1):
        last = marks & last << 1
        for back in range(length):
            enclosed |= (last & solid >> 1) >> back
    return enclosed


@helper
def _list_bits(bits: int, base: int, positions: Any, count: int) -> int:
    while bits != 0:
        store(positions, count, base + trailing_zeros(bits))
        count += 1
        bits &= bits - 1
    return count
