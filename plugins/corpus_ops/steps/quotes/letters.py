"""The form in which items and documents are compared: their letters and digits alone, without case or accents.

A letter of an alphabet takes one byte, and a Chinese, Japanese or Korean character three, so that a length says about
as much in any script. Beside each byte is its gap, which tells what was left out just before it.
"""

import functools
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store, store64
from corpus_ops.similarity.plain_forms import code_point, plain_forms
from corpus_ops.texts import Texts
from corpus_ops.tokenization.characters import LOWER, NUMBER, UPPER, character_kinds

# A gap is a set of these bits. UNSPACED marks where a word may start in a script that is written without spaces.
SPACE, UNSPACED, STOP, QUESTION = 1, 2, 4, 8
QUESTION_MARKS = "?？؟"
SLACK = 8  # a character's form is written as eight bytes

_STOPS = ".!:\n\r\"'`|>*()[]。！：।“”„‘’«»「」『』"
_APOSTROPHES = "ʻʼʹ"  # letters to Unicode, but typed as quotes
_RESPELLED = {"ß": "ss", "ı": "i"}  # their capitals are SS and I
_ACCENTS = range(0x300, 0x370)
_VARIANT_SELECTORS = range(0xFE00, 0xFE10)
_WIDE_FROM = 0x2E80
_HANGUL = range(0xAC00, 0xD7A4)
_UNSPACED_ALPHABETS = (range(0xE00, 0x10A0), range(0x1780, 0x1800))  # Thai, Lao, Tibetan, Burmese; Khmer
_RARE_IDEOGRAPHS = 0x20000  # from here on, characters are not in the table
# A form holds up to five bytes, then their count, the gap before them, and the gap after them.
_MOST_BYTES, _SIZE, _GAP_BEFORE, _GAP_AFTER = 5, 40, 48, 56


@functools.cache
def letter_forms() -> NDArray[np.int64]:
    """By code point. It rests on shipped tables and on Unicode 3.2, so it is the same under every Python."""
    is_letter = character_kinds()[:_RARE_IDEOGRAPHS] & (UPPER | LOWER | NUMBER) != 0
    is_letter[[*map(ord, _APOSTROPHES), *_VARIANT_SELECTORS]] = False
    codes = np.arange(_RARE_IDEOGRAPHS)
    codes = np.where(is_letter, plain_forms(), codes)
    narrow = np.where(codes < 0x80, codes, codes & 0x7F | 0x80) | 1 << _SIZE
    forms = np.where(is_letter, np.where(codes < _WIDE_FROM, narrow, _wide_form(codes)), SPACE << _GAP_AFTER)

    unspaced = codes >= _WIDE_FROM
    unspaced[_HANGUL] = False
    for alphabet in _UNSPACED_ALPHABETS:
        unspaced[alphabet] = True
    forms[unspaced & is_letter] |= UNSPACED << _GAP_BEFORE | UNSPACED << _GAP_AFTER
    forms[_ACCENTS] = 0
    for code in np.flatnonzero(is_letter).tolist():
        if chr(code) in _RESPELLED or unicodedata.ucd_3_2_0.decomposition(chr(code)):
            forms[code] = _respelled_form(chr(code), forms)
    forms[ord("ẞ")] = forms[ord("ß")]
    forms[list(map(ord, _STOPS))] |= STOP << _GAP_AFTER
    forms[list(map(ord, QUESTION_MARKS))] |= (STOP | QUESTION) << _GAP_AFTER
    return forms


def _wide_form(code: Any) -> Any:
    return code >> 14 | (code >> 7 & 0x7F) << 8 | (code & 0x7F) << 16 | 0x808080 | 3 << _SIZE


_wide_form_in_kernels = helper(_wide_form)


def _respelled_form(character: str, forms: NDArray[np.int64]) -> int:
    """That of its plain spelling: é is e, and ﬁ is fi."""
    parts = _RESPELLED.get(character) or unicodedata.ucd_3_2_0.normalize("NFKD", character)
    plain = unicodedata.ucd_3_2_0.normalize("NFC", "".join(part for part in parts if ord(part) not in _ACCENTS))
    if max(map(ord, plain), default=_RARE_IDEOGRAPHS) >= _RARE_IDEOGRAPHS:
        return int(forms[ord(character)])
    part_forms = [int(forms[ord(part)]) for part in plain]
    spelled = b"".join(form.to_bytes(8, "little")[: form >> _SIZE & 0xFF] for form in part_forms)[:_MOST_BYTES]
    return int.from_bytes(spelled, "little") | len(spelled) << _SIZE | part_forms[-1] >> _GAP_BEFORE << _GAP_BEFORE


def letters_of(texts: Texts) -> tuple[Texts, NDArray[np.uint8]]:
    """Each text's letters, and the gaps of them all."""
    room = 2 * texts.nbytes + 2 * SLACK  # no form is twice as long as its character
    letters, gaps = np.empty(room, np.uint8), np.empty(room, np.uint8)
    offsets = np.zeros(len(texts) + 1, np.int64)
    _convert(texts.data, texts.offsets, letter_forms(), letters, gaps, offsets)
    return Texts(letters[: offsets[-1]], offsets), gaps[: offsets[-1]]


@helper
def extend_letters(data: Any, at: int, end: int, forms: Any, letters: Any, gaps: Any, size: int) -> tuple[int, int]:
    """Add the letters of `data[at:end]` to `letters[:size]` until that is full. Returns the new `at` and size.

    `gaps[size]` holds the gap so far, before and after the call.
    """
    gap = np.int64(load(gaps, size))
    while at < end and size < len(letters) - 2 * SLACK + 1:
        code = np.int64(load(data, at))
        if code < 0x80:
            form = load(forms, code)
            at += 1
        else:
            code, at = code_point(data, at, end)
            if code < _RARE_IDEOGRAPHS:
                form = load(forms, code)
            else:
                form = _wide_form_in_kernels(code) | UNSPACED << _GAP_BEFORE | UNSPACED << _GAP_AFTER
        count = form >> _SIZE & 0xFF
        store64(letters, size, form)
        store64(gaps, size, gap | form >> _GAP_BEFORE & 0xFF)
        size += count
        gap = (0 if count else gap) | form >> _GAP_AFTER
    store(gaps, size, gap)
    return at, size


@kernel
def _convert(data: Any, offsets: Any, forms: Any, letters: Any, gaps: Any, letter_offsets: Any) -> None:
    for index in range(len(offsets) - 1):
        size = letter_offsets[index]
        gaps[size] = SPACE | STOP
        _, size = extend_letters(data, offsets[index], offsets[index + 1], forms, letters, gaps, size)
        letter_offsets[index + 1] = size
