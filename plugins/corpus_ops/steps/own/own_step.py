"""The settings of a step that names the user's function or class."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import field, structs

from corpus_ops.basics.addresses import anchored
from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Rule, Step
from corpus_ops.steps.inputs import Code, Input, Loaded


class OwnStep(Step, frozen=True, kw_only=True):
    reads_meta = True
    rewrites = True

    folder: str = "."  # where its module is looked for first
    version: str | int | None = None  # to say that something has changed which is not in its code
    options: dict[str, Any] = field(default_factory=dict)  # keyword arguments for it

    def __post_init__(self) -> None:
        module, _, attribute = self.use.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), attribute)):
            raise SettingsError(
                f"`use` must name a module and a function or class, as in my_steps:no_spam: {self.use!r}"
            )

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Keys that are no settings of ours are options of the user's."""
        ours = {key: value for key, value in table.items() if key in cls.__struct_fields__}
        theirs = {key: value for key, value in table.items() if key not in ours}
        step = msgspec.convert(ours, cls)
        return structs.replace(step, options=step.options | theirs)

    def anchored(self, folder: Path) -> Self:
        return structs.replace(self, folder=anchored(self.folder, folder))

    def inputs(self) -> dict[str, Input]:
        return {"folder": Code(self.use.partition(":")[0], self.folder)}

    def remembered_by(self) -> object:
        return self.use, self.version, self.options

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.own.calling import Caller

        return Caller(self, inputs["folder"].parts[0])

    def rules(self) -> list[Rule]:
        return [Rule("false", "answer of your step", "True or a text", lambda found: found.values[:, 0] == 0)]
