"""Finds the word starts among 61 bytes at once, with a bit for each byte and hardly a branch.

A window begins at the start of a word, so nothing before it matters. The starts found are always the first few
that `split_rules` would find: what depends on text past the window, or on a rare character, is left out.
"""

from typing import Any

import numpy as np
from numba import int64

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import bytes_between, bytes_equal, leading_zeros, load, load64, trailing_zeros
from corpus_ops.tokenization.arrays import Bytes
from corpus_ops.tokenization.characters import CODE_POINTS, LETTER, LOWER, NUMBER, SPACE, UPPER
from corpus_ops.tokenization.splitting.rules import (
    APOSTROPHE,
    BLANK,
    GPT2,
    LONE_DIGITS,
    O200K,
    SLASH,
    WHITESPACE,
    contraction,
)

WINDOW = 61  # a contraction that starts in it still ends within 64 bits
READ_AHEAD = 72
Mask = Any  # uint64; bit i stands for byte i, so `mask << 1` marks the bytes that follow
NONE = np.uint64(0)
ONE = np.uint64(1)


@helper
def _below(position: int) -> Mask:
    return (ONE << position) - ONE


@helper
def _firsts(runs: Mask) -> Mask:
    return runs & ~(runs << 1)


@helper
def _spread(seeds: Mask, runs: Mask) -> Mask:
    """Each seed, and the bytes of `runs` that follow it without a gap. The carry of a sum runs along them."""
    entered = seeds << 1 & runs
    return seeds | entered | ((entered + runs) ^ runs) & runs


@helper
def _unless_before(firsts: Mask, runs: Mask, followers: Mask) -> Mask:
    """Those first bytes of runs whose run is not followed by one of `followers`."""
    ends = (firsts + runs) & followers
    while ends:
        firsts ^= ONE << 63 - leading_zeros(firsts & (ends - ONE) & ~ends)
        ends &= ends - ONE
    return firsts


@helper
def _wide_letters(data: Bytes, at: int, leads: Mask, size: int, kinds: Bytes) -> tuple[Mask, Mask, Mask, int]:
    """Which characters beyond ASCII are UPPER, LOWER and LETTER. A number or a space cuts the window short."""
    upper = lower = letter = NONE
    while leads:
        position = trailing_zeros(leads)
        utf8 = int64(load64(data, at + position))
        code = (utf8 & 0x1F) << 6 | utf8 >> 8 & 0x3F
        if utf8 & 0x20:
            code = (code & 0x3FF) << 6 | utf8 >> 16 & 0x3F
            if utf8 & 0x10:
                code = min((code & 0x7FFF) << 6 | utf8 >> 24 & 0x3F, CODE_POINTS - 1)
        kind = load(kinds, code)
        if kind & (NUMBER | SPACE):
            return upper, lower, letter, position
        upper |= np.uint64(kind & UPPER != 0) << position
        lower |= np.uint64(kind & LOWER != 0) << position
        letter |= np.uint64(kind & LETTER != 0) << position
        leads &= leads - ONE
    return upper, lower, letter, size


@helper
def _every_third(digit: Mask) -> Mask:
    starts = _firsts(digit)
    unbroken = digit & digit << 1 & digit << 2 & digit << 3
    step = 3
    for _ in range(5):
        starts |= starts << step & unbroken
        unbroken &= unbroken << step
        step *= 2
    return starts


@helper
def _case_changes(upper: Mask, lower: Mask, unknown: Mask) -> Mask:
    """A capital starts a word after a small letter. So do capitals that end a run, after a letter without case."""
    capital = upper & ~lower
    after_small = _spread(lower & ~upper, lower) << 1
    return capital & after_small | _unless_before(capital & (upper & lower) << 1, capital, lower | unknown)


@helper
def word_starts(data: Bytes, at: int, stop: int, kinds: Bytes, split: int) -> Mask:
    """Where the words after the one at `at` start; `stop` counts as a start. It reads READ_AHEAD bytes."""
    size = min(stop - at, WINDOW)
    upper, lower = bytes_between(data, at, 64, 0x41, 0x5A), bytes_between(data, at, 64, 0x61, 0x7A)
    letter = upper | lower
    inner = NONE
    leads = bytes_between(data, at, 64, 0xC0, 0xFF) & _below(size)
    if leads:
        inner = bytes_between(data, at, 64, 0x80, 0xBF)
        wide_upper, wide_lower, wide_letter, size = _wide_letters(data, at, leads, size, kinds)
        upper |= _spread(wide_upper, inner)
        lower |= _spread(wide_lower, inner)
        letter |= _spread(wide_letter, inner)
        if split == O200K:  # a mark counts as a letter after a letter; elsewhere it is a rare character
            cased = upper | lower
            size = min(size, trailing_zeros(_firsts(cased) & ~letter))
            letter = cased

    known = _below(size)
    end = ONE << size if size == stop - at else NONE
    unknown = ONE << size ^ end
    letter &= known
    digit = bytes_between(data, at, 64, 0x30, 0x39) & known
    blank = bytes_equal(data, at, 64, BLANK) & known
    space = bytes_between(data, at, 64, 9, 13) & known | blank
    solid = known & ~space
    sign = solid & ~(letter | digit)

    if split == WHITESPACE:
        space |= bytes_between(data, at, 64, 0x1C, 0x1F)
        return ((space ^ space << 1) & known | end) & ~ONE
    if split <= GPT2:
        lone = digit if split == LONE_DIGITS else NONE
        starts = (_firsts(letter) | _firsts(digit) | _firsts(sign)) & ~(blank << 1)
        starts |= lone | _firsts(space) | space & (solid & ~lone) >> 1
    else:
        newline = (bytes_equal(data, at, 64, 10) | bytes_equal(data, at, 64, 13)) & known
        slash = bytes_equal(data, at, 64, SLASH) & (known if split == O200K else NONE)
        tail = _spread(sign << 1 & newline, newline | slash)
        gap = space & ~newline
        starts = _firsts(sign & ~tail) & ~(blank << 1)
        starts |= _firsts(letter) & ~((gap | _spread(starts, inner)) << 1)
        starts |= _every_third(digit) | _firsts(space & ~tail) | gap & solid >> 1
        starts |= _unless_before(gap & newline << 1, gap, newline | unknown)
        if split == O200K:
            starts |= _case_changes(upper & known, lower & known, unknown)

    # A contraction ends the window, since the rules begin afresh after it.
    quotes = bytes_equal(data, at, 64, APOSTROPHE) & known & (letter << 1 if split == O200K else starts)
    while quotes:
        position = trailing_zeros(quotes)
        after = contraction(data, at + position, stop, split) - at
        if after > position:
            return (starts & _below(position if split == O200K else position + 1) | ONE << after) & ~ONE
        quotes &= quotes - ONE
    return (starts | end) & ~ONE
