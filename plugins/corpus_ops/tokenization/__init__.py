"""Tokenizers that work in the pipeline and on their own. Each is imported when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus_ops.tokenization.base import Tokenizer, load_tokenizer
    from corpus_ops.tokenization.bpe.byte_level import BPETokenizer
    from corpus_ops.tokenization.bytes_tokenizer import BytesTokenizer
    from corpus_ops.tokenization.word_bpe.word_level import WordBPETokenizer

__all__ = ["BPETokenizer", "BytesTokenizer", "Tokenizer", "WordBPETokenizer", "load_tokenizer"]
_MODULES = {
    "BPETokenizer": "bpe.byte_level",
    "BytesTokenizer": "bytes_tokenizer",
    "Tokenizer": "base",
    "WordBPETokenizer": "word_bpe.word_level",
    "load_tokenizer": "base",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
