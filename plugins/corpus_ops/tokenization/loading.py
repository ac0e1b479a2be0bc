"""Opens a tokenizer file of any kind."""

import importlib.util

from corpus_ops import tokenization
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.tokenization.base import Tokenizer
from corpus_ops.tokenization.tokenizer_json import UnsupportedError, read_outline, without_bom

_OWN_KINDS = {"bytes": "BytesTokenizer", "word-bpe": "WordBPETokenizer"}


def load_tokenizer(data: bytes, name: str) -> Tokenizer:
    """The tokenizer that a file holds. Errors call the file `name`."""
    data = without_bom(data)
    if kind := read_outline(data, name).corpus_ops_tokenizer:
        if kind not in _OWN_KINDS:
            raise InputError(f"{name} holds a tokenizer of the unknown kind {kind!r}")
        return getattr(tokenization, _OWN_KINDS[kind]).from_json(data, name)
    try:
        return tokenization.BPETokenizer(data, name)
    except UnsupportedError as reason:
        if not importlib.util.find_spec("tokenizers"):
            raise SettingsError(
                f"{reason}. It needs the `tokenizers` library: install this project with its extra `pretrained`"
            ) from None
    from corpus_ops.tokenization.library_tokenizer import LibraryTokenizer

    return LibraryTokenizer(data, name)
