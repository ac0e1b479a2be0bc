"""A document as the user's step sees it, and what the step has made of it."""

from typing import Any

import numpy as np
import ujson

from corpus_ops.steps.candidates import Candidates, DocumentFailure, members_of, parse_meta

_UNREAD: Any = object()


class Document:
    """What the user's step is given. Its `text` and `meta` are decoded only if they are asked for."""

    __slots__ = ("_documents", "_meta", "_row", "_text", "assigned_text")

    def __init__(self, documents: Candidates, row: int) -> None:
        self._documents = documents
        self._row = row
        self._text: str | None = None
        self.assigned_text: str | None = None
        self._meta = _UNREAD

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = self._documents.text[self._row].decode()
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = self.assigned_text = text

    @property
    def meta(self) -> Any:
        if self._meta is _UNREAD:
            self._meta = _as_object(parse_meta(self._documents.meta[self._row]))
        return self._meta

    @meta.setter
    def meta(self, meta: Any) -> None:
        self._meta = meta

    def __repr__(self) -> str:
        return f"Document(text={self.text[:60]!r}, meta={self.meta!r})"


def new_text(row: int, document: Document, answer: Any) -> bytes | None:
    if not isinstance(answer, bool | np.bool_ | str):
        raise DocumentFailure(row, f"returned {answer!r:.80}: return True to keep, False to remove, or the new text")
    text = answer if isinstance(answer, str) else document.assigned_text if answer else None
    if text is None:
        return None
    if not isinstance(text, str):
        raise DocumentFailure(row, f"set the text to {text!r:.80}, which is no str")
    return b"" if text.isspace() else text.encode(errors="replace")


def _as_object(meta: Any) -> dict[str, Any]:
    if isinstance(meta, dict):
        return meta
    return {} if meta is None else {"meta": meta}


def new_meta(row: int, document: Document) -> bytes | None:
    """None if it is unchanged. What is unchanged stays as it was written, to the last digit."""
    if document._meta is _UNREAD:
        return None
    before = document._documents.meta[row]
    old = _as_object(parse_meta(before))
    try:
        written = _written(document.meta)
        if written == _written(old):
            return None
        if not isinstance(document.meta, dict) or not (members := members_of(before)):
            return written
        parts = [
            _written(name) + b":" + bytes(members[name])
            if name in members and _written(value) == _written(old[name])
            else _written({name: value})[1:-1]
            for name, value in document.meta.items()
        ]
    except (TypeError, ValueError, OverflowError, AttributeError) as error:
        raise DocumentFailure(row, f"put something into the metadata that JSON cannot hold: {error}") from None
    return b"{" + b",".join(parts) + b"}"


def _written(meta: Any) -> bytes:
    text = ujson.dumps(meta, ensure_ascii=False, escape_forward_slashes=False, default=lambda value: value.tolist())
    return text.encode(errors="backslashreplace")
