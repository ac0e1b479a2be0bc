"""Limits on the characters and words of a text."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, at_least, at_most
from corpus_ops.steps.inputs import Loaded

_Count = Annotated[int, Meta(ge=0)] | None


class Length(Step, frozen=True, kw_only=True):
    min_chars: _Count = None
    max_chars: _Count = None
    min_words: _Count = None
    max_words: _Count = None

    def __post_init__(self) -> None:
        if not self.rules():
            raise SettingsError("length needs min_chars, max_chars, min_words or max_words")

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        import numpy as np

        from corpus_ops.steps.quality.counts import characters, words

        counters = [characters] if self.min_words is None and self.max_words is None else [characters, words]
        return lambda documents: Measures(np.column_stack([count(documents.text) for count in counters]))

    def rules(self) -> list[Rule]:
        return [
            compare(setting, measures, limit, column)
            for column, (unit, measures) in enumerate(
                {"chars": "number of characters", "words": "number of words"}.items()
            )
            for setting, compare in ((f"min_{unit}", at_least), (f"max_{unit}", at_most))
            if (limit := getattr(self, setting)) is not None
        ]


STEP = Length
