"""Any other tokenizer.json, run by the `tokenizers` library."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import tokenizers
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corpus_ops.errors import InputError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import Tokenizer
from corpus_ops.tokenization.tokenizer_json import bytes_of

_STEP_BYTES = 1 << 20  # the library needs about a hundred times the text's size


class LibraryTokenizer(Tokenizer):
    def __init__(self, tokenizer_json: bytes, name: str = "tokenizer.json") -> None:
        try:
            library = tokenizers.Tokenizer.from_str(tokenizer_json.decode("utf-8-sig"))
        except Exception as error:  # the library raises nothing more exact
            raise InputError(f"{name} is not a usable tokenizer.json: {error}") from None
        library.no_padding()
        library.no_truncation()
        library.encode_special_tokens = True
        if getattr(library.model, "dropout", None):
            library.model.dropout = None  # it would draw other ids each time
        self._json = tokenizer_json
        self._name = name
        self._library = library
        self._vocab_size = max(library.get_vocab().values(), default=-1) + 1
        added = library.get_added_tokens_decoder()
        self._special_ids = {token.content: id_ for id_, token in added.items() if token.special}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._json, self._name)  # the library's own pickle forgets encode_special_tokens

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        return cls(data, name)

    @property
    def vocab_size(self) -> int:
        return self._vocab_size

    @property
    def special_ids(self) -> Mapping[str, int]:
        return self._special_ids

    def encode_texts(
        self, texts: Texts, end_id: int | None = None, dtype: DTypeLike = np.uint32
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        self._check_dtype(dtype)
        end = [] if end_id is None else [end_id]
        rows: list[NDArray[Any]] = []
        while (first := len(rows)) < len(texts):
            stop = min(int(np.searchsorted(texts.offsets, texts.offsets[first] + _STEP_BYTES)), len(texts))
            batch = [texts[index].decode() for index in range(first, stop)]
            try:
                encodings = self._library.encode_batch_fast(batch, add_special_tokens=False)
            except Exception as error:
                raise InputError(f"{self._name} cannot encode the text: {error}") from None
            rows += [np.array(encoding.ids + end, dtype) for encoding in encodings]
        return np.concatenate(rows or [np.empty(0, dtype)]), np.array(list(map(len, rows)), np.int64)

    def decode(self, ids: ArrayLike) -> str:
        return self._library.decode(self._checked(ids).tolist())

    def token_id(self, token: str) -> int | None:
        return self._library.token_to_id(token)

    def token_bytes(self, id: int) -> bytes:
        piece = self._library.id_to_token(int(self._checked([id])[0])) or ""
        if isinstance(self._library.decoder, tokenizers.decoders.ByteLevel) and piece not in self._special_ids:
            return bytes_of(piece) or piece.encode()
        return piece.replace("▁", " ").encode()

    def to_json(self) -> bytes:
        return self._json
