"""Classic BPE, over the characters of whitespace-separated words with an end-of-word mark."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import Tokenizer, to_utf8
from corpus_ops.tokenization.bpe.encoder import WordEncoder
from corpus_ops.tokenization.bpe.merging import MergeTable
from corpus_ops.tokenization.bytes_tokenizer import BytesTokenizer
from corpus_ops.tokenization.model_files import read_local, shown
from corpus_ops.tokenization.splitting.counting import count_words
from corpus_ops.tokenization.word_bpe import units
from corpus_ops.tokenization.word_bpe.learning import check_settings, learn_units
from corpus_ops.tokenization.word_bpe.longest_match import UnitMatcher
from corpus_ops.tokenization.word_bpe.units import END, END_MARK, Vocabulary

Method = Literal["rank", "longest"]


class WordBPETokenizer(Tokenizer):
    """Make one with `train` or `load`. Decoding returns the words of a text, with one blank between each two."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._unit_ids = vocabulary.unit_ids()
        self._below_units = BytesTokenizer(vocabulary.special_tokens)  # the same ids as far as it goes
        self._encoders: dict[str, WordEncoder] = {}
        self._method: Method = "longest" if vocabulary.merges is None else "rank"

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            type(self),
            (self._vocabulary,),
            {"cache_bytes": self.cache_bytes, "ran_out_of_pairs": self.ran_out_of_pairs},
        )

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        vocab_size: int | None = None,
        *,
        merges: int | None = None,
        special_tokens: Sequence[str] = (),
        workers: int | None = None,
    ) -> Self:
        """Learn from a stream of texts, for a number of `merges` or up to `vocab_size` (see `from_counts`)."""
        check_settings(vocab_size, merges, special_tokens)
        words, counts = count_words(texts, "whitespace", workers)
        if vocab_size is not None:
            return cls.from_counts(words, counts, vocab_size=vocab_size, special_tokens=special_tokens)
        vocabulary = learn_units(words, counts, merges=merges, special_tokens=special_tokens)
        tokenizer = cls(vocabulary)
        tokenizer.ran_out_of_pairs = vocabulary.merge_count != merges
        return tokenizer

    @classmethod
    def from_counts(
        cls,
        words: Texts,
        counts: NDArray[np.int64],
        *,
        vocab_size: int,
        special_tokens: Sequence[str],
        on_progress: Callable[[int, int], None] | None = None,
    ) -> Self:
        """Learn from the result of `WordCounter("whitespace")`.

        `vocab_size` includes the special tokens, 256 bytes and the end mark. If the characters do not fit or would take
        over half of it, they compete with the merges by frequency, and the rare ones are spelled in bytes.
        """
        vocabulary = learn_units(
            words, counts, vocab_size=vocab_size, special_tokens=special_tokens, on_progress=on_progress
        )
        tokenizer = cls(vocabulary)
        tokenizer.ran_out_of_pairs = tokenizer.vocab_size < vocab_size
        return tokenizer

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        return cls(units.read_json(data, name))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` or `export_units` wrote."""
        data = read_local(path)
        return cls.from_json(data, shown(path)) if b"{" in data[:8] else cls.load_units(path)

    @classmethod
    def load_units(cls, path: str | os.PathLike[str], special_tokens: Sequence[str] = ()) -> Self:
        """Read a units file. It has no merges, so the tokenizer segments by longest match."""
        return cls(units.read_units(read_local(path), shown(path), special_tokens))

    def export_units(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(units.write_units(self._vocabulary))

    def to_json(self) -> bytes:
        return units.write_json(self._vocabulary)

    @property
    def vocab_size(self) -> int:
        return self._below_units.vocab_size + len(self._unit_ids)

    @property
    def special_ids(self) -> Mapping[str, int]:
        return self._below_units.special_ids

    @property
    def frequencies(self) -> dict[str, int]:
        """How often each unit stands in the training text after the last merge, by its spelling in files."""
        return {units.spelling_of(unit): frequency for unit, frequency in self._vocabulary.frequencies.items()}

    def encode_texts(
        self, texts: Texts, end_id: int | None = None, dtype: DTypeLike = np.uint32
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        self._check_dtype(dtype)
        return self._encoder(self._method).encode(texts, end_id, dtype, self.cache_bytes)

    def tokenize(self, text: str, method: Method | None = None) -> list[str]:
        """The pieces of `text`, with `_` at the end of each word. A character without a unit is a piece of its own."""
        encoder = self._encoder(method or self._method)
        ids, _ = encoder.encode(Texts.of([to_utf8(text)]), None, np.int32, self.cache_bytes)
        pieces: list[str] = []
        for in_bytes, group in groupby(ids.tolist(), self._below_units.vocab_size.__gt__):
            parts = [self._text_by_id[id_] for id_ in group]
            pieces += b"".join(parts).decode() if in_bytes else [part.decode().replace(END, END_MARK) for part in parts]
        return pieces

    def decode(self, ids: ArrayLike) -> str:
        return b"".join(self._text_by_id[self._checked(ids)].tolist()).decode(errors="replace").removesuffix(END)

    def token_id(self, token: str) -> int | None:
        id_ = self._below_units.token_id(token)
        return self._unit_ids.get(units.unit_of(token)) if id_ is None else id_

    def token_bytes(self, id: int) -> bytes:
        self._checked([id])
        return self._text_by_id[id] or self._below_units.token_bytes(id)

    @cached_property
    def _text_by_id(self) -> NDArray[np.object_]:
        below_units = [b""] * len(self.special_ids) + [bytes([byte]) for byte in range(256)]
        return np.array(below_units + [unit.encode() for unit in self._unit_ids], object)

    def _encoder(self, method: Method) -> WordEncoder:
        if method not in self._encoders:
            self._encoders[method] = WordEncoder("whitespace", self._speller(method))
        return self._encoders[method]

    def _speller(self, method: Method) -> Callable[[Texts], Any]:
        ids = self._unit_ids
        merges = self._vocabulary.merges
        characters = {unit: id_ for unit, id_ in ids.items() if len(unit) == 1}
        if method == "longest":
            matched = {unit: ids[unit] for unit in self._vocabulary.matched_units()}
            return UnitMatcher(characters | matched, len(self.special_ids))
        if method != "rank":
            raise SettingsError(f"unknown method {method!r}: choose 'rank' or 'longest'")
        if merges is None:
            raise SettingsError("a tokenizer from a units file has no merges to rank: use the method 'longest'")
        spell = UnitMatcher(characters, len(self.special_ids))
        table = MergeTable([(ids[left], ids[right], ids[left + right]) for left, right in merges])
        return lambda words: table.apply(*spell(words))
