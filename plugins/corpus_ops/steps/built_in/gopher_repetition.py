"""Gopher's rules against repeated lines, paragraphs and runs of words."""

from collections.abc import Mapping

from corpus_ops.steps.contract import Measure, Measures
from corpus_ops.steps.inputs import Loaded
from corpus_ops.steps.quality import limits
from corpus_ops.steps.rule_sets import rule_set


class GopherRepetition(rule_set(limits.GOPHER_REPETITION), frozen=True, kw_only=True):  # type: ignore[misc,call-arg]
    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.quality.repetition import measure

        return lambda documents: Measures(measure(documents.text))


STEP = GopherRepetition
