"""A condition on a field of the metadata, or on a score that an earlier step gave."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, at_least, at_most
from corpus_ops.steps.inputs import Loaded

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates

_Values = tuple[str | bool | int | float, ...]
_SHOWN_CHARACTERS = 200
_LONGEST_ID = 40  # digits, which a float would round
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

    @property
    def _needs_field(self) -> bool:
        return (self.min, self.max, self.among) != (None, None, None)

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        import numpy as np

        wanted = set(map(_meaning, self.among or ()))
        unwanted = set(map(_meaning, self.not_among or ()))

        def columns(value: Any) -> tuple[float, bool, bool, bool]:
            members = {
                meaning for each in (value if isinstance(value, list) else [value]) for meaning in _meanings(each)
            }
            return _number(value), value is not None, bool(members & wanted), bool(members & unwanted)

        def measure(documents: "Candidates") -> Measures:
            values = documents.values_of(self.field)
            details = ["missing" if value is None else repr(value)[:_SHOWN_CHARACTERS] for value in values]
            found = np.array(list(map(columns, values)), float)
            return Measures(found, details, judged=None if self._needs_field else found[:, _PRESENT] == 1)

        return measure

    def rules(self) -> list[Rule]:
        measures = f"field {self.field}"
        rules = []
        if self._needs_field:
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


def _meaning(value: Any) -> tuple[str, Any]:
    if isinstance(value, bool):
        return "boolean", value
    return ("number", value) if isinstance(value, int | float) else ("text", str(value))


def _meanings(value: Any) -> Iterator[tuple[str, Any]]:
    """The settings that a value equals: "3.0" is also 3 and "True" also true, but 7 is not "007"."""
    if value is None:
        return
    yield _meaning(value)
    if isinstance(value, str):
        if value.lower() in ("true", "false"):
            yield "boolean", value.lower() == "true"
        yield "number", int(value) if value.isdecimal() and len(value) < _LONGEST_ID else _number(value)
    elif isinstance(value, float) and value.is_integer():
        yield "text", str(int(value))
    else:
        yield "text", str(value).lower()


STEP = Where
