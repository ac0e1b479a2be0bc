"""What a step is. Recipes import this and the steps' settings, so both leave NumPy and Numba to the functions.

A step measures documents, and rules compare the measures with limits. Keeping the two apart lets a costly measure be
remembered while its limits change.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from corpus_ops.basics.section import Section
from corpus_ops.steps.inputs import Input, Loaded

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from corpus_ops.steps.candidates import Candidates
    from corpus_ops.texts import Texts


class Measures(NamedTuple):
    """What a step found, with one entry for each document that it was given."""

    values: "NDArray[Any]"  # a row of numbers for each document; it may have no columns
    details: list[str] | None = None  # a word or two for `why`, such as the language that was found
    text: "Texts | None" = None  # the new texts, if the step rewrites
    meta: dict[int, bytes] | None = None  # new metadata, for those documents that get any
    judged: "NDArray[Any] | None" = None  # a mask, if some documents lack what the step needs


class Rule(NamedTuple):
    """One reason for which a step removes documents."""

    name: str
    measures: str  # completes "The ... is 12"
    limit: str  # completes "and must be ..."
    fails: Callable[[Measures], "NDArray[Any]"]  # a mask of the documents that it removes
    column: int | None = None  # of the value that `why` shows. Without one it shows the detail


Measure = Callable[["Candidates"], Measures]


class Step(Section, frozen=True, kw_only=True):
    """The settings and the behaviour of one entry of `[[steps]]`. A subclass adds its settings as fields.

    A step's results must depend on the document, the settings and the inputs alone: never on the batch, the order, the
    time or chance. A wrong setting raises SettingsError, in `__post_init__` or in `measurer`.
    """

    # Raise it when the step's results change for the same documents and settings.
    revision: ClassVar[int] = 1
    reads_text: ClassVar[bool] = True
    reads_meta: ClassVar[bool] = False
    rewrites: ClassVar[bool] = False
    # Its rewriting hides something, so it also applies to the removed documents that the report quotes.
    hides: ClassVar[bool] = False

    use: str
    name: str | None = None  # its reason in the counts
    sources: tuple[str, ...] = ()  # by default, all
    languages: tuple[str, ...] = ()  # it passes over documents whose metadata has another `language`

    @property
    def reason(self) -> str:
        return self.name or self.use.rpartition(":")[2]

    @property
    def score_field(self) -> str | None:
        """The field that its `scores` are named after."""
        return None

    def anchored(self, folder: Path) -> Self:
        """A copy whose paths are absolute against the recipe's folder."""
        return self

    def inputs(self) -> dict[str, Input]:
        """What it needs from outside, by the setting that says where that is. In keys, the content takes its place."""
        return {}

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        """Called once in each worker. Several threads may call the result at once."""
        raise NotImplementedError

    def rules(self) -> list[Rule]:
        """The first that fails is a document's reason."""
        return []

    def scores(self, measures: Measures) -> dict[str, list[Any]]:
        """The fields that it adds to each document's metadata."""
        return {}

    def remembered_by(self) -> object | None:
        """For a costly step, all that decides its measures beside its inputs. No document is then measured twice."""
        return None


def at_least(name: str, measures: str, limit: float, column: int = 0) -> Rule:
    return Rule(name, measures, f"at least {limit:,.15g}", lambda found: found.values[:, column] < limit, column)


def at_most(name: str, measures: str, limit: float, column: int = 0) -> Rule:
    return Rule(name, measures, f"at most {limit:,.15g}", lambda found: found.values[:, column] > limit, column)


def by_detail(name: str, measures: str, limit: str, fails: Callable[[str], bool]) -> Rule:
    def mask(found: Measures) -> "NDArray[Any]":
        import numpy as np

        return np.fromiter(map(fails, found.details or ()), bool)

    return Rule(name, measures, limit, mask)


def no_values(count: int) -> "NDArray[Any]":
    import numpy as np

    return np.empty((count, 0))
