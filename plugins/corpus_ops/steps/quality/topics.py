"""The phrases that C4's rules look for, in upper or lower case, all in one pass over a line."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import load, load64
from corpus_ops.jit.searching import after_word, rows_of

LOREM_IPSUM, JAVASCRIPT, POLICY = 1, 2, 4
_POLICIES = ("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")
_PHRASES = rows_of("lorem ipsum", "javascript", *_POLICIES)
_TOPICS = np.array([LOREM_IPSUM, JAVASCRIPT, *[POLICY] * len(_POLICIES)])

# Wherever a phrase stands, a look at every third place sees eight bytes of it. They lead to the phrase through a table
# in which no two such excerpts share a slot.
_STRIDE, _EXCERPT = 3, 8
_TO_LOWER, _SCATTER, _TO_SLOT = np.uint64(0x2020202020202020), np.uint64(0x9E3779B97F4A7C15), np.uint64(52)
_NONE = -1


def _excerpts_by_slot() -> NDArray[np.int8]:
    """The number of an excerpt is that of its phrase times _STRIDE, plus the bytes of the phrase before it."""
    excerpts = sliding_window_view(_PHRASES, _EXCERPT, axis=1)[:, :_STRIDE].copy().view(np.uint64).ravel()
    table = np.full(1 << 64 - int(_TO_SLOT), _NONE, np.int8)
    table[excerpts * _SCATTER >> _TO_SLOT] = range(len(excerpts))
    return table


_EXCERPTS = _excerpts_by_slot()


@helper
def topics_in(data: Any, start: int, stop: int) -> int:
    """Which of LOREM_IPSUM, JAVASCRIPT and POLICY the line speaks of, as a set of bits."""
    topics = 0
    at = start + _STRIDE - 1
    while at + _EXCERPT <= stop:
        excerpt = load(_EXCERPTS, (load64(data, at) | _TO_LOWER) * _SCATTER >> _TO_SLOT)
        if excerpt != _NONE:
            phrase, before = divmod(excerpt, _STRIDE)
            if after_word(data, at - before, stop, _PHRASES[phrase], True):
                topics |= _TOPICS[phrase]
        at += _STRIDE
    return topics
