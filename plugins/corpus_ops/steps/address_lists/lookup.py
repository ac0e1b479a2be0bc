"""A list as the sorted 64-bit hashes of its entries.

An entry is hashed from the end of its host backwards, and then along its path. One pass over an address therefore
meets the hash of everything that could cover it: each domain above it, then each page above it on its own host.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from corpus_ops.errors import InputError
from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load
from corpus_ops.steps.address_lists.spelling import entries_of, spell
from corpus_ops.texts import Texts

_MAGIC = b"urls v1\n"
_SEED, _FACTOR = np.uint64(0xD6E8FEB86659FD93), np.uint64(0x9E3779B97F4A7C15)
_DOT, _SLASH, _QUERY, _AND = b"./?&"


def build_list(lines: Iterable[bytes], name: str = "the list of addresses") -> bytes:
    """From a text file in chunks, which may be cut anywhere. Order, comments and repeats do not change the result."""
    packed = bytearray(_MAGIC)
    for entries in entries_of(lines, name):
        texts, hashes = Texts.of(entries), np.empty(len(entries), np.uint64)
        _hash_entries(texts.data, texts.offsets, hashes)
        packed += hashes.data
    hashes = np.frombuffer(packed, np.uint64, offset=len(_MAGIC))
    hashes.sort()
    return bytes(memoryview(packed)[: len(_MAGIC) + hashes.itemsize * _drop_repeats(hashes)])


class UrlList:
    """Uses what `build_list` made in place. Threads may share one."""

    def __init__(self, buffer: Any, name: str = "the list of addresses") -> None:
        data = np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)
        if data[: len(_MAGIC)].tobytes() != _MAGIC or len(data) % 8:
            raise InputError(f"{name} is cut short, or is not a hashed list of addresses")
        self._hashes = data[len(_MAGIC) :].view(np.uint64)

    def __len__(self) -> int:
        return len(self._hashes)

    def find(self, urls: Sequence[str]) -> list[str | None]:
        """For each address, the widest entry that covers it, as `spell` spells it; or None."""
        spelled = [(spell(url) or "").encode(errors="replace") for url in urls]
        texts, spans = Texts.of(spelled), np.zeros((len(urls), 2), np.int64)
        _find_covers(texts.data, texts.offsets, self._hashes, spans)
        return [url[start:end].decode() or None for url, (start, end) in zip(spelled, spans.tolist(), strict=True)]


@helper
def _extend(hashed: Any, byte: Any) -> Any:
    hashed = (hashed ^ np.uint64(byte)) * _FACTOR
    return hashed ^ hashed >> np.uint64(32)


@helper
def _host_end(data: Any, at: int, end: int) -> int:
    while at < end and load(data, at) != _SLASH and load(data, at) != _QUERY:
        at += 1
    return at


@helper
def _is_listed(hashes: Any, hashed: Any) -> bool:
    low, high = 0, len(hashes)
    while low < high:
        middle = (low + high) // 2
        if load(hashes, middle) < hashed:
            low = middle + 1
        else:
            high = middle
    return low < len(hashes) and load(hashes, low) == hashed


@helper
def _cover(data: Any, start: int, end: int, hashes: Any) -> tuple[int, int]:
    """The part of `data[start:end]` that is listed, which is empty if none is."""
    host_end = _host_end(data, start, end)
    hashed = _SEED
    for at in range(host_end - 1, start - 1, -1):
        hashed = _extend(hashed, load(data, at))
        if (at == start or load(data, at - 1) == _DOT) and _is_listed(hashes, hashed):
            return at, host_end
    in_query = False
    for at in range(host_end, end):
        hashed = _extend(hashed, load(data, at))
        in_query |= load(data, at) == _QUERY
        following = load(data, at + 1) if at + 1 < end else np.uint8(_SLASH)
        ends_part = following in (_SLASH, _QUERY) or (in_query and following == _AND)
        if ends_part and _is_listed(hashes, hashed):
            return start, at + 1
    return start, start


@kernel
def _hash_entries(data: Any, offsets: Any, hashes: Any) -> None:
    for index in range(len(hashes)):
        start, end = offsets[index], offsets[index + 1]
        host_end = _host_end(data, start, end)
        hashed = _SEED
        for at in range(host_end - 1, start - 1, -1):
            hashed = _extend(hashed, load(data, at))
        for at in range(host_end, end):
            hashed = _extend(hashed, load(data, at))
        hashes[index] = hashed


@kernel
def _drop_repeats(hashes: Any) -> int:
    """In place, where `np.unique` would need as much memory again."""
    kept = 0
    for hashed in hashes:
        if kept == 0 or hashes[kept - 1] != hashed:
            hashes[kept] = hashed
            kept += 1
    return kept


@kernel
def _find_covers(data: Any, offsets: Any, hashes: Any, spans: Any) -> None:
    for index in range(len(spans)):
        start, end = _cover(data, offsets[index], offsets[index + 1], hashes)
        spans[index, 0], spans[index, 1] = start - offsets[index], end - offsets[index]
