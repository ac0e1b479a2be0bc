"""The files of one model, in a folder or on the Hugging Face Hub."""

import json
import os
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from corpus_ops.basics.redaction import redact, scrub
from corpus_ops.errors import InputError, SettingsError, TransientError

TOKENIZER_FILE = "tokenizer.json"
SETTINGS_FILES = ("tokenizer_config.json", "special_tokens_map.json", "config.json")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# What is left of a URL's user and password when its scheme is missing, or it was taken for a path.
_USER_INFO = re.compile(r"(?<=\w:/)[^/]+@|[^/:]+:[^/]*@")


def shown(address: str | os.PathLike[str]) -> str:
    """A path, URL or model name as messages may show it."""
    return _USER_INFO.sub("", scrub(redact(os.fspath(address).strip())))


def refuse_url(address: str | os.PathLike[str]) -> None:
    if _URL.search(os.fspath(address)):
        raise SettingsError(
            f"a tokenizer is not read from a URL, as {shown(address)} is: download the file and give its path. "
            'For a model on the Hugging Face Hub, set tokenizer.pretrained to its name, like "openai-community/gpt2"'
        )


def read_local(path: str | os.PathLike[str]) -> bytes:
    refuse_url(path)
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise OSError(error.errno, error.strerror, shown(path)) from None


class ModelFiles(ABC):
    def __init__(self, location: str) -> None:
        self.location = location

    @abstractmethod
    def read(self, filename: str) -> bytes | None:
        """None if the model has no such file."""

    def name_of(self, filename: str) -> str:
        return shown(Path(self.location, filename))

    def read_object(self, filename: str) -> dict[str, Any]:
        """A JSON file's fields, or none if there is no such file."""
        try:
            fields = json.loads(self.read(filename) or b"{}")
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name_of(filename)} is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise InputError(f"{self.name_of(filename)} holds no JSON object")
        return fields


class FolderFiles(ModelFiles):
    def read(self, filename: str) -> bytes | None:
        try:
            return Path(self.location, filename).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"cannot read {self.name_of(filename)}: {error.strerror}") from None


class HubFiles(ModelFiles):
    def read(self, filename: str) -> bytes | None:
        from huggingface_hub import errors, hf_hub_download

        model = shown(self.location)
        try:
            return Path(hf_hub_download(self.location, filename)).read_bytes()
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
