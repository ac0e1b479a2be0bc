"""MinHash signatures over a text's grams.

The grams of an ordinary text are the character 13-grams of its plain form. A text that is made of signs, such as a
drawing, has the grams of `sign_grams` instead, which keep its signs and its layout.

Each gram is thrown into one of 256 bins, which keeps the smallest hash. While a bin is empty, all are thrown again
with a new hash that loses to every earlier round (Dahlgaard, Knudsen and Thorup's fast similarity sketch). So a long
text costs one hash a character, and a short one is as accurate as under 256 separate permutations.

Signatures are stored, and compared with those of later drops. So a change to what this package computes for a text
must raise the revision of the scans that hold them, which makes them again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store, store64
from corpus_ops.similarity.plain_forms import extend_plain, lower_cases, plain_forms
from corpus_ops.similarity.sign_grams import GRAM, SIGN_BLOCK, Workspace, next_sign_grams
from corpus_ops.similarity.sign_texts import made_of_signs
from corpus_ops.similarity.signature import BAND_BYTES, BANDS, BINS, BINS_PER_BAND, SIGNATURE_BYTES
from corpus_ops.texts import Texts

_BLOCK = 4096  # characters at a time; the sketch of a text is the minimum over those of its blocks
_HASH_BITS = 40  # a bin holds the round above these
_EMPTY = (1 << 63) - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BASE = np.uint64(0xD6E8FEB86659FD93)  # unrelated to _GOLDEN, or one gram's next round would be another gram's first
_BASE_TO_GRAM = np.uint64(pow(int(_BASE), GRAM, 1 << 64))


def signatures(texts: Texts) -> NDArray[np.uint8]:
    """One row for each text. One too short to have a 13-gram gets a hash of its bytes, and so matches only itself."""
    rows = np.empty((len(texts), SIGNATURE_BYTES), np.uint8)
    of_signs = made_of_signs(texts)
    last_seen = np.zeros(_BLOCK, np.uint16)
    bins = np.empty(BINS, np.int64)
    _sketch_ordinary_texts(
        texts.data,
        texts.offsets,
        chosen=np.flatnonzero(~of_signs),
        forms=plain_forms(),
        plain=np.empty(_BLOCK, np.int32),
        grams=np.empty(_BLOCK, np.uint64),
        last_seen=last_seen,
        bins=bins,
        rows=rows,
    )
    if of_signs.any():
        _sketch_sign_texts(
            texts.data,
            texts.offsets,
            chosen=np.flatnonzero(of_signs),
            lower=lower_cases(),
            space=Workspace.empty(),
            grams=np.empty(SIGN_BLOCK, np.uint64),
            last_seen=last_seen,
            bins=bins,
            rows=rows,
        )
    return rows


@helper
def _mix(value: Any, salt: int) -> Any:
    """SplitMix64's output number `salt`, from the seed `value`."""
    value += np.uint64(salt) * _GOLDEN
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@helper
def _hash_grams(plain: Any, size: int, grams: Any) -> int:
    rolling = np.uint64(0)
    for at in range(GRAM - 1):
        rolling = rolling * _BASE + np.uint64(load(plain, at))
    leaving = np.uint64(0)
    for first in range(size - GRAM + 1):
        rolling = rolling * _BASE + (np.uint64(load(plain, first + GRAM - 1)) - leaving * _BASE_TO_GRAM)
        leaving = np.uint64(load(plain, first))
        store(grams, first, rolling)
    return size - GRAM + 1


@helper
def _drop_repeats(grams: Any, count: int, last_seen: Any, salt: int) -> int:
    """Drop most repeats. Whatever `last_seen` holds, one copy of every gram stays."""
    kept = 0
    for index in range(count):
        gram = load(grams, index)
        slot = np.int64(_mix(gram, salt) % np.uint64(_BLOCK))
        earlier = load(last_seen, slot)
        if earlier >= kept or load(grams, earlier) != gram:
            store(last_seen, slot, kept)
            store(grams, kept, gram)
            kept += 1
    return kept


@helper
def _throw(grams: Any, count: int, last_seen: Any, bins: Any) -> None:
    round_ = settled = 0
    while settled < BINS:
        if round_ * count > _BLOCK // 2:  # distinct grams would most likely have filled all bins by now
            count = _drop_repeats(grams, count, last_seen, round_)
        for index in range(count):
            hashed = _mix(load(grams, index), round_ + 1)
            bin_ = np.int64(hashed % np.uint64(BINS))
            value = round_ << _HASH_BITS | np.int64(hashed >> np.uint64(64 - _HASH_BITS))
            store(bins, bin_, min(load(bins, bin_), value))
        round_ += 1
        while settled < BINS and load(bins, settled) >> _HASH_BITS < round_:
            settled += 1


@helper
def _pack(bins: Any, row: Any) -> None:
    for band in range(BANDS):
        state = np.uint64(0)
        for bin_ in range(band * BINS_PER_BAND, (band + 1) * BINS_PER_BAND):
            state = state * _BASE + np.uint64(load(bins, bin_))
        store64(row, 4 * band, _mix(state, 0))  # what comes next overwrites the upper half
    for byte in range(BINS // 4):
        bits = 0
        for bin_ in range(4):
            bits |= (load(bins, 4 * byte + bin_) & 3) << 2 * bin_
        store(row, BAND_BYTES + byte, bits)


@helper
def _hash_whole(data: Any, start: int, end: int, row: Any) -> None:
    for lane in range(0, SIGNATURE_BYTES, 8):
        state = _mix(np.uint64(end - start), lane + 1)
        for at in range(start, end):
            state = _mix(state, load(data, at) + 1)
        store64(row, lane, state)


@helper
def _clear(bins: Any) -> None:
    for bin_ in range(BINS):
        store(bins, bin_, _EMPTY)


@helper
def _finish(bins: Any, data: Any, start: int, end: int, row: Any) -> None:
    if bins[0] == _EMPTY:
        _hash_whole(data, start, end, row)
    else:
        _pack(bins, row)


@kernel
def _sketch_ordinary_texts(
    data: Any, offsets: Any, chosen: Any, forms: Any, plain: Any, grams: Any, last_seen: Any, bins: Any, rows: Any
) -> None:
    for index in chosen:
        at = offsets[index]
        end = offsets[index + 1]
        _clear(bins)
        size = np.int64(0)
        while at < end:
            at, size, certain = extend_plain(data, at, end, forms, plain, size)
            if certain >= GRAM:
                count = _hash_grams(plain, certain, grams)
                _throw(grams, count, last_seen, bins)
                size -= count
                for kept in range(size):  # the start of the next block's first gram
                    plain[kept] = plain[count + kept]
        _finish(bins, data, offsets[index], end, rows[index])


@kernel
def _sketch_sign_texts(
    data: Any, offsets: Any, chosen: Any, lower: Any, space: Any, grams: Any, last_seen: Any, bins: Any, rows: Any
) -> None:
    for index in chosen:
        at = offsets[index]
        end = offsets[index + 1]
        _clear(bins)
        block = 0
        while at < end:
            at, count = next_sign_grams(data, at, end, lower, block, space, grams)
            if count:
                _throw(grams, count, last_seen, bins)
            block += 1
        _finish(bins, data, offsets[index], end, rows[index])
