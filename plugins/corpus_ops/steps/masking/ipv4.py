"""Finds public IPv4 addresses. Versions and section numbers look the same, so the text around each decides."""

import ipaddress
from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import after_word, bytes_of, rows_of
from corpus_ops.steps.masking.finders import (
    DIGITS,
    DOT,
    LETTERS,
    LOWER,
    UPPER,
    ZERO,
    alphabet,
    find_byte,
    is_among,
    note,
    skip,
    skip_back,
)

_NOT_PUBLIC = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24"),
    *("192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
)
_RANGES = np.array([(int(network[0]), int(network[-1])) for network in map(ipaddress.ip_network, _NOT_PUBLIC)])
_SMALL = 32  # the numbers of versions and sections are mostly below this, and those of few addresses are

_SLASH, _BACKSLASH, _EQUALS = bytes_of("/\\=")
_VERSION, _NO_BREAK_SPACE = bytes_of("version"), bytes_of("\N{NO-BREAK SPACE}")
_NUMBERED_THINGS = rows_of(
    *("v", "ver", "versions", "release", "build", "rev", "revision", "rv", "kernel", "linux", "firmware", "patch"),
    *("section", "sections", "subsection", "sec", "sect", "chapter", "clause", "paragraph", "appendix", "annex"),
    *("article", "table", "figure", "fig", "step", "version"),
    *("§", "abschnitt", "kapitel", "chapitre", "sección", "secção", "seção", "sezione", "sekcja", "Раздел", "раздел"),
)
_V = alphabet("vV")
_IN_NAMES = LETTERS | (np.arange(256) >= 0x80)
_AFTER_NAMES = alphabet(" \t:=\"'(>._") | alphabet("\N{NO-BREAK SPACE}")
_JOINTS, _COMPARISONS, _PATH = alphabet("-._"), alphabet("=<>~"), alphabet("/.")
_BEFORE_HEADINGS, _LINE_STARTS, _BLANKS = alphabet(" \t#*-"), alphabet("\0\n\r"), alphabet(" \t")


@kernel
def find(data: Any, spans: Any) -> int:
    count = 0
    dot = find_byte(data, np.int64(0), DOT)
    while dot < len(data):
        at = dot + 1
        if DIGITS[data[dot - 1]] and DIGITS[data[at]]:
            start = skip_back(data, dot, DIGITS)
            at, address = _read_numbers(data, start)
            if _is_public(address) and not _is_version(data, start, at, address):
                count = note(spans, count, start, at)
        dot = find_byte(data, at, DOT)
    return count


@helper
def _read_numbers(data: Any, at: int) -> tuple[int, int]:
    """Where a run of numbers and dots ends, and the address that it is, or 0."""
    address = numbers = 0
    valid = True
    while True:
        stop = skip(data, at, DIGITS)
        number = 0
        for digit in range(at, min(stop, at + 4)):
            number = number * 10 + data[digit] - ZERO
        valid &= number <= 255 and (data[at] != ZERO or stop == at + 1)
        address = address << 8 | number
        numbers += 1
        if data[stop] != DOT or not DIGITS[data[stop + 1]]:
            return stop, address if valid and numbers == 4 else 0
        at = stop + 1


@helper
def _is_public(address: int) -> bool:
    for row in range(len(_RANGES)):  # noqa: SIM110
        if _RANGES[row, 0] <= address <= _RANGES[row, 1]:
            return False
    return True


@helper
def _is_version(data: Any, start: int, stop: int, address: int) -> bool:
    """Or a section. A hint that an address could have too counts only where the numbers are small."""
    name_stop = skip_back(data, start, _AFTER_NAMES)
    if _V[data[start - 1]] or _says_version(data, name_stop):
        return True
    first, second, third, fourth = address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255
    if second != 0 and max(first, second) >= _SMALL:
        return False
    return (
        is_among(data, skip_back(data, name_stop, _IN_NAMES), name_stop, _NUMBERED_THINGS)
        or _is_in_package_name(data, start, stop)
        or (max(first, third, fourth) < _SMALL and _is_heading(data, start, stop))
    )


@helper
def _says_version(data: Any, stop: int) -> bool:
    """Whether "version" or "AssemblyVersion" ends at `stop`, but not "conversion", nor a sentence."""
    start = stop - len(_VERSION)
    if start < 0 or data[stop] == DOT or not after_word(data, start, stop, _VERSION, True):
        return False
    return UPPER[data[start]] or not LETTERS[data[start - 1]]


@helper
def _is_in_package_name(data: Any, start: int, stop: int) -> bool:
    """As in pkg-1.2.3.4, lib.so.1.2.3.4, 1.2.3.4.tar.gz, 1.2.3.4rc1, pkg==1.2.3.4 or Firefox/2.0.0.11."""
    if LETTERS[data[stop]] or (_JOINTS[data[stop]] and LOWER[data[stop + 1]]):
        return True
    before = data[start - 1]
    if LETTERS[before]:
        return data[start - 2] != _BACKSLASH  # the n of "\n" is no name
    if _JOINTS[before]:
        return LETTERS[data[skip_back(data, start - 1, DIGITS) - 1]]
    if before == _EQUALS:
        return _COMPARISONS[data[start - 2]]
    return before == _SLASH and LETTERS[data[start - 2]] and not _PATH[data[skip_back(data, start - 1, LETTERS) - 1]]


@helper
def _is_heading(data: Any, start: int, stop: int) -> bool:
    """At the start of a line, and before a dot and a title, or before a title in capital and small letters."""
    if not _LINE_STARTS[data[skip_back(data, start, _BEFORE_HEADINGS) - 1]]:
        return False
    dotted = data[stop] == DOT
    gap = stop + dotted
    title = max(skip(data, gap, _BLANKS), after_word(data, gap, len(data), _NO_BREAK_SPACE, False))
    return title > gap and (dotted or (UPPER[data[title]] and LOWER[data[title + 1]]))
