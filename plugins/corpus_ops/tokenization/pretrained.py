"""Fetches someone else's tokenizer as a tokenizer.json, and finds out which token ends a document."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.tokenization import older_formats
from corpus_ops.tokenization.model_files import (
    SETTINGS_FILES,
    TOKENIZER_FILE,
    FolderFiles,
    HubFiles,
    ModelFiles,
    refuse_url,
)
from corpus_ops.tokenization.tokenizer_json import read_outline, without_bom

_USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "EOS")
# Settings beside a file of another name may well be another tokenizer's.
_USUAL_FILES = (TOKENIZER_FILE, *(name for pair in older_formats.PAIR_NAMES for name in pair))
_FILE_SUFFIXES = (".json", ".txt", ".bpe", ".model")


def fetch_pretrained(name_or_path: str, end_token: str | None) -> tuple[bytes, str]:
    """The tokenizer file and the end token of a local file or folder, or of a model on the Hugging Face Hub."""
    files, filename = _locate(name_or_path)
    data = without_bom(_read_tokenizer(files, filename))
    name = files.name_of(filename)
    special, ids = _vocabulary(data, name)

    if end_token is not None:
        if end_token not in ids:
            raise SettingsError(f"tokenizer.end_token {end_token!r} is not a token of {name}{_hint(special)}")
        return data, end_token
    if filename in _USUAL_FILES:
        for token in _declared_end_tokens(files, ids):
            return data, token
    if len(usual := [token for token in _USUAL_END_TOKENS if token in special]) == 1:
        return data, usual[0]
    raise SettingsError(f"{name} does not say which token ends a document: set tokenizer.end_token{_hint(special)}")


def _locate(name_or_path: str) -> tuple[ModelFiles, str]:
    """Where the tokenizer's files are, and the one that is meant."""
    refuse_url(name_or_path)
    path = Path(name_or_path)
    files: ModelFiles
    if os.path.isdir(path):  # noqa: PTH112 - pathlib would raise for a name that is too long, and show it
        files = FolderFiles(str(path))
    elif os.path.exists(path) or path.is_absolute() or path.suffix in _FILE_SUFFIXES:  # noqa: PTH110
        return FolderFiles(str(path.parent)), path.name
    else:
        files = HubFiles(name_or_path)
    for filename in (*_USUAL_FILES, *older_formats.SENTENCEPIECE_NAMES):
        if files.read(filename) is not None:
            return files, filename
    raise InputError(
        f"tokenizer.pretrained: {files.name_of(TOKENIZER_FILE)} does not exist, and neither does vocab.json. "
        "Give the path of a file that has another name"
    )


def _read_tokenizer(files: ModelFiles, filename: str) -> bytes:
    if (data := files.read(filename)) is None:
        raise InputError(f"tokenizer.pretrained: {files.name_of(filename)} does not exist")
    if older_formats.is_sentencepiece(data):
        raise older_formats.sentencepiece_error(files, filename)
    if (pair := older_formats.pair_of(filename)) and not _is_whole_tokenizer(data):
        return older_formats.read_pair(files, *pair)
    return data


def _is_whole_tokenizer(data: bytes) -> bool:
    """In a vocabulary, "model" is a token, and has a number."""
    try:
        return not bytes(read_outline(data, "").model).isdigit()
    except InputError:
        return False


def _vocabulary(data: bytes, name: str) -> tuple[list[str], dict[str, int]]:
    """The special tokens, and the id of every token."""
    outline = read_outline(data, name)
    if outline.corpus_ops_tokenizer:
        from corpus_ops.tokenization.base import load_tokenizer

        special_ids = dict(load_tokenizer(data, name).special_ids)
        return list(special_ids), special_ids
    match msgspec.json.decode(outline.model):
        case {"vocab": dict(ids)}:
            pass
        case {"vocab": list(scored)} if all(isinstance(row, list) and row for row in scored):
            ids = {str(row[0]): id_ for id_, row in enumerate(scored)}
        case _:
            raise InputError(f"{name} is not a tokenizer file: its model has no vocabulary")
    special = [token.content for token in outline.added_tokens if token.special]
    return special, ids | {token.content: token.id for token in outline.added_tokens}


def _declared_end_tokens(files: ModelFiles, ids: dict[str, int]) -> Iterator[str]:
    for filename in SETTINGS_FILES:
        match files.read_object(filename):
            case {"eos_token": str(token) | {"content": str(token)}} if token in ids:
                yield token
            case {"eos_token_id": int(wanted) | [int(wanted)]}:
                yield from (token for token, id_ in ids.items() if id_ == wanted)


def _hint(special: list[str]) -> str:
    return f". Its special tokens include {', '.join(special[:8])}" if special else ""
