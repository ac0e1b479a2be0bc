"""The envelope of every manifest and log entry: JSON that carries its format version and its own hash."""

import hashlib
from typing import TypeVar

import msgspec

from corpus_ops.errors import SettingsError
from corpus_ops.store.layout import FORMAT_VERSION

T = TypeVar("T")


class _Version(msgspec.Struct):
    format: int


class _Envelope(_Version):
    sha256: str
    body: msgspec.Raw


def seal(content: object) -> bytes:
    body = msgspec.json.encode(content, order="deterministic")
    envelope = _Envelope(FORMAT_VERSION, hashlib.sha256(body).hexdigest(), msgspec.Raw(body))
    return msgspec.json.encode(envelope) + b"\n"


def unseal(url: str, data: bytes, kind: type[T]) -> T | None:
    """The content, or None if it is damaged. Formats only ever add fields, so one reader opens all earlier ones."""
    try:
        version = msgspec.json.decode(data, type=_Version).format
        if version > FORMAT_VERSION:
            raise SettingsError(
                f"{url} has store format version {version}, and this corpus-ops reads up to version "
                f"{FORMAT_VERSION}: upgrade corpus-ops"
            )
        envelope = msgspec.json.decode(data, type=_Envelope)
        if version > 0 and hashlib.sha256(envelope.body).hexdigest() == envelope.sha256:
            return msgspec.json.decode(envelope.body, type=kind)
    except (msgspec.DecodeError, UnicodeError):
        pass
    return None
