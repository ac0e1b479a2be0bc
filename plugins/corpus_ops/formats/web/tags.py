"""Finds the tags of a page as an HTML parser does. Only kernels can call these."""

from typing import Any

import numpy as np
from numba import int64

from corpus_ops.formats.web.elements import NAME_BYTES
from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load
from corpus_ops.jit.searching import byte_at, find_between

OPEN, CLOSE, SLASH, _BANG, _DASH, _EQUALS, _QUOTE, _APOSTROPHE, _SPACE = np.array(list(b"<>/!-=\"' "), np.int64)
_LOWER_A, _LOWER_Z = b"az"
_TO_LOWER = 0x20


@helper
def next_tag(page: Any, at: int, end: int) -> tuple[int, bool]:
    """Where the next tag's name starts, or `end`, and whether it is an end tag."""
    while True:
        at = find_between(page, at, end, OPEN, OPEN) + 1
        if at >= end:
            return end, False
        is_end_tag = load(page, at) == SLASH
        if _LOWER_A <= byte_at(page, at + is_end_tag, at, end) | _TO_LOWER <= _LOWER_Z:
            return at + is_end_tag, is_end_tag
        if load(page, at) == _BANG and byte_at(page, at + 1, at, end) == byte_at(page, at + 2, at, end) == _DASH:
            at = find_between(page, at, end, CLOSE, CLOSE)
            while at < end and not _ends_comment(page, at):
                at = find_between(page, at + 1, end, CLOSE, CLOSE)


@helper
def read_name(page: Any, at: int, end: int) -> tuple[int, int]:
    """The name, packed and in lower case, and where it ends."""
    name = int64(0)
    start = at
    while at < end and not _ends_name(load(page, at)):
        if at - start < NAME_BYTES:
            name = name << 8 | (load(page, at) | _TO_LOWER) & 0x7F
        at += 1
    return name, at


@helper
def read_attributes(page: Any, at: int, end: int) -> tuple[int, int]:
    """Their count, and where the tag's `>` is."""
    count = 0
    while at < end and load(page, at) != CLOSE:
        byte = load(page, at)
        at += 1
        if byte == _EQUALS:
            at = _after_value(page, at, end)
        elif not _ends_name(byte):
            count += 1
            while at < end and not _ends_name(load(page, at)) and load(page, at) != _EQUALS:
                at += 1
    return count, at


@helper
def after_raw_text(page: Any, at: int, end: int, name: int) -> int:
    """Where the end tag of the element `name` is."""
    while True:
        at = find_between(page, at, end, OPEN, OPEN)
        if at == end:
            return end
        if byte_at(page, at + 1, at, end) == SLASH:
            found, _ = read_name(page, at + 2, min(end, at + 2 + NAME_BYTES))
            if found == name:
                return at
        at += 1


@helper
def _after_value(page: Any, at: int, end: int) -> int:
    while at < end and load(page, at) <= _SPACE:
        at += 1
    quote = byte_at(page, at, at, end)
    if quote == _QUOTE or quote == _APOSTROPHE:  # noqa: SIM109
        return min(end, find_between(page, at + 1, end, quote, quote) + 1)
    while at < end and load(page, at) > _SPACE and load(page, at) != CLOSE:
        at += 1
    return at


@helper
def _ends_name(byte: int) -> bool:
    return (byte <= _SPACE) | (byte == SLASH) | (byte == CLOSE)


@helper
def _ends_comment(page: Any, at: int) -> bool:
    at -= load(page, at - 1) == _BANG
    return load(page, at - 1) == _DASH and load(page, at - 2) == _DASH
