"""Finds public IPv6 addresses. They lie in 2000::/3, so they start with four hexadecimal digits, as `a::b` does not."""

import string
from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import rows_of
from corpus_ops.steps.masking.finders import (
    DIGITS,
    DOT,
    IDENTIFIER,
    alphabet,
    find_byte,
    is_among,
    note,
    skip,
    skip_back,
)

_COLON = np.uint8(ord(":"))
_HEX, _PUBLIC_STARTS, _DOTTED = alphabet(string.hexdigits), alphabet("23"), DIGITS | alphabet(".")
_FOR_EXAMPLES = rows_of("2001:db8", "2001:0db8")
_GROUPS, _GROUP_DIGITS = 8, 4


@kernel
def find(data: Any, spans: Any) -> int:
    count = 0
    colon = find_byte(data, np.int64(0), _COLON)
    while colon < len(data):
        at = colon + 1
        start = colon - _GROUP_DIGITS
        # A second group must follow at once: x[2000::2] is a slice.
        if _HEX[data[at]] and skip_back(data, colon, _HEX) == start and not IDENTIFIER[data[start - 1]]:
            stop, valid = _read_groups(data, start)
            at = stop + 1
            after_second = skip(data, colon + 1, _HEX)
            if valid and _PUBLIC_STARTS[data[start]] and not is_among(data, start, after_second, _FOR_EXAMPLES):
                count = note(spans, count, start, stop)
        colon = find_byte(data, at, _COLON)
    return count


@helper
def _read_groups(data: Any, at: int) -> tuple[int, bool]:
    """Where a run of groups and colons ends, and whether it is an address. A port after eight groups is left out."""
    groups = gaps = 0
    while True:
        stop = _group_stop(data, at)
        groups += 1
        if data[stop] == DOT and DIGITS[data[stop + 1]] and (gaps or groups == _GROUPS - 1):
            stop = skip(data, stop, _DOTTED)  # the last two groups, written as in IPv4
            stop -= data[stop - 1] == DOT
            groups += 1
            break
        if data[stop] != _COLON or (groups == _GROUPS and _is_port(data, stop + 1)):
            break
        gap = data[stop + 1] == _COLON
        gaps += gap
        at = stop + 1 + gap
        if _group_stop(data, at) == at:
            stop = at if gap else stop
            break
    return stop, (gaps == 0 and groups == _GROUPS) or (gaps == 1 and groups < _GROUPS)


@helper
def _group_stop(data: Any, at: int) -> int:
    """`at` if no group starts there."""
    stop = skip(data, at, _HEX)
    return stop if stop - at <= _GROUP_DIGITS and not IDENTIFIER[data[stop]] else at


@helper
def _is_port(data: Any, at: int) -> bool:
    stop = skip(data, at, DIGITS)
    return not (_HEX[data[stop]] or (data[stop] == _COLON and _HEX[data[stop + 1]]))
