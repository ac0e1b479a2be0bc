"""The lengths of texts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.steps.quality.character_classes import SPACE, character_classes, class_at, count_characters
from corpus_ops.texts import Texts


def characters(texts: Texts) -> NDArray[np.int64]:
    """The code points of each text."""
    counts = np.empty(len(texts), np.int64)
    _count_characters(texts.data, texts.offsets, counts)
    return counts


def words(texts: Texts) -> NDArray[np.int64]:
    """The words of each text, as whitespace parts them."""
    counts = np.empty(len(texts), np.int64)
    _count_words(texts.data, texts.offsets, character_classes(), counts)
    return counts


@helper
def share(part: int, whole: int) -> float:
    """One division, so that a value exactly at a limit equals it. A share of nothing is 0."""
    return part / whole if whole else 0.0


@kernel
def _count_characters(data: Any, offsets: Any, counts: Any) -> None:
    for index in range(len(counts)):
        counts[index] = count_characters(data, offsets[index], offsets[index + 1])


@kernel
def _count_words(data: Any, offsets: Any, classes: Any, counts: Any) -> None:
    for index in range(len(counts)):
        at, end = offsets[index], offsets[index + 1]
        count, previous = 0, SPACE
        while at < end:
            found, at = class_at(data, at, end, classes)
            count += previous & ~found & SPACE != 0
            previous = found
        counts[index] = count
