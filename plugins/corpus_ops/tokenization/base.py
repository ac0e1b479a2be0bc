"""The interface that all tokenizers share, and opening a file of any kind."""

import importlib.util
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.texts import Texts, offsets_of
from corpus_ops.tokenization.kinds import OWN_KINDS, class_of
from corpus_ops.tokenization.model_files import read_local, shown
from corpus_ops.tokenization.tokenizer_json import UnsupportedError, read_outline, without_bom

BATCH_BYTES = 4 << 20
PAD_TOKENS = ("PAD", "<pad>", "<|pad|>", "[PAD]")


def to_utf8(text: str | bytes) -> bytes:
    """A lone surrogate becomes `?`, as in the pipeline. Bytes must be UTF-8 already."""
    if isinstance(text, str):
        return text.encode(errors="replace")
    if not isinstance(text, bytes | bytearray):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    text.decode()
    return text


def in_batches(texts: Iterable[str | bytes], convert: Any = to_utf8) -> Iterator[Texts]:
    """A stream of texts in the form that kernels read, about `BATCH_BYTES` at a time."""
    if isinstance(texts, str | bytes):
        raise TypeError("expected several texts: put a single one in a list")
    batch: list[bytes] = []
    size = 0
    for text in map(convert, texts):
        batch.append(text)
        size += len(text) + 1
        if size >= BATCH_BYTES:
            yield Texts.of(batch)
            batch = []
            size = 0
    if batch:
        yield Texts.of(batch)


class Tokenizer(ABC):
    """Turns text into NumPy arrays of ids and back. One object may serve several threads."""

    cache_bytes: int = 256 << 20
    """Bounds each thread's cache of encoded words. The ids never depend on it."""

    ran_out_of_pairs: bool = False
    """Training ended below the size asked for, since every word had become one token. A file does not record it."""

    _to_bytes = staticmethod(to_utf8)

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """The highest id + 1."""

    @abstractmethod
    def encode_texts(
        self, texts: Texts, end_id: int | None = None, dtype: DTypeLike = np.uint32
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """The ids of all texts (valid UTF-8) in a row, `end_id` after each, and how many belong to each text."""

    @abstractmethod
    def decode(self, ids: ArrayLike) -> str:
        """The text of `ids` without special tokens. Broken UTF-8 becomes U+FFFD."""

    @abstractmethod
    def token_id(self, token: str) -> int | None:
        """The id of a special token, or of a piece as the tokenizer's file spells it."""

    @abstractmethod
    def token_bytes(self, id: int) -> bytes:
        """The text that one token stands for. It may be part of a character."""

    @abstractmethod
    def to_json(self) -> bytes:
        """What `save` writes: the same bytes for the same tokenizer."""

    @property
    def special_ids(self) -> Mapping[str, int]:
        """The tokens that no text encodes to, with their ids."""
        return {}

    def encode(self, text: str | bytes) -> NDArray[np.int32]:
        data = np.frombuffer(bytearray(self._to_bytes(text)), np.uint8)
        return self.encode_texts(Texts(data, np.array((0, len(data)))), None, np.int32)[0]

    def encode_batch(self, texts: Iterable[str | bytes]) -> list[NDArray[np.int32]]:
        rows: list[NDArray[np.int32]] = []
        for batch in in_batches(texts, self._to_bytes):
            ids, lengths = self.encode_texts(batch, None, np.int32)
            rows += [ids[start:stop] for start, stop in pairwise(offsets_of(lengths).tolist())]
        return rows

    def pad(
        self, batch: Sequence[ArrayLike], max_length: int | None = None, pad_id: int | None = None
    ) -> NDArray[np.int32]:
        """A matrix with a row of `batch` in each row, filled on the right with the special token `PAD`."""
        if pad_id is None:
            pad_id = next((self.special_ids[token] for token in PAD_TOKENS if token in self.special_ids), None)
        if pad_id is None:
            raise ValueError("this tokenizer has no token to pad with: reserve one named PAD, or pass pad_id")
        rows = [self._checked(row) for row in batch]
        width = max(map(len, rows), default=0) if max_length is None else max_length
        matrix = np.full((len(rows), width), pad_id, np.int32)
        for index, row in enumerate(rows):
            if len(row) > width:
                raise ValueError(f"row {index} has {len(row)} ids, more than max_length={width}")
            matrix[index, : len(row)] = row
        return matrix

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote. `Tokenizer.load` reads any kind, and anyone's tokenizer.json."""
        tokenizer = load_tokenizer(read_local(path), os.fspath(path))
        if not isinstance(tokenizer, cls):
            raise InputError(f"{shown(path)} holds no {cls.__name__}: read it with Tokenizer.load")
        return tokenizer

    def _checked(self, ids: ArrayLike) -> NDArray[np.int64]:
        """One row of ids, all within the vocabulary."""
        row = np.asarray(ids)
        if row.ndim != 1 or (row.size and row.dtype.kind not in "iu"):
            raise ValueError("ids must be one row of integers")
        if row.size and not 0 <= row.min() <= row.max() < self.vocab_size:
            wrong = row.min() if row.min() < 0 else row.max()
            raise ValueError(f"id {wrong} is outside the vocabulary of {self.vocab_size}")
        return row.astype(np.int64)

    def _check_dtype(self, dtype: DTypeLike) -> None:
        if self.vocab_size > 1 << 8 * np.dtype(dtype).itemsize:
            raise ValueError(f"{np.dtype(dtype)} cannot hold the ids of a vocabulary of {self.vocab_size}")


def load_tokenizer(data: bytes, name: str) -> Tokenizer:
    """The tokenizer that a file holds. Errors call the file `name`, without the secrets of a URL."""
    data = without_bom(data)
    name = shown(name)
    if kind := read_outline(data, name).corpus_ops_tokenizer:
        if kind not in OWN_KINDS:
            raise InputError(f"{name} holds a tokenizer of the unknown kind {kind!r}")
        return class_of(kind).from_json(data, name)
    try:
        return class_of("bpe").from_json(data, name)
    except UnsupportedError as reason:
        if not importlib.util.find_spec("tokenizers"):
            raise SettingsError(
                f"{reason}. It needs the `tokenizers` library: install this project with its extra `pretrained`"
            ) from None
    return class_of("library").from_json(data, name)
