"""Counts what the steps of one job did, and keeps an example for each rule."""

import numpy as np

from corpus_ops.stages.curate.pieces import Piece
from corpus_ops.steps.applying import Prepared
from corpus_ops.steps.candidates import Candidates
from corpus_ops.store.index_rows import RULE_SHIFT, reasons_of
from corpus_ops.store.manifests import Reason
from corpus_ops.store.step_results import Removals, Removed, RuleCounts, StepCounts, found_text
from corpus_ops.texts import Texts

_EXAMPLE_CHARACTERS = 300


class StepCounter:
    def __init__(self, steps: list[Prepared]) -> None:
        """`steps` are the recipe's, which come first among those that a piece went through."""
        self._steps = steps
        self._seen = np.zeros(len(steps), np.int64)
        self._rewritten = np.zeros(len(steps), np.int64)
        self._removed = np.zeros(sum(len(each.rules) for each in steps), np.int64)
        self._examples: dict[int, Removed] = {}

    def add(self, piece: Piece) -> Removals:
        applied = piece.applied
        self._seen += np.array(applied.seen[: len(self._steps)], np.int64)
        self._rewritten += np.array(applied.rewritten[: len(self._steps)], np.int64)
        removed = np.flatnonzero(reasons_of(piece.rows) == Reason.REMOVED)
        rules = piece.rows["reason"][removed] >> RULE_SHIFT
        self._removed += np.bincount(rules, minlength=len(self._removed))
        values = zip(removed.tolist(), applied.values[removed].tolist(), strict=True)
        found: list[float | str] = [applied.details.get(row, "") if np.isnan(value) else value for row, value in values]
        for rule, first in zip(*np.unique(rules, return_index=True), strict=True):
            if rule not in self._examples:
                self._examples[int(rule)] = self._example(piece, int(removed[first]), found[first])
        return Removals(piece.rows["row"][removed].tolist(), found)

    def counts(self) -> list[StepCounts]:
        counts = []
        numbers = iter(range(len(self._removed)))
        for prepared, seen, rewritten in zip(self._steps, self._seen.tolist(), self._rewritten.tolist(), strict=True):
            rules = [
                RuleCounts(
                    name=rule.name,
                    measures=rule.measures,
                    limit=rule.limit,
                    removed=int(self._removed[number]),
                    examples=[self._examples[number]] if number in self._examples else [],
                )
                for rule, number in zip(prepared.rules, numbers, strict=False)
            ]
            counts.append(StepCounts(name=prepared.step.reason, seen=seen, rewritten=rewritten, rules=rules))
        return counts

    def _example(self, piece: Piece, row: int, found: float | str) -> Removed:
        text = piece.original.slice(row, row + 1)
        for prepared in self._steps:
            if prepared.step.hides:
                text = prepared.measure(Candidates(text, Texts.of([b"{}"]))).text or text
        start = text[0][: 4 * _EXAMPLE_CHARACTERS].decode(errors="ignore")[:_EXAMPLE_CHARACTERS]
        return Removed(piece.rows["digest"][row].tobytes(), start, found_text(found))
