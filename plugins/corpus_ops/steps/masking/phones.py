"""Finds phone numbers: international ones after a `+`, and national ones in their usual layouts.

A bare run of digits stays, since it is more often a time, an amount or an id.
"""

from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import bytes_of, rows_of
from corpus_ops.steps.masking.finders import (
    DIGITS,
    DOT,
    ZERO,
    after_layout,
    alphabet,
    ends_number,
    find_digit,
    note,
    skip,
    starts_number,
)

_NORTH_AMERICAN = ("(###) ###-####", "(###)###-####", "(###) ### ####", "###-###-####", "###.###.####", "### ###-####")
_AFTER_TRUNK_ZERO = (
    *("0## #### ####", "0### ### ####", "0#### ######", "0#### ### ###", "0# #### ####", "0### ### ###"),
    *("(0##) #### ####", "(0#) #### ####", "0#-####-####", "0##-####-####", "0## ########", "0### #######"),
    *("0#.##.##.##.##", "0#-##-##-##-##"),
)
_LAYOUTS = rows_of(
    *_NORTH_AMERICAN,
    *("1-###-###-####", "1.###.###.####", "1 (###) ###-####", "1 ###-###-####"),
    *_AFTER_TRUNK_ZERO,
)
_PLUS, _OPENING, _CLOSING, _ONE = bytes_of("+()1")
_GAPS = alphabet(" -.()")
_LEAST_DIGITS, _MOST_DIGITS, _NORTH_AMERICAN_DIGITS = 10, 15, 11  # with the country code
_LONGEST_GAP = 2


@kernel
def find(data: Any, spans: Any) -> int:
    count = taken = 0
    digit = find_digit(data, np.int64(0))
    while digit < len(data):
        at = skip(data, digit, DIGITS)
        start, stop = digit, 0
        if data[digit - 1] == _PLUS and starts_number(data, digit - 1, taken):
            start, stop = digit - 1, _international_stop(data, digit)
        if stop == 0 and _GAPS[data[at]] and starts_number(data, digit, taken):
            start = digit - (data[digit - 1] == _OPENING and data[at] == _CLOSING)
            stop = after_layout(data, start, _LAYOUTS)
        if stop != 0:
            count = note(spans, count, start, stop)
            at = taken = stop
        digit = find_digit(data, at)
    return count


@helper
def _international_stop(data: Any, at: int) -> int:
    """The end of the most groups of digits that make a number, or 0."""
    if data[at] == ZERO:
        return 0
    most_digits = _NORTH_AMERICAN_DIGITS if data[at] == _ONE else _MOST_DIGITS
    stop = digits = dots = 0
    while True:
        after_group = skip(data, at, DIGITS)
        digits += after_group - at
        if after_group == at or digits > most_digits:
            return stop
        is_fraction = dots == 1  # +3.1415926535
        if digits >= _LEAST_DIGITS and not is_fraction and ends_number(data, after_group):
            stop = after_group
        dots += data[after_group] == DOT
        at = skip(data, after_group, _GAPS)
        if at - after_group > _LONGEST_GAP or (data[after_group] == DOT and at - after_group > 1):
            return stop
