"""C4's rules: they remove lines from a text, and measure what may then remove the whole of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, memcpy, store, trailing_zeros
from corpus_ops.jit.searching import BLOCK, after_word, block_between, byte_at, bytes_of, find_between
from corpus_ops.steps.quality.character_classes import (
    CLOSING,
    DIGIT,
    SENTENCE_END,
    SPACE,
    character_classes,
    class_at,
    count_characters,
    skip_spaces,
    skip_to_space,
    trim,
)
from corpus_ops.steps.quality.limits import LineOptions
from corpus_ops.steps.quality.lines import LINE_FEED, ends_in_three_dots, find_line_break
from corpus_ops.steps.quality.topics import JAVASCRIPT, LOREM_IPSUM, POLICY, topics_in
from corpus_ops.texts import Texts

COLUMNS = ("lorem_ipsum_lines", "curly_bracket_lines", "sentences")
_LOREM_IPSUM_LINES, _CURLY_BRACKET_LINES, _SENTENCES = range(3)
_OPENING_BRACKET, _CLOSING_BRACKET, _CURLY_BRACKET = bytes_of("[]{")
_EDIT, _CITATION_NEEDED = bytes_of("[edit]"), bytes_of("[citation needed]")
_DOT, _QUESTION_MARK, _EXCLAMATION_MARK = bytes_of(".?!")
_FIRST_FINAL_LEAD, _LAST_BYTE = np.uint8(0xD6), np.uint8(0xFF)  # the next final mark after those is U+0589
_LINE_ENDINGS = tuple(b".?!\"'")


def rewrite(texts: Texts, options: LineOptions) -> tuple[Texts, NDArray[np.float64]]:
    """The lines that stay, trimmed and joined by one line feed, and a row of COLUMNS for each text."""
    out = np.empty(texts.nbytes + 1, np.uint8)  # the last line gets a line feed too, for a moment
    out_offsets = np.zeros_like(texts.offsets)
    values = np.zeros((len(texts), len(COLUMNS)))
    _rewrite(texts.data, texts.offsets, character_classes(), options, out, out_offsets, values)
    return Texts(out[: out_offsets[-1]], out_offsets), values


@kernel
def _rewrite(data: Any, offsets: Any, classes: Any, options: Any, out: Any, out_offsets: Any, values: Any) -> None:
    for index in range(len(values)):
        at, end = offsets[index], offsets[index + 1]
        size = first = out_offsets[index]
        while at < end:
            stop, following = find_line_break(data, at, end, classes)
            start, stop = trim(data, at, stop, classes)
            at = following
            if not _has_fit_words(data, start, stop, classes, options):
                continue
            line_end = _copy_line(data, start, stop, classes, options.remove_citations, out, size)
            if _judge_line(out, size, line_end, classes, options, values[index]):
                store(out, line_end, LINE_FEED)
                size = line_end + 1
        start, stop = trim(out, first, size, classes)
        if start > first:
            for step in range(stop - start):
                store(out, first + step, load(out, start + step))
        out_offsets[index + 1] = first + stop - start


@helper
def _has_fit_words(data: Any, at: int, stop: int, classes: Any, options: Any) -> bool:
    """Whether a trimmed line has enough words between its whitespace, and none that is too long."""
    longest, words = options.max_word_length, 0
    while at < stop and (words < options.min_words_per_line or stop - at > longest):
        after = skip_to_space(data, at, stop, classes)
        if after - at > longest and count_characters(data, at, after) > longest:
            return False
        words += 1
        at = skip_spaces(data, after, stop, classes)
    return words >= options.min_words_per_line


@helper
def _copy_line(data: Any, at: int, stop: int, classes: Any, remove_citations: bool, out: Any, size: int) -> int:
    """Add the line to `out[:size]`, and return the new size."""
    while at < stop:
        bracket = find_between(data, at, stop, _OPENING_BRACKET, _OPENING_BRACKET) if remove_citations else stop
        after_citation = _after_citation(data, bracket, stop, classes) if bracket < stop else stop
        copied = bracket if after_citation else bracket + 1
        memcpy(out, size, data, at, copied - at)
        size += copied - at
        at = max(copied, after_citation)
    return size


@helper
def _after_citation(data: Any, bracket: int, stop: int, classes: Any) -> int:
    """Where `[12]`, `[]`, `[edit]` or `[citation needed]` ends, or 0 if this bracket opens none."""
    at = bracket + 1
    while True:
        found, after = class_at(data, at, stop, classes)
        if not found & DIGIT:
            break
        at = after
    if byte_at(data, at, bracket, stop) == _CLOSING_BRACKET:
        return at + 1
    return after_word(data, bracket, stop, _EDIT, False) or after_word(data, bracket, stop, _CITATION_NEEDED, False)


@helper
def _judge_line(data: Any, start: int, stop: int, classes: Any, options: Any, values: Any) -> bool:
    """Whether the line stays. It counts in `values` only for the rules that come before the one that removes it."""
    if options.remove_unpunctuated_lines and (
        byte_at(data, stop - 1, start, stop) not in _LINE_ENDINGS or ends_in_three_dots(data, start, stop)
    ):
        return False
    topics = topics_in(data, start, stop)
    values[_LOREM_IPSUM_LINES] += topics & LOREM_IPSUM != 0
    if options.remove_javascript_lines and topics & JAVASCRIPT:
        return False
    values[_CURLY_BRACKET_LINES] += find_between(data, start, stop, _CURLY_BRACKET, _CURLY_BRACKET) < stop
    if options.remove_policy_lines and topics & POLICY:
        return False
    values[_SENTENCES] += _count_sentences(data, start, stop, classes)
    return True


@helper
def _count_sentences(data: Any, at: int, stop: int, classes: Any) -> int:
    """A line has one, and one more wherever text follows a final mark, any closing marks and whitespace."""
    sentences = 1
    while at < stop:
        found, at = class_at(data, _find_possible_end(data, at, stop), stop, classes)
        if found & SENTENCE_END:
            while found & (SENTENCE_END | CLOSING):
                found, at = class_at(data, at, stop, classes)
            sentences += found & SPACE != 0 and skip_spaces(data, at, stop, classes) < stop
    return sentences


@helper
def _find_possible_end(data: Any, at: int, stop: int) -> int:
    while at < stop:
        suspects = block_between(data, at, stop, _FIRST_FINAL_LEAD, _LAST_BYTE)
        for mark in (_DOT, _QUESTION_MARK, _EXCLAMATION_MARK):
            suspects |= block_between(data, at, stop, mark, mark)
        if suspects != 0:
            return at + trailing_zeros(suspects)
        at += BLOCK
    return stop
