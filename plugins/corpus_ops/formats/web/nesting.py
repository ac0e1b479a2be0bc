"""Tells, before a page is parsed, whether parsing it would take more than linear time.

The parsers are quadratic in a page's depth, in the attributes of one tag and in the options of a list. The kernel
keeps the stack of open elements by the main rules of the HTML standard, so that neither end tags that may be left out
nor end tags that close nothing mislead it.
"""

from typing import Any

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.formats.web import elements
from corpus_ops.formats.web.elements import BLOCK, FORMATTING, SCOPE, TABLE, TABLE_PART, look_up, packed
from corpus_ops.formats.web.tags import SLASH, after_raw_text, next_tag, read_attributes, read_name
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load
from corpus_ops.texts import Texts

FINE, TOO_DEEP, TOO_WIDE = range(3)
MOST_DEPTH = 1024
MOST_ATTRIBUTES = 1024
MOST_OPTIONS = 20_000
_MOST_REOPENINGS = 1_000_000
_MOST_ALIKE = 3  # formatting elements that open again
_PARAGRAPH = np.int64(packed("p"))

# `looks` tells formatting elements apart by their attributes.
_ELEMENT = np.dtype([("name", "i8"), ("kind", "i8"), ("looks", "i8"), ("reopens", "i8")])
_COUNTS = np.dtype([("depth", "i8"), ("reopening", "i8"), ("reopenings", "i8")])


def shapes_of(pages: Texts) -> NDArray[np.uint8]:
    """FINE, TOO_DEEP or TOO_WIDE for each page."""
    shapes = np.empty(len(pages), np.uint8)
    _measure(pages.data, pages.offsets, np.empty(MOST_DEPTH, _ELEMENT), np.empty(1, _COUNTS), shapes)
    return shapes


@kernel
def _measure(data: Any, offsets: Any, stack: Any, counts: Any, shapes: Any) -> None:
    for page in range(len(shapes)):
        shapes[page] = _shape(data, offsets[page], offsets[page + 1], stack, counts[0])


@helper
def _shape(page: Any, at: int, end: int, stack: Any, counts: Any) -> int:
    counts.depth = counts.reopening = counts.reopenings = 0
    options = 0
    while True:
        start, is_end_tag = next_tag(page, at, end)
        written, at = read_name(page, start, end)
        attributes, at = read_attributes(page, at, end)
        name, kind = look_up(written)
        options += kind & elements.OPTION != 0 and not is_end_tag
        if attributes > MOST_ATTRIBUTES or options > MOST_OPTIONS:
            return TOO_WIDE
        if counts.reopenings > _MOST_REOPENINGS:
            return TOO_DEEP
        if at == end:
            return FINE
        if kind & elements.VOID or (kind & TABLE_PART and not _is_inside(stack, counts, int64(TABLE))):
            continue
        if is_end_tag or kind & elements.ENDS_ITS_LIKE:
            _close(stack, counts, name, _fence(kind, is_end_tag))
        if is_end_tag or (load(page, at - 1) == SLASH and _may_end_itself(stack, counts, kind)):
            continue
        if kind & elements.RAW_TEXT:
            at = after_raw_text(page, at, end, name)
            continue
        if kind & BLOCK and not kind & SCOPE:
            _close(stack, counts, _PARAGRAPH, int64(BLOCK))
        if counts.depth == MOST_DEPTH:
            return TOO_DEEP
        element = stack[counts.depth]
        element.name = name
        element.kind = kind
        element.looks = _hash(page, start, at) if kind == FORMATTING else name
        element.reopens = False
        counts.depth += 1


@helper
def _fence(kind: int, is_end_tag: bool) -> int:
    """The kinds of element past which a tag ends nothing."""
    if kind & (TABLE | TABLE_PART):
        return TABLE
    if kind & elements.ITEM and not is_end_tag:
        return elements.HOLDS_ITEMS
    return SCOPE if kind & (BLOCK | FORMATTING) else BLOCK


@helper
def _close(stack: Any, counts: Any, name: int, fence: int) -> None:
    level = counts.depth - 1
    inner_kinds = 0
    while level >= 0 and stack[level].name != name:
        if stack[level].kind & fence:
            return
        inner_kinds |= stack[level].kind
        level -= 1
    if level < 0:
        return
    kind = stack[level].kind
    blocks_stay = kind & FORMATTING and inner_kinds & BLOCK
    old_depth = counts.depth
    counts.depth = level
    counts.reopening -= stack[level].reopens
    for inner in range(level + 1, old_depth):
        element = stack[inner]
        counts.reopening -= element.reopens
        reopens = element.kind & FORMATTING and not kind & SCOPE and _alike(stack, counts, element) < _MOST_ALIKE
        if reopens or (blocks_stay and element.kind & BLOCK):
            element.reopens = reopens
            counts.reopening += element.reopens
            stack[counts.depth] = element
            counts.depth += 1
    if kind & BLOCK and not kind & SCOPE:
        counts.reopenings += counts.reopening


@helper
def _alike(stack: Any, counts: Any, element: Any) -> int:
    count = 0
    for level in range(counts.depth):
        count += stack[level].looks == element.looks
    return count


@helper
def _may_end_itself(stack: Any, counts: Any, kind: int) -> bool:
    if kind & (BLOCK | FORMATTING):
        return False
    return kind == elements.FOREIGN or _is_inside(stack, counts, int64(elements.FOREIGN))


@helper
def _is_inside(stack: Any, counts: Any, kind: int) -> bool:
    level = counts.depth - 1
    while level >= 0 and not stack[level].kind & kind:
        level -= 1
    return level >= 0


@helper
def _hash(page: Any, at: int, end: int) -> int:
    value = 0
    for place in range(at, end):
        value = value * 31 + load(page, place)
    return value
