"""FineWeb's own rules on lines."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from corpus_ops.steps.contract import Measure, Measures
from corpus_ops.steps.inputs import Loaded
from corpus_ops.steps.quality import limits
from corpus_ops.steps.rule_sets import rule_set


class FineWeb(rule_set(limits.FINEWEB), frozen=True, kw_only=True):  # type: ignore[misc,call-arg]
    short_line_length: Annotated[int, Meta(ge=0, le=1 << 30)] = limits.SHORT_LINE_LENGTH

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.quality.line_statistics import measure

        return lambda documents: Measures(measure(documents.text, self.short_line_length))


STEP = FineWeb
