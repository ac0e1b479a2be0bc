"""Tells the texts that are made of signs (punctuation and symbols) from prose and code.

A text is made of signs if one of these holds:

- signs are half of what is not blank in it;
- they are two fifths, without those that follow a letter, as in code, and with only the first few of a rule ("-----");
- figures take up a third of it. A figure is a long stretch without a word, with more signs than letters, and with
  more strokes than a rule or an indentation has. A stroke is a run of one sign that follows no letter.

Bit masks over 64 bytes find the letters that are certain from their first byte. Characters are only looked up where
those leave a doubt, so ordinary text costs almost nothing.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import bytes_between, bytes_equal, count_ones, leading_zeros, load, trailing_zeros
from corpus_ops.similarity.plain_forms import FOLDED, LETTER, SIGN, next_character, sign_classes
from corpus_ops.texts import Texts

LEAST_SIGN_SHARE = 2 / 5
LEAST_FIGURE_SHARE = 1 / 3
RULE_SIGNS = 4
FIGURE_BYTES = 32
FIGURE_STROKES = 8
SPARSE_FIGURE_CHARACTERS = 256  # from here on, where a single stroke stands is worth telling

_WIDTH = 64
_WORD = 3  # ASCII letters or digits in a row. Most other letters are a word on their own
_ALL = np.uint64(0xFFFFFFFFFFFFFFFF)
_ONE = np.uint64(1)


class _Tally(NamedTuple):
    characters: int
    letters: int
    signs: int
    free_signs: int
    strokes: int


def made_of_signs(texts: Texts) -> NDArray[np.bool_]:
    found = np.empty(len(texts), np.bool_)
    _classify(texts.data, texts.offsets, classes=sign_classes(), tail=np.zeros(_WIDTH, np.uint8), found=found)
    return found


@helper
def _tally(data: Any, at: int, end: int, classes: Any) -> _Tally:
    characters = letters = signs = free_signs = strokes = repeats = 0
    previous = np.int64(0)
    after_letter = False
    while at < end:
        code, at = next_character(data, at, end)
        kind = load(classes, code) if code < FOLDED else LETTER
        repeats = repeats + 1 if code == previous else 0
        characters += 1
        letters += kind == LETTER
        signs += kind == SIGN
        free_signs += (kind == SIGN) & (repeats < RULE_SIGNS) & (not after_letter)
        strokes += (kind == SIGN) & (repeats == 0) & (not after_letter)
        previous = code
        after_letter = kind == LETTER
    return _Tally(characters, letters, signs, free_signs, strokes)


@helper
def _figure_size(data: Any, start: int, end: int, classes: Any) -> int:
    """The characters from the end of one word to the next word, if they are a figure."""
    if end - start < FIGURE_BYTES:
        return 0
    tally = _tally(data, start, end, classes)
    needed = FIGURE_STROKES if tally.characters < SPARSE_FIGURE_CHARACTERS else 1
    return tally.characters if tally.strokes >= needed and tally.signs + _WORD > tally.letters else 0


@helper
def _masks(data: Any, at: int, valid: Any) -> tuple[Any, Any, Any, Any]:
    """A bit for each character, blank, certain letter and word that starts in the `valid` bytes from `at` on."""
    characters = valid
    blanks = bytes_between(data, at, 64, 0x00, 0x20) & valid
    letters = bytes_between(data, at, 64, 0x61, 0x7A) | bytes_between(data, at, 64, 0x41, 0x5A)
    letters = (letters | bytes_between(data, at, 64, 0x30, 0x39)) & valid
    words = letters & letters >> _ONE & letters >> np.uint64(2)
    if bytes_between(data, at, 64, 0x80, 0xFF) & valid:
        characters &= ~bytes_between(data, at, 64, 0x80, 0xBF)
        # U+0100 to U+1FFF and U+3040 to U+EFFF have no signs to draw with.
        others = bytes_between(data, at, 64, 0xC4, 0xE1) | bytes_between(data, at, 64, 0xE4, 0xEE)
        others |= bytes_equal(data, at, 64, 0xE3) & bytes_between(data, at, 64, 0x81, 0xBF) >> _ONE
        letters |= others & valid
        words |= others & valid
    return characters, blanks, letters, words


@helper
def _is_made_of_signs(data: Any, start: int, end: int, classes: Any, tail: Any) -> bool:
    character_count = blank_count = letter_count = in_figures = 0
    last_word = start
    for at in range(start, end, _WIDTH):
        size = min(end - at, _WIDTH)
        valid = _ALL >> np.uint64(_WIDTH - size)
        if at + _WIDTH <= len(data):
            characters, blanks, letters, words = _masks(data, at, valid)
        else:
            for index in range(size):
                tail[index] = data[at + index]
            characters, blanks, letters, words = _masks(tail, 0, valid)
        character_count += count_ones(characters)
        blank_count += count_ones(blanks)
        letter_count += count_ones(letters)
        for half in (0, FIGURE_BYTES):  # no figure fits between two words of one half
            bits = words >> np.uint64(half) & _ALL >> np.uint64(FIGURE_BYTES)
            if bits:
                in_figures += _figure_size(data, last_word, at + half + trailing_zeros(bits), classes)
                last_word = at + half + 63 - leading_zeros(bits)
    in_figures += _figure_size(data, last_word, end, classes)
    if in_figures and in_figures >= LEAST_FIGURE_SHARE * character_count:
        return True
    if letter_count > (1 - LEAST_SIGN_SHARE) * (character_count - blank_count):
        return False
    tally = _tally(data, start, end, classes)
    if tally.signs >= tally.letters:
        return tally.signs > 0
    return tally.free_signs >= LEAST_SIGN_SHARE * (tally.free_signs + tally.letters)


@kernel
def _classify(data: Any, offsets: Any, classes: Any, tail: Any, found: Any) -> None:
    for index in range(len(found)):
        found[index] = _is_made_of_signs(data, offsets[index], offsets[index + 1], classes, tail)
