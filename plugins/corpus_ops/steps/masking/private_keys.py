"""Finds the blocks in which PEM, OpenSSH and PGP write private keys, also inside a quoted string or cut short."""

from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.searching import after_word, bytes_of
from corpus_ops.steps.masking.finders import BASE64, DIGITS, HYPHEN, UPPER, alphabet, find_byte, note, skip

_BEGIN, _END, _DASHES = bytes_of("-----BEGIN "), bytes_of("-----END "), bytes_of("-----")
_PRIVATE_KEY = bytes_of("PRIVATE KEY")
_IN_LABELS = UPPER | DIGITS | alphabet(" ")
_IN_BARE_BODIES = BASE64 | alphabet(" \t\r\n\\.")
_LINE_OF_KEY = 40  # so many Base64 characters in a row are no word
_SHORTEST_BODY = 16
_LONGEST_GAP = 200  # before or between the lines of a key: headers, quotes and indentation


@kernel
def find(data: Any, spans: Any) -> int:
    count = 0
    start = find_byte(data, np.int64(0), HYPHEN)
    while start < len(data):
        at = start + 1
        body = _after_marker(data, start, _BEGIN)
        stop = _block_stop(data, body) if body != 0 else 0
        if stop != 0:
            count = note(spans, count, start, stop)
            at = stop
        start = find_byte(data, at, HYPHEN)
    return count


@helper
def _after_marker(data: Any, at: int, opening: Any) -> int:
    """Where a marker such as -----BEGIN RSA PRIVATE KEY----- ends, or 0."""
    label = after_word(data, at, len(data), opening, False)
    if label == 0:
        return 0
    after_label = skip(data, label, _IN_LABELS)
    for word in range(label, after_label):
        if after_word(data, word, after_label, _PRIVATE_KEY, False):
            return after_word(data, after_label, len(data), _DASHES, False)
    return 0


@helper
def _block_stop(data: Any, body: int) -> int:
    """The end of the closing marker, or else of the key's last full line. 0 where a text only quotes the markers."""
    at, after_line = body, 0
    while data[at] != 0 and at - max(body, after_line) <= _LONGEST_GAP:
        if after_word(data, at, len(data), _DASHES, False):
            has_key = after_line != 0 or (at - body >= _SHORTEST_BODY and skip(data, body, _IN_BARE_BODIES) == at)
            return max(_after_marker(data, at, _END), after_line) if has_key else 0
        after = skip(data, at, BASE64)
        if after - at >= _LINE_OF_KEY:
            after_line = after
        at = max(after, at + 1)
    return after_line
