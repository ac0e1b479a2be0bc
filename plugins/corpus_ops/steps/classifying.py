"""What the steps that run a fastText model share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from msgspec import Meta, structs

from corpus_ops.basics.addresses import anchored, is_url
from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, at_least, at_most, by_detail
from corpus_ops.steps.inputs import Input, Loaded, WholeFile

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates

_PREFIX = "__label__"
_DIGITS = 6
Score = Annotated[float, Meta(ge=0)] | None


class Classifying(Step, frozen=True, kw_only=True):
    label_field: ClassVar[str]

    model: str
    sha256: Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")] | None = None
    keep: tuple[str, ...] = ()  # the likeliest label must be one of these
    min_score: Score = None
    max_score: Score = None

    @property
    def scored_label(self) -> str | None:
        """The label whose score counts. By default that is each document's likeliest."""
        return None

    def anchored(self, folder: Path) -> Self:
        return structs.replace(self, model=_model_address(self.model, folder))

    def inputs(self) -> dict[str, Input]:
        return {"model": WholeFile(self.model, self.sha256)}

    def remembered_by(self) -> object:
        return "fastText", self.scored_label

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.fasttext.model import FastTextModel

        model = FastTextModel(inputs["model"].parts[0], inputs["model"].name)
        for label in filter(None, [*self.keep, self.scored_label]):
            if label.removeprefix(_PREFIX) not in model.labels:
                labels = ", ".join(sorted(model.labels))
                raise SettingsError(
                    f"step {self.reason}: {inputs['model'].name} has no label {label!r}; it has {labels}"
                )

        def measure(documents: "Candidates") -> Measures:
            if self.scored_label:
                scores = model.score(documents.text, model.labels.index(self.scored_label.removeprefix(_PREFIX)))
                details = None
            else:
                numbers, scores = model.best(documents.text)
                details = [model.labels[number] for number in numbers.tolist()]
            return Measures(scores.astype(float).round(_DIGITS).reshape(-1, 1), details)

        return measure

    def rules(self) -> list[Rule]:
        rules = []
        if kept := [label.removeprefix(_PREFIX) for label in self.keep]:
            rules.append(by_detail("keep", self.label_field, " or ".join(kept), lambda label: label not in kept))
        if self.min_score is not None:
            rules.append(at_least("min_score", "score", self.min_score))
        if self.max_score is not None:
            rules.append(at_most("max_score", "score", self.max_score))
        return rules


def _model_address(model: str, folder: Path) -> str:
    """`OWNER/NAME` and `OWNER/NAME/FILE` are on the Hub, unless there is a folder OWNER beside the recipe."""
    parts = model.split("/")
    is_file = is_url(model) or len(parts) == 1 or parts[0] in ("", ".", "..", "~") or (folder / parts[0]).exists()
    if is_file or (len(parts) == 2 and model.endswith((".bin", ".ftz"))):
        return anchored(model, folder)
    return f"hf://{model}" if len(parts) > 2 else f"hf://{model}/model.bin"
