"""How many characters of a text lie in its commonest and its repeated word n-grams.

An n-gram can repeat only where both of the (n-1)-grams in it do. So each n looks only at the places that the n before
it left over, and knows an n-gram by the slots that those two had in the set.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.steps.quality.character_classes import character_classes
from corpus_ops.steps.quality.chunks import CHUNK_BYTES, empty_chunk
from corpus_ops.steps.quality.fingerprints import clear, combine, fingerprint, slot_of
from corpus_ops.steps.quality.words import split_chunk, word_length, word_range
from corpus_ops.texts import Texts

SHORTEST, LONGEST_TOP, LONGEST = 2, 4, 10
WINDOW = 250_000  # words. A longer text is measured in parts of about this size, which bounds the memory
_SLOTS_PER_GRAM = 3


class _Scratch(NamedTuple):
    length_before: NDArray[np.int64]  # by word: the characters of all words before it
    # By n-gram that may repeat, in the order of the text:
    places: NDArray[np.int32]  # its first word
    grams: NDArray[np.uint64]  # its fingerprint
    slots: NDArray[np.int32]
    # By slot:
    members: NDArray[np.uint64]
    copies: NDArray[np.int32]
    passed: NDArray[np.uint8]  # 1 once the walk has passed it


def ngram_characters(texts: Texts) -> NDArray[np.int64]:
    """A row for each text, and a column for each n: the top n-gram's up to LONGEST_TOP, then the repeated ones'."""
    words = min(int(texts.sizes.max(initial=0)), WINDOW + CHUNK_BYTES)
    slots = _SLOTS_PER_GRAM * words
    scratch = _Scratch(
        length_before=np.zeros(words + 1, np.int64),
        places=np.empty(words, np.int32),
        grams=np.empty(words, np.uint64),
        slots=np.empty(words, np.int32),
        members=np.empty(slots, np.uint64),
        copies=np.empty(slots, np.int32),
        passed=np.empty(slots, np.uint8),
    )
    characters = np.zeros((len(texts), LONGEST + 1), np.int64)
    _measure(texts.data, texts.offsets, character_classes(), empty_chunk(), scratch, characters)
    return characters[:, SHORTEST:]


@kernel
def _measure(data: Any, offsets: Any, classes: Any, chunk: Any, scratch: Any, characters: Any) -> None:
    for index in range(len(characters)):
        at, end = offsets[index], offsets[index + 1]
        while at < end:
            at, words = _read_words(data, at, end, classes, chunk, scratch)
            count = _pair_words(scratch, words)
            for n in range(SHORTEST, min(LONGEST, words) + 1):
                _count_copies(scratch, count)
                if n <= LONGEST_TOP:
                    characters[index, n] += _top_characters(scratch, count, n)
                else:
                    characters[index, n] += _repeated_characters(scratch, count, n)
                count = _lengthen(scratch, count)


@helper
def _read_words(data: Any, at: int, end: int, classes: Any, chunk: Any, scratch: Any) -> tuple[int, int]:
    """Take in one window as 1-grams. Returns where it ends, and its number of words."""
    words = total = 0
    while at < end and words < WINDOW:
        at, count = split_chunk(data, at, end, classes, chunk)
        for word in range(count):
            start, stop = word_range(chunk, word)
            store(scratch.grams, words, fingerprint(data, start, stop))
            words += 1
            total += word_length(chunk, word)
            store(scratch.length_before, words, total)
    return at, words


@helper
def _pair_words(scratch: Any, words: int) -> int:
    for place in range(words - 1):
        store(scratch.places, place, place)
        store(scratch.grams, place, combine(load(scratch.grams, place), load(scratch.grams, place + 1)))
    return words - 1


@helper
def _count_copies(scratch: Any, count: int) -> None:
    members = scratch.members[: _SLOTS_PER_GRAM * count]
    clear(members)
    for slot in range(len(members)):
        store(scratch.copies, slot, 0)
        store(scratch.passed, slot, 0)
    for number in range(count):
        gram = load(scratch.grams, number)
        slot = slot_of(members, gram)
        store(members, slot, gram)
        store(scratch.slots, number, slot)
        store(scratch.copies, slot, load(scratch.copies, slot) + 1)


@helper
def _length(scratch: Any, place: int, n: int) -> int:
    return load(scratch.length_before, place + n) - load(scratch.length_before, place)


@helper
def _top_characters(scratch: Any, count: int, n: int) -> int:
    """The commonest n-gram's copies, times its length with single spaces. A tie goes to the first."""
    most, place = 1, 0
    for number in range(count):
        copies = load(scratch.copies, load(scratch.slots, number))
        if copies > most:
            most, place = copies, load(scratch.places, number)
    return most * (_length(scratch, place, n) + n - 1)


@helper
def _repeated_characters(scratch: Any, count: int, n: int) -> int:
    """Walk from the left. An n-gram that the walk has passed before counts, without spaces, and is jumped over."""
    characters = 0
    walked = 0
    for number in range(count):
        place, slot = int64(load(scratch.places, number)), load(scratch.slots, number)
        if place >= walked:
            if load(scratch.passed, slot):
                characters += _length(scratch, place, n)
                walked = place + n
            store(scratch.passed, slot, 1)
    return characters


@helper
def _lengthen(scratch: Any, count: int) -> int:
    """Replace the n-grams by the (n+1)-grams that may repeat, and return their number."""
    kept = 0
    for number in range(count - 1):
        place = load(scratch.places, number)
        left, right = load(scratch.slots, number), load(scratch.slots, number + 1)
        adjacent = load(scratch.places, number + 1) == place + 1
        store(scratch.places, kept, place)
        store(scratch.grams, kept, combine(left, right))
        kept += adjacent & (load(scratch.copies, left) > 1) & (load(scratch.copies, right) > 1)
    return kept
