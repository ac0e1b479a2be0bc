"""Finds payment card numbers: a usual layout, an issuer's prefix and length, and Luhn's check digit."""

from typing import Any

import numpy as np
from numba import int64

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import rows_of
from corpus_ops.steps.masking.finders import DIGITS, ZERO, after_layout, find_digit, note, skip, starts_number

_GROUPINGS = ((4, 4, 4, 4), (4, 6, 5), (4, 6, 4))
_LAYOUTS = rows_of(
    *("#" * digits for digits in (14, 15, 16, 19)),
    *(gap.join("#" * digits for digits in grouping) for grouping in _GROUPINGS for gap in " -"),
)
_LONG_LAYOUTS = rows_of("#### #### #### #### ###", "####-####-####-####-###")
_PREFIX_DIGITS = 4
# The lowest and highest first four digits, and the least and most digits.
_ISSUERS = np.array(
    [
        (4000, 4999, 16, 19),  # Visa
        (5100, 5599, 16, 16),  # Mastercard
        (2221, 2720, 16, 16),
        (3400, 3499, 15, 15),  # American Express
        (3700, 3799, 15, 15),
        (6011, 6011, 16, 19),  # Discover
        (6440, 6599, 16, 19),
        (3528, 3589, 16, 19),  # JCB
        (3000, 3059, 14, 16),  # Diners Club
        (3600, 3699, 14, 16),
        (3800, 3999, 14, 16),
        (6200, 6299, 16, 19),  # UnionPay
        (2200, 2204, 16, 19),  # Mir
    ]
)


@kernel
def find(data: Any, spans: Any) -> int:
    count = taken = 0
    start = find_digit(data, np.int64(0))
    while start < len(data):
        at = skip(data, start, DIGITS)
        if at - start >= _PREFIX_DIGITS and starts_number(data, start, taken):
            stop = _card_stop(data, start, _LONG_LAYOUTS) or _card_stop(data, start, _LAYOUTS)
            if stop != 0:
                count = note(spans, count, start, stop)
                at = taken = stop
        start = find_digit(data, at)
    return count


@helper
def _card_stop(data: Any, start: int, layouts: Any) -> int:
    stop = after_layout(data, start, layouts)
    if stop == 0:
        return 0
    digits = luhn_sum = prefix = 0
    for at in range(stop - 1, start - 1, -1):
        if DIGITS[data[at]]:
            term = int64(data[at] - ZERO) << digits % 2
            luhn_sum += term // 10 + term % 10
            digits += 1
    for at in range(start, start + _PREFIX_DIGITS):
        prefix = prefix * 10 + data[at] - ZERO
    for row in range(len(_ISSUERS)):
        lowest, highest, least_digits, most_digits = _ISSUERS[row]
        if lowest <= prefix <= highest and least_digits <= digits <= most_digits and luhn_sum % 10 == 0:
            return stop
    return 0
