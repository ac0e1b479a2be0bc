"""Runs the finders, and puts a stand-in in the place of each match."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import memcpy
from corpus_ops.jit.searching import bytes_of
from corpus_ops.steps.masking import api_keys, cards, emails, ipv4, ipv6, phones, private_keys
from corpus_ops.steps.masking.finders import SHORTEST_MATCH
from corpus_ops.texts import Texts, offsets_of


class _Shape(NamedTuple):
    kind: str
    find: Any
    stand_in: str


# What may hold another shape comes before it. The addresses are reserved for examples, and so belong to nobody.
_SHAPES = (
    _Shape("secret", private_keys.find, "[private key]"),
    _Shape("secret", api_keys.find, "[secret key]"),
    _Shape("email", emails.find, emails.STAND_IN),
    _Shape("ip", ipv6.find, "2001:db8::1"),
    _Shape("ip", ipv4.find, "192.0.2.1"),
    _Shape("card", cards.find, "[card number]"),
    _Shape("phone", phones.find, "[phone number]"),
)
# A replacement can bare a match that was glued to it. The limit keeps the time linear whatever the text.
_MOST_ROUNDS = 8


def replace_all(texts: Texts, kinds: tuple[str, ...]) -> tuple[Texts, NDArray[np.int64]]:
    shapes = [shape for shape in _SHAPES if shape.kind in kinds]
    counts = np.zeros(len(texts), np.int64)
    fenced = _fence(texts.data, texts.offsets[:-1], texts.sizes)
    for _ in range(_MOST_ROUNDS):
        for shape in shapes:
            fenced = _replace(fenced, shape, counts)
        changed = np.flatnonzero(counts)
        if not len(changed):
            return texts, counts
        again = _fence(fenced.data, fenced.offsets[changed], fenced.sizes[changed] - 1)
        if not any(len(_matches(again, shape)) for shape in shapes):
            break
    sizes = fenced.sizes - 1
    masked = Texts(np.empty(sizes.sum(), np.uint8), offsets_of(sizes))
    _copy(fenced.data, fenced.offsets, sizes, masked.data, masked.offsets)
    return masked, counts


def _fence(data: NDArray[np.uint8], starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> Texts:
    """A copy in which each text ends in one more byte, a zero, and a zero comes before the first."""
    offsets = offsets_of(sizes + 1) + 1
    fenced = Texts(np.zeros(offsets[-1], np.uint8), offsets)
    _copy(data, starts, sizes, fenced.data, offsets)
    return fenced


def _matches(fenced: Texts, shape: _Shape) -> NDArray[np.int64]:
    spans = np.empty((len(fenced.data) // SHORTEST_MATCH, 2), np.int64)
    return spans[: shape.find(fenced.data, spans)]


def _replace(fenced: Texts, shape: _Shape, counts: NDArray[np.int64]) -> Texts:
    """Adds each text's replacements to `counts`."""
    spans = _matches(fenced, shape)
    if not len(spans):
        return fenced
    stand_in = bytes_of(shape.stand_in)
    size = len(fenced.data) + len(spans) * len(stand_in) - (spans[:, 1] - spans[:, 0]).sum()
    replaced = Texts(np.zeros(size, np.uint8), fenced.offsets.copy())
    _splice(fenced.data, fenced.offsets, spans, stand_in, replaced.data, replaced.offsets, counts)
    return replaced


@kernel
def _copy(data: Any, starts: Any, sizes: Any, out: Any, out_starts: Any) -> None:
    for index in range(len(sizes)):
        memcpy(out, out_starts[index], data, starts[index], sizes[index])


@kernel
def _splice(data: Any, offsets: Any, spans: Any, stand_in: Any, out: Any, out_offsets: Any, counts: Any) -> None:
    match = 0
    for index in range(len(counts)):
        at, end, size = offsets[index], offsets[index + 1], out_offsets[index]
        while match < len(spans) and spans[match, 0] < end:
            between = spans[match, 0] - at
            memcpy(out, size, data, at, between)
            memcpy(out, size + between, stand_in, 0, len(stand_in))
            size += between + len(stand_in)
            at = spans[match, 1]
            counts[index] += 1
            match += 1
        memcpy(out, size, data, at, end - at)
        out_offsets[index + 1] = size + end - at
