"""The tokenizer with a token for each byte, and nothing to learn."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.jit import kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import Tokenizer, to_utf8
from corpus_ops.tokenization.own_files import number_special_tokens, read_file, write_file

KIND = "bytes"
BYTE_NAMES = [f"<0x{byte:02X}>" for byte in range(256)]


class _File(msgspec.Struct):
    reserved_tokens: list[str]


class BytesTokenizer(Tokenizer):
    """The reserved tokens take the first ids, and byte b has the id b + their number. It encodes any bytes."""

    def __init__(self, reserved_tokens: Sequence[str] = ()) -> None:
        self._reserved = number_special_tokens(reserved_tokens)

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        try:
            return cls(read_file(data, name, KIND, _File).reserved_tokens)
        except SettingsError as error:
            raise InputError(f"{name}: {error}") from None

    def to_json(self) -> bytes:
        return write_file(KIND, _File(list(self._reserved)))

    @property
    def vocab_size(self) -> int:
        return len(self._reserved) + 256

    @property
    def special_ids(self) -> Mapping[str, int]:
        return self._reserved

    @staticmethod
    def _to_bytes(text: str | bytes) -> bytes:
        return bytes(text) if isinstance(text, bytes | bytearray | memoryview) else to_utf8(text)

    def encode_texts(
        self, texts: Texts, end_id: int | None = None, dtype: DTypeLike = np.uint32
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        self._check_dtype(dtype)
        if end_id is None:
            ids = texts.data[texts.offsets[0] : texts.offsets[-1]].astype(dtype)
            ids += len(self._reserved)
            return ids, texts.sizes
        ids = np.empty(texts.nbytes + len(texts), dtype)
        _encode_with_ends(texts.data, texts.offsets, first_byte_id=len(self._reserved), end_id=end_id, ids=ids)
        return ids, texts.sizes + 1

    def decode(self, ids: ArrayLike) -> str:
        values = self._checked(ids) - len(self._reserved)
        return values[values >= 0].astype(np.uint8).tobytes().decode(errors="replace")

    def token_id(self, token: str) -> int | None:
        """The id of a reserved token, or of a byte that is named like `<0x41>`."""
        if token not in self._reserved and token in BYTE_NAMES:
            return len(self._reserved) + BYTE_NAMES.index(token)
        return self._reserved.get(token)

    def token_bytes(self, id: int) -> bytes:
        self._checked([id])
        return bytes([id - len(self._reserved)]) if id >= len(self._reserved) else list(self._reserved)[id].encode()


@kernel
def _encode_with_ends(data: Any, offsets: Any, first_byte_id: int, end_id: int, ids: Any) -> None:
    for text in range(len(offsets) - 1):
        shift = text - offsets[0]
        for at in range(offsets[text], offsets[text + 1]):
            store(ids, at + shift, load(data, at) + first_byte_id)
        ids[offsets[text + 1] + shift] = end_id
