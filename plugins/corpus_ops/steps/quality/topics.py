"""The phrases that C4's rules look for, in upper or lower case, all in one pass over a line."""

from typing import Any

import numpy as np

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, load64
from corpus_ops.jit.searching import after_word, rows_of

LOREM_IPSUM, JAVASCRIPT, POLICY = 1, 2, 4
_POLICIES = ("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")
_PHRASES = rows_of("lorem ipsum", "javascript", *_POLICIES)
_TOPICS = np.array([LOREM_IPSUM, JAVASCRIPT, *[POLICY] * len(_POLICIES)])

# The first eight bytes of a phrase, its head, lead to it through a table in which no two heads share a slot.
_HEAD = 8
_TO_LOWER, _SCATTER, _TO_SLOT = np.uint64(0x2020202020202020), np.uint64(0x9E3779B97F4A7C15), np.uint64(52)
_NONE = -1
_PHRASE_IN_SLOT = np.full(1 << 64 - int(_TO_SLOT), _NONE, np.int8)
_PHRASE_IN_SLOT[_PHRASES[:, :_HEAD].copy().view(np.uint64).ravel() * _SCATTER >> _TO_SLOT] = range(len(_PHRASES))


@helper
def topics_in(data: Any, start: int, stop: int) -> int:
    """Which of LOREM_IPSUM, JAVASCRIPT and POLICY the line speaks of, as a set of bits."""
    topics = 0
    for at in range(start, stop - _HEAD):
        phrase = load(_PHRASE_IN_SLOT, (load64(data, at) | _TO_LOWER) * _SCATTER >> _TO_SLOT)
        if phrase != _NONE and after_word(data, at, stop, _PHRASES[phrase], True):
            topics |= _TOPICS[phrase]
    return topics
