"""Calls the user's function or class on documents."""

import inspect
import threading
import traceback
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from corpus_ops.errors import SettingsError
from corpus_ops.steps.candidates import Candidates, DocumentFailure
from corpus_ops.steps.contract import Measures
from corpus_ops.steps.own.bundle import import_from
from corpus_ops.steps.own.document import Document, new_meta, new_text
from corpus_ops.texts import Texts

if TYPE_CHECKING:
    from corpus_ops.steps.own.own_step import OwnStep

_BATCH_SIZE = 256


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
                if answer is not True or document.assigned_text is not None:
                    text = new_text(row, document, answer)
                    if text is not None:
                        texts[row] = text
                    elif not answer:
                        kept[row] = 0
                        continue
                if meta := new_meta(row, document):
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


def _traceback(error: BaseException) -> str:
    """Without the frame of ours that caught it."""
    frames = error.__traceback__.tb_next if error.__traceback__ else None
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
