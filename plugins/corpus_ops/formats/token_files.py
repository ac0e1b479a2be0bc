"""The token files that trainers read. A file is its header, then the tokens; sidecars stand beside it."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError

Lengths = NDArray[np.uint32]
Sidecars = dict[str, Iterable[bytes]]
_CHUNK = 1 << 20  # documents
_FIELD_END = re.compile(r"[|\r\n]")  # in a .ds.metadata file


class TokenLayout:
    suffix = ".bin"
    end_token_first = False
    header_bytes = 0

    def dtype(self, vocab_size: int) -> np.dtype[Any]:
        return np.dtype("<u2" if vocab_size <= 1 << 16 else "<u4")

    def header(self, token_count: int, vocab_size: int) -> bytes:
        return b""

    def sidecars(self, lengths: Lengths, vocab_size: int, tokenizer_name: str) -> Sidecars:
        """The content of each sidecar by its suffix, which replaces `suffix`. A length includes the end token."""
        return {}


class Megatron(TokenLayout):
    def dtype(self, vocab_size: int) -> np.dtype[Any]:
        return np.dtype("<u2" if vocab_size < 65_500 else "<i4")  # where Megatron itself draws the line

    def sidecars(self, lengths: Lengths, vocab_size: int, tokenizer_name: str) -> Sidecars:
        return {".idx": self._index(lengths, self.dtype(vocab_size).itemsize)}

    def _index(self, lengths: Lengths, width: int) -> Iterator[bytes]:
        count, version, type_code = len(lengths), 1, {2: 8, 4: 4}[width]
        yield struct.pack("<9sQBQQ", b"MMIDIDX", version, type_code, count, count + 1)
        for chunk in _chunks(lengths):
            yield chunk.astype("<i4").tobytes()
        for chunk, ends in zip(_chunks(lengths), _ends(lengths), strict=True):
            yield ((ends - chunk) * width).astype("<i8").tobytes()
        for start in range(0, count + 1, _CHUNK):  # each sequence is a document
            yield np.arange(start, min(start + _CHUNK, count + 1), dtype="<i8").tobytes()


class Datatrove(TokenLayout):
    suffix = ".ds"

    def sidecars(self, lengths: Lengths, vocab_size: int, tokenizer_name: str) -> Sidecars:
        count = int(lengths.sum(dtype=np.int64))
        name = _FIELD_END.sub(" ", tokenizer_name)
        power = min((len(str(count)) - 1) // 3, 4)
        for_people = f"{count / 1000**power:.3g} {('', 'k', 'M', 'G', 'T')[power]}T"
        return {
            ".ds.index": (ends.astype("<u8").tobytes() for ends in _ends(lengths)),
            ".ds.metadata": [f"{name}|{self.dtype(vocab_size).itemsize}\n{count}\n{for_people}".encode()],
        }


class LlmC(TokenLayout):
    end_token_first = True
    header_bytes = 1024

    def header(self, token_count: int, vocab_size: int) -> bytes:
        if token_count >= 1 << 31:
            raise SettingsError(
                f"a partition has {token_count:,} tokens, and an llm.c file holds fewer than {1 << 31:,}:"
                " raise shuffle.partitions"
            )
        magic, version = (20240520, 1) if self.dtype(vocab_size).itemsize == 2 else (20240801, 7)
        return struct.pack("<3i", magic, version, token_count).ljust(self.header_bytes, b"\0")


LAYOUTS: dict[str, TokenLayout] = {"megatron": Megatron(), "datatrove": Datatrove(), "llm.c": LlmC()}


def fits_in_metadata(tokenizer_name: str) -> bool:
    return not _FIELD_END.search(tokenizer_name)


def _chunks(lengths: Lengths) -> Iterator[Lengths]:
    return (lengths[start : start + _CHUNK] for start in range(0, len(lengths), _CHUNK))


def _ends(lengths: Lengths) -> Iterator[NDArray[np.int64]]:
    total = 0
    for chunk in _chunks(lengths):
        ends = np.cumsum(chunk, dtype=np.int64) + total
        total = int(ends[-1])
        yield ends
