"""The class of each kind of tokenizer, by import path: a kind costs nothing until it is used."""

import pkgutil
from typing import Any

# A file of these kinds names its own.
OWN_KINDS = {
    "bytes": "corpus_ops.tokenization.bytes_tokenizer:BytesTokenizer",
    "word-bpe": "corpus_ops.tokenization.word_bpe.word_level:WordBPETokenizer",
}
_TOKENIZER_JSON_KINDS = {
    "bpe": "corpus_ops.tokenization.bpe.byte_level:BPETokenizer",
    "library": "corpus_ops.tokenization.library_tokenizer:LibraryTokenizer",
}


def class_of(kind: str) -> Any:
    """A subclass of `Tokenizer`, with a class method `from_json(data, name)`."""
    return pkgutil.resolve_name((OWN_KINDS | _TOKENIZER_JSON_KINDS)[kind])
