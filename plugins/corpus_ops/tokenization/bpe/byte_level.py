"""Byte-level BPE, as GPT-2, Llama 3 and GPT-4o use it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Ids, Offsets
from corpus_ops.tokenization.base import Tokenizer
from corpus_ops.tokenization.bpe.encoder import WordEncoder
from corpus_ops.tokenization.bpe.merging import MergeTable
from corpus_ops.tokenization.tokenizer_json import SPLIT_PATTERNS, bytes_of, piece_of, read_bpe, write_bpe

END_OF_TEXT = "<|endoftext|>"


class BPETokenizer(Tokenizer):
    """Make one with `train` or `load`. Its file is a tokenizer.json, and its ids are those of `tokenizers`."""

    def __init__(self, tokenizer_json: bytes, name: str = "tokenizer.json") -> None:
        bpe = read_bpe(tokenizer_json, name)
        self.split = bpe.split
        self._json = tokenizer_json
        self._ids = bpe.ids | bpe.special_ids
        self._vocab_size = max(self._ids.values()) + 1
        byte_ids = np.array([bpe.ids.get(piece_of(bytes([byte])), -1) for byte in range(256)], np.int32)
        merges = np.array(bpe.merges, np.int64).T
        # Other trainers may give a special token's id to text as well. It must then decode as that text.
        in_text = np.zeros(self._vocab_size, bool)
        in_text[byte_ids[byte_ids >= 0]] = in_text[merges[:, 2]] = True
        self._special_ids = {token: id_ for token, id_ in bpe.special_ids.items() if not in_text[id_]}
        table = MergeTable(merges)
        lacks_bytes = byte_ids.min() < 0

        def spell(words: Texts) -> tuple[Ids, Offsets]:
            start, stop = words.offsets[0], words.offsets[-1]
            symbols = byte_ids.take(words.data[start:stop])
            offsets = words.offsets - start
            if lacks_bytes:  # `tokenizers` passes over a byte that has no token
                offsets = offsets - np.flatnonzero(symbols < 0).searchsorted(offsets)
                symbols = symbols[symbols >= 0]
            return table.apply(symbols, offsets)

        self._encoder = WordEncoder(bpe.split, spell, _whole_words(bpe.ids) if bpe.ignore_merges else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._json,), {"cache_bytes": self.cache_bytes, "ran_out_of_pairs": self.ran_out_of_pairs}

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        return cls(data, name)

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        vocab_size: int = 32768,
        split: str = "o200k",
        special_tokens: Sequence[str] = (END_OF_TEXT,),
        workers: int | None = None,
    ) -> Self:
        """Learn from a stream of texts, read once. `vocab_size` includes the special tokens and the 256 bytes."""
        from corpus_ops.tokenization.splitting.counting import count_words

        check_settings(vocab_size, split, special_tokens)
        words, counts = count_words(texts, split, workers)
        return cls.from_counts(words, counts, vocab_size=vocab_size, split=split, special_tokens=special_tokens)

    @classmethod
    def from_counts(
        cls,
        words: Texts,
        counts: NDArray[np.int64],
        *,
        vocab_size: int,
        split: str,
        special_tokens: Sequence[str],
        on_progress: Callable[[int, int], None] | None = None,
    ) -> Self:
        """Learn from a `WordCounter`'s result. `on_progress(done, total)` counts merges."""
        from corpus_ops.tokenization.bpe.training import learn_byte_merges

        check_settings(vocab_size, split, special_tokens)
        tokens, pairs = learn_byte_merges(
            words, counts, vocab_size, special_tokens=special_tokens, on_progress=on_progress
        )
        pieces = [*special_tokens, *map(piece_of, tokens)]
        merges = [(pieces[left], pieces[right]) for left, right in pairs]
        # The file has one id for each spelling, so text stays text only if no merge leads to a special token.
        reserved = set(special_tokens)
        merges = [merge for merge in merges if reserved.isdisjoint((*merge, merge[0] + merge[1]))]
        tokenizer = cls(write_bpe(split, special_tokens, pieces[len(special_tokens) :], merges))
        tokenizer.ran_out_of_pairs = len(pieces) < vocab_size
        return tokenizer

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
        return self._encoder.encode(texts, end_id, dtype, self.cache_bytes)

    def tokenize(self, text: str) -> list[str]:
        """The pieces of `text` as the file spells them: a character for each byte, such as `Ġ` for a blank."""
        return [self._pieces[id_] for id_ in self.encode(text).tolist()]

    def decode(self, ids: ArrayLike) -> str:
        return b"".join(self._text_by_id[self._checked(ids)].tolist()).decode(errors="replace")

    def token_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def token_bytes(self, id: int) -> bytes:
        self._checked([id])
        return self._text_by_id[id] or self._pieces.get(id, "").encode()

    def to_json(self) -> bytes:
        return self._json

    @cached_property
    def _pieces(self) -> dict[int, str]:
        return {id_: piece for piece, id_ in self._ids.items()}

    @cached_property
    def _text_by_id(self) -> NDArray[np.object_]:
        texts = np.full(self._vocab_size, b"", object)
        for piece, id_ in self._ids.items():
            if piece not in self._special_ids:
                texts[id_] = bytes_of(piece) or piece.encode()
        return texts


def check_settings(vocab_size: int, split: str, special_tokens: Sequence[str]) -> None:
    """Refuse what cannot be trained, before any text is read."""
    if split not in SPLIT_PATTERNS:
        raise SettingsError(f"unknown split {split!r}: choose one of {', '.join(SPLIT_PATTERNS)}")
    if isinstance(special_tokens, str) or "" in special_tokens or len(set(special_tokens)) < len(special_tokens):
        raise SettingsError("special_tokens must be a list of tokens, none empty and none twice")
    for token in special_tokens:
        if len(bytes_of(token) or b"") == 1:
            raise SettingsError(f"the special token {token!r} is also the name of a byte: choose a longer one")
    if not 256 + len(special_tokens) <= vocab_size <= 1 << 21:
        raise SettingsError(
            f"vocab_size must be from {256 + len(special_tokens)} (256 bytes and the special tokens) to {1 << 21}"
        )


def _whole_words(ids: dict[str, int]) -> tuple[Texts, Ids]:
    """Under `ignore_merges`, a word that is in the vocabulary is one token. No word of UTF-8 holds 0xFF."""
    words = {word: id_ for piece, id_ in ids.items() if (word := bytes_of(piece)) and 0xFF not in word}
    return Texts.of(list(words)), np.array(list(words.values()), np.int32)
