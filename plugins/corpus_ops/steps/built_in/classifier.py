"""Scores each document with a fastText classifier."""

from typing import Any

from corpus_ops.errors import SettingsError
from corpus_ops.steps.classifying import Classifying
from corpus_ops.steps.contract import Measures


class Classifier(Classifying, frozen=True, kw_only=True):
    label_field = "label"

    label: str | None = None
    field: str = "score"

    def __post_init__(self) -> None:
        if self.label and self.keep:
            raise SettingsError("give `label` to judge by one label's score, or `keep` to judge by the likeliest label")
        if not self.label and not self.keep and (self.min_score, self.max_score) != (None, None):
            raise SettingsError("set `label` to the label whose score has the limit")

    @property
    def scored_label(self) -> str | None:
        return self.label

    @property
    def score_field(self) -> str:
        return self.field

    def scores(self, measures: Measures) -> dict[str, list[Any]]:
        labels = {f"{self.field}_label": measures.details} if measures.details else {}
        return {self.field: measures.values[:, 0].tolist(), **labels}


STEP = Classifier
