"""Learns the units of word BPE from counted words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.bpe.training import Progress, learn_merges
from corpus_ops.tokenization.bpe.training_cells import Words
from corpus_ops.tokenization.characters import CODE_POINTS
from corpus_ops.tokenization.own_files import number_special_tokens
from corpus_ops.tokenization.word_bpe.longest_match import UnitMatcher
from corpus_ops.tokenization.word_bpe.units import END, Vocabulary

_MAX_VOCAB_SIZE = (1 << 21) - 1
_WORDS_AT_ONCE = 1 << 14


def check_settings(vocab_size: int | None, merges: int | None, special_tokens: Sequence[str]) -> None:
    """Refuse what cannot be trained, before any text is read."""
    least = len(number_special_tokens(special_tokens)) + 257
    if (vocab_size is None) == (merges is None):
        raise SettingsError("give either vocab_size or merges")
    if merges is not None and not 0 <= merges <= _MAX_VOCAB_SIZE:
        raise SettingsError(f"merges must be from 0 to {_MAX_VOCAB_SIZE}")
    if vocab_size is not None and not least <= vocab_size <= _MAX_VOCAB_SIZE:
        raise SettingsError(
            f"vocab_size must be from {least} (the special tokens, 256 bytes for unseen characters "
            f"and the end-of-word mark) to {_MAX_VOCAB_SIZE}"
        )


def learn_units(
    words: Texts,
    counts: NDArray[np.int64],
    *,
    vocab_size: int | None = None,
    merges: int | None = None,
    special_tokens: Sequence[str],
    on_progress: Progress | None = None,
) -> Vocabulary:
    check_settings(vocab_size, merges, special_tokens)
    characters = _count_characters(words, counts)
    units = [END, *characters]
    frequencies = [int(counts.sum()), *characters.values()]
    room = len(characters) + (merges or 0) if vocab_size is None else vocab_size - len(special_tokens) - 257
    all_fit = vocab_size is None or len(characters) <= min(room, vocab_size // 2)

    letters, offsets = UnitMatcher({unit: id_ for id_, unit in enumerate(units)}, 0)(words)
    letters = letters.astype(np.min_scalar_type(len(units)))
    limit = 1 + room if all_fit else len(units) + room
    counted = Words(letters, offsets, counts, np.arange(len(units)))
    learned = learn_merges(counted, first_id=len(units), vocab_size=limit, on_progress=on_progress)
    kept = np.full(len(units) + len(learned), all_fit)
    if not all_fit:
        # No merge is more frequent than its parts, so those of a kept merge are kept too.
        kept[np.argsort(-np.append(frequencies, learned["total"])[1:], kind="stable")[:room] + 1] = kept[0] = True

    pairs = []
    for left, right, uses in learned[kept[len(units) :]][["left", "right", "uses"]].tolist():
        pairs.append((units[left], units[right]))
        units.append(units[left] + units[right])
        frequencies.append(uses)
        frequencies[left] -= uses
        frequencies[right] -= uses
    by_unit = {units[id_]: frequencies[id_] for id_ in np.flatnonzero(kept).tolist()}
    return Vocabulary(tuple(special_tokens), by_unit, pairs, len(pairs))


def _count_characters(words: Texts, counts: NDArray[np.int64]) -> dict[str, int]:
    """In the order of their code points."""
    totals = np.zeros(CODE_POINTS, np.int64)
    for first in range(0, len(words), _WORDS_AT_ONCE):
        part = words.slice(first, first + _WORDS_AT_ONCE)
        data = part.data[part.offsets[0] : part.offsets[-1]]
        codes = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
        starts_character = data & 0xC0 != 0x80
        np.add.at(totals, codes, np.repeat(counts[first : first + len(part)], part.sizes)[starts_character])
    return {chr(code): int(totals[code]) for code in np.flatnonzero(totals)}
