"""The tables of a recipe that belong to one stage each."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from corpus_ops.basics.section import Section
from corpus_ops.basics.sizes import parse_size
from corpus_ops.errors import SettingsError
from corpus_ops.recipe.partition_names import DEFAULT_FILENAME, partition_names

Fraction = Annotated[float, Meta(ge=0, le=1)]
_END_WORDS = ("endoftext", "eos", "eot", "eod")


class Clean(Section, frozen=True, kw_only=True):
    max_rejected: Fraction = 0.01
    nfc: bool = False
    min_chars: Annotated[int, Meta(ge=0)] = 0


class Dedup(Section, frozen=True, kw_only=True):
    near: bool = False
    similarity: Annotated[float, Meta(ge=0.5, le=1)] = 0.8
    blocklist: str | None = None


class Shuffle(Section, frozen=True, kw_only=True):
    seed: int | Literal["random"] = 42
    partitions: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    filename: Any = DEFAULT_FILENAME  # a template with {index}, or in Python a function of the index
    scope: Literal["drop", "corpus"] = "drop"
    holdout: Annotated[float, Meta(ge=0, lt=1)] = 0.0

    def __post_init__(self) -> None:
        partition_names(self.filename, min(self.partitions or 1, 1000))


class TokenizerSettings(Section, frozen=True, kw_only=True):
    kind: Literal["bpe", "word-bpe", "bytes"] = "bpe"
    vocab_size: Annotated[int, Meta(ge=2, le=1 << 21)] = 32768
    split: Literal["o200k", "gpt2", "llama3"] = "o200k"
    special_tokens: tuple[Annotated[str, Meta(min_length=1)], ...] = ("<|endoftext|>",)
    sample: str | int = "2GB"
    pretrained: str | None = None
    end_token: str | None = None

    def __post_init__(self) -> None:
        parse_size("tokenizer.sample", self.sample)
        if self.pretrained:
            return
        if not self.special_tokens or len(set(self.special_tokens)) < len(self.special_tokens):
            raise SettingsError("tokenizer.special_tokens must hold the end token, and no token twice")
        if self.end_token is not None and self.end_token not in self.special_tokens:
            raise SettingsError(f"tokenizer.end_token {self.end_token!r} is not among tokenizer.special_tokens")
        if self.evident_end_token is None:
            raise SettingsError("set tokenizer.end_token to the one of tokenizer.special_tokens that ends a document")
        if self.kind == "bpe" and self.vocab_size < (least := 256 + len(self.special_tokens)):
            raise SettingsError(f"tokenizer.vocab_size must be at least {least}: 256 bytes and the special tokens")

    @property
    def evident_end_token(self) -> str | None:
        """Of a tokenizer that we make ourselves."""
        usual = (
            token
            for token in self.special_tokens
            if re.sub(r"[\W_]", "", token).lower() in _END_WORDS or token == "</s>"
        )
        return self.end_token or next(usual, self.special_tokens[0] if len(self.special_tokens) == 1 else None)


class Tokens(Section, frozen=True, kw_only=True):
    format: Literal["megatron", "datatrove", "llm.c"] = "megatron"
