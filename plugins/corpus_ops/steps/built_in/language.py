"""Finds each document's language, and keeps those that are wanted."""

from typing import Any

from msgspec import structs

from corpus_ops.steps.classifying import Classifying
from corpus_ops.steps.contract import Measures, Rule
from corpus_ops.steps.inputs import Input, WholeFile

MAKERS_MODEL = "https://dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz"
_MAKERS_SHA256 = "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83"
_FINEWEBS_MIN_SCORE = 0.65


class Language(Classifying, frozen=True, kw_only=True):
    label_field = "language"

    model: str = MAKERS_MODEL

    def inputs(self) -> dict[str, Input]:
        return {"model": WholeFile(self.model, self.sha256 or (_MAKERS_SHA256 if self.model == MAKERS_MODEL else None))}

    def rules(self) -> list[Rule]:
        if self.keep and self.min_score is None:
            return structs.replace(self, min_score=_FINEWEBS_MIN_SCORE).rules()
        return super().rules()

    def scores(self, measures: Measures) -> dict[str, list[Any]]:
        return {"language": measures.details or [], "language_score": measures.values[:, 0].tolist()}


STEP = Language
