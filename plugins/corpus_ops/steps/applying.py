"""Takes a batch of documents through the steps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import Words, digests_of, text_digests
from corpus_ops.steps.candidates import Candidates, DocumentFailure
from corpus_ops.steps.contract import Measure, Measures, Rule, Step
from corpus_ops.texts import Texts, offsets_of

NO_RULE = -1
Rows = NDArray[np.intp]
# Takes a measure, the documents and a key for each. It measures only those whose key it has not met.
Remember = Callable[[Measure, Candidates, Words], Measures]


@dataclass(frozen=True)
class Prepared:
    step: Step
    measure: Measure
    rules: list[Rule]
    remember: Remember | None = None


class Application:
    """What the steps made of each document of a batch. Rules are numbered through all steps."""

    def __init__(self, steps: Sequence[Prepared], text: Texts, meta: Texts) -> None:
        count = len(text)
        self.original_digests = text_digests(text)
        self.digests = self.original_digests.copy()  # a removed document keeps the one that it came with
        self.rules = np.full(count, NO_RULE, np.int64)
        self.values = np.full(count, np.nan)  # what its rule measured
        self.details: dict[int, str] = {}
        self.seen: list[int] = []  # by step
        self.rewritten: list[int] = []
        self._documents = Candidates(text, meta)
        self._rows = np.arange(count)  # the place in the batch of each of those
        self._stale = np.zeros(count, bool)  # its text has changed since its digest was taken
        first_rule = 0
        for prepared in steps:
            self._apply(prepared, first_rule)
            first_rule += len(prepared.rules)
        self._drop_removed()
        self._refresh_digests()
        removed = self.rules != NO_RULE
        self.digests[removed] = self.original_digests[removed]
        kept = self._documents.with_scores_in_meta()
        self.text = self._spread(kept.text)  # a removed document's is empty
        self.meta = self._spread(kept.meta)

    def _apply(self, prepared: Prepared, first_rule: int) -> None:
        self._drop_removed()
        step = prepared.step
        if step.reads_meta and prepared.remember:
            self._documents = self._documents.with_scores_in_meta()
        with self._blaming(step, self._rows):
            chosen = self._chosen(step)
        self.seen.append(len(chosen))
        self.rewritten.append(0)
        if not len(chosen):
            return
        documents = self._documents.take(chosen)
        rows = self._rows[chosen]
        with self._blaming(step, rows):
            measures = self._measure(prepared, documents, rows)
        if measures.judged is not None:
            self.seen[-1] = int(measures.judged.sum())
        for number, rule in enumerate(prepared.rules, first_rule):
            failed = np.flatnonzero(rule.fails(measures) & (self.rules[rows] == NO_RULE))
            self.rules[rows[failed]] = number
            if rule.column is not None:
                self.values[rows[failed]] = measures.values[failed, rule.column]
            elif measures.details:
                self.details.update(
                    zip(rows[failed].tolist(), (measures.details[each] for each in failed), strict=True)
                )
        self._take_effect(step, measures, documents, chosen)

    @staticmethod
    @contextmanager
    def _blaming(step: Step, rows: Rows) -> Iterator[None]:
        try:
            yield
        except DocumentFailure as failure:
            raise DocumentFailure(int(rows[failure.row]), f"the step {step.reason} {failure.cause}") from None

    def _chosen(self, step: Step) -> Rows:
        if not step.languages:
            return np.arange(len(self._documents))
        return np.flatnonzero([language in step.languages for language in self._documents.values_of("language")])

    def _measure(self, prepared: Prepared, documents: Candidates, rows: Rows) -> Measures:
        if prepared.remember is None:
            return prepared.measure(documents)
        self._refresh_digests()
        keys = self.digests[rows, :2]
        if prepared.step.reads_meta:
            keys = keys ^ text_digests(documents.meta)[:, 2:]
        return prepared.remember(prepared.measure, documents, keys)

    def _take_effect(self, step: Step, measures: Measures, documents: Candidates, chosen: Rows) -> None:
        text, meta = self._documents.text, self._documents.meta
        if measures.text is not None and measures.text is not documents.text:
            changed = self._rows[chosen[documents.text.differs_from(measures.text)]]
            self._stale[changed] = True
            self.rewritten[-1] = int((self.rules[changed] == NO_RULE).sum())
            text = text.with_replaced(chosen, measures.text)
        if measures.meta:
            meta = meta.with_replaced(chosen[list(measures.meta)], Texts.of(list(measures.meta.values())))
        scores = dict(self._documents.scores)
        for name, values in step.scores(measures).items():
            scores[name] = scores[name].copy() if name in scores else np.full(len(text), None, object)
            scores[name][chosen] = values
        self._documents = Candidates(text, meta, scores)

    def _drop_removed(self) -> None:
        alive = np.flatnonzero(self.rules[self._rows] == NO_RULE)
        self._documents = self._documents.take(alive)
        self._rows = self._rows[alive]

    def _refresh_digests(self) -> None:
        stale = np.flatnonzero(self._stale[self._rows])
        self.digests[self._rows[stale]] = digests_of(self._documents.text.views(stale))
        self._stale[:] = False

    def _spread(self, texts: Texts) -> Texts:
        if len(texts) == len(self.rules):
            return texts
        sizes = np.zeros(len(self.rules), np.int64)
        sizes[self._rows] = texts.sizes
        return Texts(texts.data, offsets_of(sizes) + texts.offsets[0])
