"""Fetches someone else's tokenizer.json, and finds out which token ends a document."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from corpus_ops.errors import InputError, SettingsError, TransientError
from corpus_ops.tokenization.tokenizer_json import read_outline, without_bom

TOKENIZER_FILE = "tokenizer.json"
_SIDE_FILES = ("tokenizer_config.json", "special_tokens_map.json", "config.json")
_USUAL_END_TOKENS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "EOS")
Read = Callable[[str], bytes | None]  # a file of the model by name, if it has one


def fetch_pretrained(name_or_path: str, end_token: str | None) -> tuple[bytes, str]:
    """The tokenizer file and the end token of a local file or folder, or of a model on the Hugging Face Hub."""
    path = Path(name_or_path)
    if path.exists() or path.is_absolute() or path.suffix == ".json":
        folder, filename = (path, TOKENIZER_FILE) if path.is_dir() else (path.parent, path.name)
        read, name = _from_folder(folder), str(folder / filename)
        # Settings beside a file of another name may well be another tokenizer's.
        side_files = _SIDE_FILES if filename == TOKENIZER_FILE else ()
    else:
        read, filename, side_files = _from_hub(name_or_path), TOKENIZER_FILE, _SIDE_FILES
        name = f"{name_or_path}/{filename}"
    if (data := read(filename)) is None:
        raise InputError(f"tokenizer.pretrained: {name} does not exist")
    data = without_bom(data)
    special, ids = _vocabulary(data, name)

    if end_token is not None:
        if end_token not in ids:
            raise SettingsError(f"tokenizer.end_token {end_token!r} is not a token of {name}{_hint(special)}")
        return data, end_token
    for token in _declared_end_tokens(read, side_files, ids):
        return data, token
    if len(usual := [token for token in _USUAL_END_TOKENS if token in special]) == 1:
        return data, usual[0]
    raise SettingsError(f"{name} does not say which token ends a document: set tokenizer.end_token{_hint(special)}")


def _vocabulary(data: bytes, name: str) -> tuple[list[str], dict[str, int]]:
    """The special tokens, and the id of every token."""
    outline = read_outline(data, name)
    if outline.corpus_ops_tokenizer:
        from corpus_ops.tokenization.loading import load_tokenizer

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


def _declared_end_tokens(read: Read, side_files: tuple[str, ...], ids: dict[str, int]) -> Iterator[str]:
    for filename in side_files:
        try:
            settings = json.loads(read(filename) or b"{}")
        except ValueError as error:
            raise InputError(f"the {filename} beside the tokenizer is not JSON: {error}") from None
        match settings:
            case {"eos_token": str(token) | {"content": str(token)}} if token in ids:
                yield token
            case {"eos_token_id": int(wanted) | [int(wanted)]}:
                yield from (token for token, id_ in ids.items() if id_ == wanted)


def _hint(special: list[str]) -> str:
    return f". Its special tokens include {', '.join(special[:8])}" if special else ""


def _from_folder(folder: Path) -> Read:
    def read(filename: str) -> bytes | None:
        try:
            return (folder / filename).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"cannot read {folder / filename}: {error.strerror}") from None

    return read


def _from_hub(model: str) -> Read:
    from huggingface_hub import errors, hf_hub_download

    def read(filename: str) -> bytes | None:
        try:
            return Path(hf_hub_download(model, filename)).read_bytes()
        except errors.HFValidationError:
            raise SettingsError(f"tokenizer.pretrained {model!r} is neither a file nor the name of a model") from None
        except Exception as error:  # the Hub's client lets the errors of its HTTP library through
            cause: Any = error.__cause__ or error if isinstance(error, errors.LocalEntryNotFoundError) else error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status not in (400, 401, 403, 404, 410):
                reason = f"HTTP {status}" if status else type(cause).__name__
                raise TransientError(f"cannot fetch {filename} of {model} from the Hub: {reason}") from None
            if filename != TOKENIZER_FILE or isinstance(cause, errors.RemoteEntryNotFoundError):
                return None
            raise InputError(
                f"tokenizer.pretrained {model!r} is no local file, and the Hub answers HTTP {status}: "
                "check the name, and for a private or gated model set HF_TOKEN"
            ) from None

    return read
