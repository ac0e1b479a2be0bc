"""What the four published rule sets share: each limit of a table is a setting, and `false` turns its rule off."""

from collections.abc import Sequence
from typing import Any

import msgspec

from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Rule, Step, at_least, at_most
from corpus_ops.steps.quality.limits import Limit


def rule_set(limits: Sequence[Limit]) -> Any:
    """A base class for a step. Its measures have a column for each distinct `column` of the limits, in their order."""
    columns = list(dict.fromkeys(limit.column for limit in limits))

    def rules(step: Step) -> list[Rule]:
        return [
            (at_least if limit.bound == "least" else at_most)(
                limit.setting, limit.measures, getattr(step, limit.setting), columns.index(limit.column)
            )
            for limit in limits
            if getattr(step, limit.setting) is not False
        ]

    def check(step: Step) -> None:
        for limit in limits:
            if getattr(step, limit.setting) is True:
                raise SettingsError(f"{limit.setting} is a number, or false to turn its rule off")

    fields: Any = [(limit.setting, float | bool, limit.default) for limit in limits]
    methods = {"rules": rules, "__post_init__": check}
    return msgspec.defstruct("RuleSet", fields, bases=(Step,), namespace=methods, frozen=True, kw_only=True)
