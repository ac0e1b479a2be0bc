"""What a store keeps for the steps: their outside inputs, their remembered measures, and what they removed."""

from collections.abc import Iterable

from msgspec import Struct, field

from corpus_ops.store.kinds import File, Manifest


class StepInput(Manifest, frozen=True):
    """A model, a list, a benchmark's index or the user's code, as workers use it."""

    folder = "inputs"

    parts: list[File]
    notices: list[str]

    def own_files(self) -> Iterable[File]:
        return self.parts

    def references(self) -> Iterable[str]:
        return ()


class Memo(Manifest, frozen=True):
    """What a costly step measured of the documents that one job was the first to give it."""

    folder = "memos"
    made_by_referrer = True

    names: list[str]  # of the job's source files
    sha256s: list[str]  # the start of each one's hash
    keys: File  # a page for each batch, with 16 bytes for each document
    measures: File  # a page for each of those

    def own_files(self) -> Iterable[File]:
        return [self.keys, self.measures]

    def references(self) -> Iterable[str]:
        return ()


class Removed(Struct, frozen=True):
    """The start of a document that a rule removed."""

    digest: bytes
    text: str
    found: str  # the value that was measured


class RuleCounts(Struct, frozen=True, omit_defaults=True):
    name: str
    measures: str
    limit: str
    removed: int = 0
    examples: list[Removed] = field(default_factory=list)


class StepCounts(Struct, frozen=True):
    name: str
    seen: int  # the documents that it judged
    rewritten: int
    rules: list[RuleCounts]

    @property
    def removed(self) -> int:
        return sum(rule.removed for rule in self.rules)


class Removals(Struct, frozen=True):
    """What was measured of the rows of a segment that rules removed."""

    rows: list[int]
    found: list[float | str]


def found_text(found: float | str) -> str:
    return found if isinstance(found, str) else f"{found:,.0f}" if found.is_integer() else f"{found:.4g}"
