"""Finds e-mail addresses. It looks both ways from each `@`, and never past the next, so the time is linear."""

from typing import Any

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import after_word, bytes_of, rows_of
from corpus_ops.steps.masking.finders import (
    ALPHANUMERIC,
    DIGITS,
    DOT,
    HYPHEN,
    LETTERS,
    alphabet,
    find_byte,
    is_among,
    note,
    skip,
)

STAND_IN = "email@example.com"
_STAND_IN, _PUNYCODE, _GIT = bytes_of(STAND_IN), bytes_of("xn--"), bytes_of("git@")
_AT_SIGN, _COLON = bytes_of("@:")
_SIGNS_IN_NAMES = alphabet(".-+%'")
_IN_NAMES = ALPHANUMERIC | _SIGNS_IN_NAMES | alphabet("_")
_IN_LABELS = ALPHANUMERIC | alphabet("-")
# The first of the two bytes of a Latin, Greek or Cyrillic letter. Scripts without spaces would run into the address.
_FIRST_LEAD, _LAST_LEAD = 0xC3, 0xD4
# These end the names of files, as in icon@2x.png or getty@tty1.service. None is a top-level domain.
_FILE_TYPES = rows_of(
    *("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "bmp", "ico", "tif", "tiff", "pdf", "txt"),
    *("css", "js", "json", "htm", "html", "xml", "yaml", "yml", "min", "tar", "gz", "tgz"),
    *("service", "socket", "timer", "mount", "slice", "conf"),
)


@kernel
def find(data: Any, spans: Any) -> int:
    count = taken = 0
    sign = find_byte(data, taken, _AT_SIGN)
    while sign < len(data):
        start, stop = _name_start(data, taken, sign), _domain_stop(data, sign + 1)
        if start < sign and stop != 0:
            is_git_remote = data[stop] == _COLON and after_word(data, start, stop, _GIT, False) != 0
            if not is_git_remote and after_word(data, start, stop, _STAND_IN, False) != stop:
                count = note(spans, count, start, stop)
            taken = stop
        sign = find_byte(data, sign + 1, _AT_SIGN)
    return count


@helper
def _is_wide_letter(data: Any, at: int) -> bool:
    return _FIRST_LEAD <= data[at] <= _LAST_LEAD


@helper
def _name_start(data: Any, taken: int, sign: int) -> int:
    start = sign
    while start > taken:
        if _IN_NAMES[data[start - 1]] and not data[start - 1] == data[start] == DOT:
            start -= 1
        elif data[start - 1] >= 0x80 and _is_wide_letter(data, start - 2):
            start -= 2
        else:
            break
    while _SIGNS_IN_NAMES[data[start]]:  # such as an opening quote
        start += 1
    return start


@helper
def _skip_with_wide_letters(data: Any, at: int, allowed: Any) -> int:
    at = skip(data, at, allowed)
    while _is_wide_letter(data, at):
        at = skip(data, at + 2, allowed)
    return at


@helper
def _domain_stop(data: Any, start: int) -> int:
    """The end of the last label that can be a top-level domain, or 0."""
    after_digits = skip(data, start, DIGITS)
    if data[start] == HYPHEN or (data[after_digits] == DOT and DIGITS[data[after_digits + 1]]):
        return 0  # a version, as in pkg@1.2.3-beta.rc
    stop, label = 0, start
    while True:
        after_label = _skip_with_wide_letters(data, label, _IN_LABELS)
        if after_label == label:
            return stop
        if label > start:
            stop = max(stop, _top_level_stop(data, label, after_label))
        if data[after_label] != DOT:
            return stop
        label = after_label + 1


@helper
def _top_level_stop(data: Any, label: int, after_label: int) -> int:
    if after_word(data, label, after_label, _PUNYCODE, True):
        return after_label
    stop = _skip_with_wide_letters(data, label, LETTERS)
    fits = stop - label >= 2 and not DIGITS[data[stop]] and not is_among(data, label, stop, _FILE_TYPES)
    return stop if fits else 0
