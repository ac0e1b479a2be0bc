"""Calls the user's function or class on documents."""

import inspect
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import ujson

from corpus_ops.errors import SettingsError
from corpus_ops.steps.candidates import Candidates, DocumentFailure, members_of, parse_meta
from corpus_ops.steps.contract import Measures
from corpus_ops.steps.own.bundle import import_from
from corpus_ops.texts import Texts

if TYPE_CHECKING:
    from corpus_ops.steps.own.own_step import OwnStep

_BATCH_SIZE = 256
_UNREAD: Any = object()


class Document:
    """What the user's step is given. Its `text` and `meta` are decoded only if they are asked for."""

    __slots__ = ("_documents", "_meta", "_new_text", "_row", "_text")

    def __init__(self, documents: Candidates, row: int) -> None:
        self._documents = documents
        self._row = row
        self._text: str | None = None
        self._new_text: str | None = None
        self._meta = _UNREAD

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = self._documents.text[self._row].decode()
        return self._text

    @text.setter
    def text(self, text: str) -> None:
        self._text = self._new_text = text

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


class Caller:
    """The user's code is loaded when the first document needs it, and is never called from two threads at once."""

    def __init__(self, step: "OwnStep", bundle: Any) -> None:
        self._step = step
        self._bundle = bundle
        self._lock = threading.Lock()
        self._call: Callable[[Any], Any] | None = None
        self._batch_size = 0  # a function takes one document, not a list

    def __call__(self, documents: Candidates) -> Measures:
        kept = np.ones((len(documents), 1))
        texts: dict[int, bytes] = {}
        metas: dict[int, bytes] = {}
        every_row = range(len(documents))
        with self._lock:
            call = self._call or self._load()
            answers = (
                self._of_batches(call, documents) if self._batch_size else self._of_each(call, documents, every_row)
            )
            for row, (document, answer) in enumerate(answers):
                if answer is not True or document._new_text is not None:
                    text = _new_text(row, document, answer)
                    if text is not None:
                        texts[row] = text
                    elif not answer:
                        kept[row] = 0
                        continue
                if document._meta is not _UNREAD and (meta := _new_meta(row, document, documents.meta[row])):
                    metas[row] = meta
        text_of_all = documents.text.with_replaced(np.array(list(texts), np.intp), Texts.of(list(texts.values())))
        return Measures(kept, ["False"] * len(kept), text=text_of_all, meta=metas)

    def _load(self) -> Callable[[Any], Any]:
        module, _, attribute = self._step.use.partition(":")
        try:
            found: Any = getattr(import_from(self._bundle, module, self._step.folder), attribute)
            self._refuse_shadowed_arguments(found)
            if isinstance(found, type):
                self._call = found(**self._step.options)
                self._batch_size = max(1, int(getattr(self._call, "batch_size", _BATCH_SIZE)))
            else:
                inspect.signature(found).bind("a document", **self._step.options)
                self._call = partial(found, **self._step.options)
        except SettingsError:
            raise
        except (Exception, SystemExit) as error:
            raise SettingsError(f"the step {self._step.use} cannot be loaded:\n{_traceback(error)}") from None
        if not callable(self._call):
            raise SettingsError(f"the class {self._step.use} needs a method __call__(self, documents)")
        return self._call

    def _refuse_shadowed_arguments(self, function: Any) -> None:
        """A key that every step takes is not passed on, though the user may have meant it for their function."""
        parameters = inspect.signature(function).parameters
        for key in ("version", "sources", "languages", "name"):
            if key in parameters and key not in self._step.options and getattr(self._step, key):
                raise SettingsError(
                    f"the step {self._step.use} has an argument `{key}`, which is also a key of every step:"
                    f" pass it as `options.{key}`"
                )

    def _of_each(self, call: Callable[[Any], Any], documents: Candidates, rows: range) -> Any:
        for row in rows:
            document = Document(documents, row)
            try:
                answer = call(document)
            except (Exception, SystemExit) as error:
                raise DocumentFailure(row, f"raised:\n{_traceback(error)}") from None
            yield document, answer

    def _of_batches(self, call: Callable[[Any], Any], documents: Candidates) -> Any:
        for start in range(0, len(documents), self._batch_size):
            rows = range(start, min(start + self._batch_size, len(documents)))
            batch = [Document(documents, row) for row in rows]
            given = list(batch)
            try:
                answers = list(call(given))
            except (Exception, SystemExit) as error:
                # One at a time, to find the document at fault.
                for _ in self._of_each(lambda document: list(call([document])), documents, rows):
                    pass
                raise DocumentFailure(start, f"raised on the batch that starts here:\n{_traceback(error)}") from None
            if len(given) == len(batch) and given != batch:
                raise DocumentFailure(
                    start, "changed the order of its batch: sort a copy, and answer in the given order"
                )
            if len(answers) != len(batch):
                raise DocumentFailure(start, f"gave {len(answers)} answers for a batch of {len(batch)} documents")
            yield from zip(batch, answers, strict=True)


def _new_text(row: int, document: Document, answer: Any) -> bytes | None:
    if not isinstance(answer, bool | np.bool_ | str):
        raise DocumentFailure(row, f"returned {answer!r:.80}: return True to keep, False to remove, or the new text")
    text = answer if isinstance(answer, str) else document._new_text if answer else None
    if text is None:
        return None
    if not isinstance(text, str):
        raise DocumentFailure(row, f"set the text to {text!r:.80}, which is no str")
    return b"" if text.isspace() else text.encode(errors="replace")


def _as_object(meta: Any) -> dict[str, Any]:
    if isinstance(meta, dict):
        return meta
    return {} if meta is None else {"meta": meta}


def _new_meta(row: int, document: Document, before: bytes) -> bytes | None:
    """None if it is unchanged. What is unchanged stays as it was written, to the last digit."""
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


def _traceback(error: BaseException) -> str:
    """Without the frame of ours that caught it."""
    frames = error.__traceback__.tb_next if error.__traceback__ else None
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
