"""Unicode normalisation, and the filter for short documents. Texts are valid UTF-8."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import bytes_between, load, trailing_zeros
from corpus_ops.similarity.plain_forms import COMBINING, STABLE, code_point, extend_plain, nfc_classes, plain_forms
from corpus_ops.texts import Texts, offsets_of

_FIRST_DOUBTFUL_BYTE = 0xCC  # all below U+0300 is stable
_STRIDE = 32


def normalize_nfc(texts: Texts) -> Texts:
    """The texts in NFC; `texts` itself if none changes."""
    doubtful = np.empty(len(texts), np.bool_)
    _find_doubtful(texts.data, texts.offsets, nfc_classes(), doubtful)
    sizes, data = texts.sizes, texts.data.data
    pieces: list[bytes | memoryview] = []
    copied = texts.offsets[0]
    for index in np.flatnonzero(doubtful).tolist():
        text = texts[index].decode()
        if (normal := unicodedata.normalize("NFC", text)) != text:
            pieces += data[copied : texts.offsets[index]], normal.encode()
            copied, sizes[index] = texts.offsets[index + 1], len(pieces[-1])
    if not pieces:
        return texts
    pieces.append(data[copied : texts.offsets[-1]])
    return Texts(np.frombuffer(bytearray().join(pieces), np.uint8), offsets_of(sizes))


def is_short(texts: Texts, min_chars: int) -> NDArray[np.bool_]:
    """Which texts have fewer than `min_chars` characters once punctuation is removed and whitespace collapsed."""
    short = texts.sizes < min_chars
    if not short.all():
        _find_short(texts.data, texts.offsets, plain_forms(), np.empty(min_chars + 1, np.int32), short)
    return short


@kernel
def _find_doubtful(data: Any, offsets: Any, classes: Any, doubtful: Any) -> None:
    for index in range(len(doubtful)):
        at, end = offsets[index], offsets[index + 1]
        after_mark, doubt = -1, False
        while at < end and not doubt:
            if load(data, at) >= _FIRST_DOUBTFUL_BYTE:
                code, after = code_point(data, at, end)
                kind = load(classes, code)
                if kind != STABLE:
                    doubt = kind != COMBINING or at == after_mark
                    after_mark = after
                at = after
            elif at + _STRIDE <= end:
                at += min(trailing_zeros(bytes_between(data, at, _STRIDE, _FIRST_DOUBTFUL_BYTE, 0xFF)), _STRIDE)
            else:
                at += 1
        doubtful[index] = doubt


@kernel
def _find_short(data: Any, offsets: Any, forms: Any, plain: Any, short: Any) -> None:
    """`plain` has room for one character more than a text needs, as its last may be a space."""
    for index in range(len(short)):
        if not short[index]:
            _, _, size = extend_plain(data, offsets[index], offsets[index + 1], forms, plain, np.int64(0))
            short[index] = size < len(plain) - 1
