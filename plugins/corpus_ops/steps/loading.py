"""Turns the tables of `[[steps]]` into steps."""

import importlib
import pkgutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from corpus_ops.basics.names import check_name
from corpus_ops.errors import SettingsError
from corpus_ops.steps import built_in
from corpus_ops.steps.contract import Step
from corpus_ops.steps.own.own_step import OwnStep

# The pipeline's own reasons and counts.
_RESERVED = {
    "read",
    "kept",
    "holdout",
    "rejected",
    "empty",
    "short",
    "blocked",
    "duplicate",
    "near_duplicate",
    "downsampled",
    "removed",
    "bad_status",
    "not_html",
    "too_large",
    "too_nested",
    "parser_crashed",
    "no_main_text",
}


def load_steps(tables: Sequence[Any], folder: Path) -> tuple[Step, ...]:
    """Each gets a reason of its own: a second `where` without a name is `where_2`."""
    steps: list[Step] = []
    uses = Counter[str]()
    for number, table in enumerate(tables, 1):
        try:
            step = _load(table).anchored(folder)
            uses[step.reason] += 1
            if uses[step.reason] > 1 and step.name is None:
                step = msgspec.structs.replace(step, name=f"{step.reason}_{uses[step.reason]}")
            if check_name("the name", step.reason) in _RESERVED or step.reason in (each.reason for each in steps):
                raise SettingsError(f"the name {step.reason} is taken: give it another `name`")
            _refuse_shared_field(step, steps)
        except (msgspec.ValidationError, SettingsError) as error:
            cause = str(error).replace("`$.", "`").replace("Object missing", "it lacks the")
            raise SettingsError(f"step {number}: {cause}") from None
        steps.append(step)
    return tuple(steps)


def built_in_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(built_in.__path__))


def _refuse_shared_field(step: Step, earlier: list[Step]) -> None:
    def overlap(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
        return not ours or not theirs or not set(ours).isdisjoint(theirs)

    for other in (other for other in earlier if step.score_field and other.score_field == step.score_field):
        if overlap(step.sources, other.sources) and overlap(step.languages, other.languages):
            raise SettingsError(f"the step {other.reason} already writes {step.score_field!r}: set another `field`")


def _load(table: Any) -> Step:
    use = table.get("use") if isinstance(table, Mapping) else None
    if isinstance(use, str) and ":" in use:
        return OwnStep.from_table(table)
    if use not in built_in_names():
        choices = ", ".join(built_in_names())
        raise SettingsError(f"`use` must be one of {choices}, or your own as in my_steps:no_spam, not {use!r}")
    kind: type[Step] = importlib.import_module(f"{built_in.__name__}.{use}").STEP
    if unknown := [key for key in table if key not in kind.__struct_fields__]:
        raise SettingsError(f"{use} has no setting {unknown[0]!r}; it has {', '.join(kind.__struct_fields__[1:])}")
    return msgspec.convert(table, kind)
