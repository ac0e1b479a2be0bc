"""Replaces personal data and secrets with fixed stand-ins."""

from collections.abc import Mapping

from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Step, no_values
from corpus_ops.steps.inputs import Loaded
from corpus_ops.steps.masking import DEFAULT_KINDS, KINDS, mask


class Pii(Step, frozen=True, kw_only=True):
    rewrites = True
    hides = True

    kinds: tuple[str, ...] = DEFAULT_KINDS

    def __post_init__(self) -> None:
        if not self.kinds or not set(self.kinds) <= set(KINDS):
            raise SettingsError(f"kinds must be some of {', '.join(KINDS)}, not {list(self.kinds)}")

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        return lambda documents: Measures(no_values(len(documents)), text=mask(documents.text, self.kinds)[0])


STEP = Pii
