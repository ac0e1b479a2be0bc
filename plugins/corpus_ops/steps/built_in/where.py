"""A condition on a field of the metadata, or on a score that an earlier step gave."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, at_least, at_most
from corpus_ops.steps.inputs import Loaded

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates


import math

_Values = tuple[str | bool | int | float, ...]
_SHOWN_CHARACTERS = 200
_NUMBER, _PRESENT, _AMONG, _UNWANTED = range(4)


class Where(Step, frozen=True, kw_only=True):
    reads_text = False
    reads_meta = True

    field: str
    min: float | None = None
    max: float | None = None
    among: _Values | None = None
    not_among: _Values | None = None

    def __post_init__(self) -> None:
        if not self.rules():
            raise SettingsError("where needs min, max, among or not_among")

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        import numpy as np

        wanted = set(map(_comparable, self.among or ()))
        unwanted = set(map(_comparable, self.not_among or ()))

        def columns(value: Any) -> tuple[float, bool, bool, bool]:
            members = set(map(_comparable, value if isinstance(value, list) else [value]))
            return _number(value), value is not None, bool(members & wanted), bool(members & unwanted)

        def measure(documents: "Candidates") -> Measures:
            values = documents.values_of(self.field)
            details = ["missing" if value is None else repr(value)[:_SHOWN_CHARACTERS] for value in values]
            return Measures(np.array(list(map(columns, values)), float), details)

        return measure

    def rules(self) -> list[Rule]:
        measures = f"field {self.field}"
        rules = []
        if (self.min, self.max, self.among) != (None, None, None):
            rules.append(Rule("missing", measures, "present", lambda found: found.values[:, _PRESENT] == 0))
        if (self.min, self.max) != (None, None):
            rules.append(Rule("not_a_number", measures, "a number", _is_no_number))
        if self.min is not None:
            rules.append(at_least("min", measures, self.min, _NUMBER))
        if self.max is not None:
            rules.append(at_most("max", measures, self.max, _NUMBER))
        if self.among is not None:
            limit = f"one of {some_of(list(map(repr, self.among)))}"
            rules.append(Rule("among", measures, limit, lambda found: found.values[:, _AMONG] == 0))
        if self.not_among is not None:
            limit = f"none of {some_of(list(map(repr, self.not_among)))}"
            rules.append(Rule("not_among", measures, limit, lambda found: found.values[:, _UNWANTED] == 1))
        return rules


def _is_no_number(found: Measures) -> Any:
    import numpy as np

    return np.isnan(found.values[:, _NUMBER])


def _number(value: Any) -> float:
    """CSV has only strings, so "3" counts as 3."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _comparable(value: Any) -> str:
    """3, 3.0 and "3" are the same, as are true and "true"."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


STEP = Where
