"""Lines as the quality rules cut them. A carriage return before a line feed never counts."""

from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store, trailing_zeros
from corpus_ops.jit.searching import BLOCK, block_between, byte_at, bytes_of, count_between, find_between
from corpus_ops.steps.quality.character_classes import ELLIPSIS, LINE_BREAK, class_at, class_before
from corpus_ops.texts import Texts

LINE_FEED, _RETURN, _DOT = bytes_of("\n\r.")
# Any line break is a control character up to this one, or starts with one of these two bytes.
_LAST_CONTROL, _LEAD_OF_NEXT_LINE, _LEAD_OF_SEPARATORS = np.array([0x1E, 0xC2, 0xE2], np.uint8)


def with_unix_line_ends(texts: Texts) -> Texts:
    if not _has_returns(texts.data, texts.offsets):
        return texts
    unix = Texts(np.empty(texts.nbytes, np.uint8), np.zeros_like(texts.offsets))
    _drop_returns(texts.data, texts.offsets, unix.data, unix.offsets)
    return unix


@kernel
def _has_returns(data: Any, offsets: Any) -> bool:
    return find_between(data, offsets[0], offsets[-1], _RETURN, _RETURN) < offsets[-1]


@kernel
def _drop_returns(data: Any, offsets: Any, out: Any, out_offsets: Any) -> None:
    size = 0
    for index in range(len(offsets) - 1):
        end = offsets[index + 1]
        for at in range(offsets[index], end):
            store(out, size, load(data, at))
            size += not (load(data, at) == _RETURN and byte_at(data, at + 1, at, end) == LINE_FEED)
        out_offsets[index + 1] = size


@helper
def find_line_feed(data: Any, at: int, end: int) -> int:
    return find_between(data, at, end, LINE_FEED, LINE_FEED)


@helper
def count_line_feeds(data: Any, start: int, end: int) -> int:
    return count_between(data, start, end, LINE_FEED, LINE_FEED)


@helper
def find_line_break(data: Any, at: int, end: int, classes: Any) -> tuple[int, int]:
    """Where the line from `at` on stops, and where the next starts, as `str.splitlines` has it."""
    while at < end:
        suspects = block_between(data, at, end, LINE_FEED, _LAST_CONTROL)
        suspects |= block_between(data, at, end, _LEAD_OF_NEXT_LINE, _LEAD_OF_NEXT_LINE)
        suspects |= block_between(data, at, end, _LEAD_OF_SEPARATORS, _LEAD_OF_SEPARATORS)
        if not suspects:
            at += BLOCK
            continue
        stop = at + trailing_zeros(suspects)
        found, at = class_at(data, stop, end, classes)
        if found & LINE_BREAK:
            return stop, at + (load(data, stop) == _RETURN and byte_at(data, at, at, end) == LINE_FEED)
    return end, end


@helper
def ends_in_three_dots(data: Any, start: int, stop: int) -> bool:
    return stop - start >= 3 and load(data, stop - 3) == load(data, stop - 2) == load(data, stop - 1) == _DOT


@helper
def ends_in_ellipsis(data: Any, start: int, stop: int, classes: Any) -> bool:
    return ends_in_three_dots(data, start, stop) or class_before(data, start, stop, classes)[0] & ELLIPSIS != 0
