"""Gopher's rules on words, signs and lines."""

from collections.abc import Mapping

from corpus_ops.steps.contract import Measure, Measures
from corpus_ops.steps.inputs import Loaded
from corpus_ops.steps.quality import limits
from corpus_ops.steps.rule_sets import rule_set


class GopherQuality(rule_set(limits.GOPHER_QUALITY), frozen=True, kw_only=True):  # type: ignore[misc,call-arg]
    stop_words: tuple[str, ...] = limits.STOP_WORDS

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.quality.word_statistics import measure

        return lambda documents: Measures(measure(documents.text, self.stop_words))


STEP = GopherQuality
