"""The steps behind the recipe's `[clean]` table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from corpus_ops.steps.contract import Measure, Measures, Rule, Step, no_values
from corpus_ops.steps.inputs import Loaded

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates


class Normalize(Step, frozen=True, kw_only=True):
    rewrites = True

    use: str = "nfc"

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.clean import normalize_nfc

        return lambda documents: Measures(no_values(len(documents)), text=normalize_nfc(documents.text))


class MinChars(Step, frozen=True, kw_only=True):
    use: str = "short"
    min_chars: int

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.clean import is_short

        def measure(documents: "Candidates") -> Measures:
            return Measures(is_short(documents.text, self.min_chars).reshape(-1, 1))

        return measure

    def rules(self) -> list[Rule]:
        return [Rule("min_chars", "length", f"at least {self.min_chars}", lambda found: found.values[:, 0])]
