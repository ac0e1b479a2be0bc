"""What each stage returns, and the next one takes. A result names artifacts, and holds no data."""

from typing import ClassVar

from msgspec import Struct, field

from corpus_ops.store.entries import Lookup
from corpus_ops.store.manifests import Group
from corpus_ops.store.snapshots import Drop, Output


class _Result(Struct, frozen=True, kw_only=True, tag=True):
    stage: ClassVar[str]


class Downloaded(_Result, frozen=True, kw_only=True):
    stage = "download"

    arrivals: str | None = None  # the working file that lists the new and changed files
    lookups: list[Lookup] = field(default_factory=list)  # what each outside input holds
    up_to_date: bool = False  # the later stages have nothing to do
    snapshot: str | None = None  # what the tag holds, if so


class CuratedDrop(Struct, frozen=True):
    date: str
    file_list: str  # the files that the recipe selects
    groups: list[Group]  # in the order in which the first copy wins


class Curated(_Result, frozen=True, kw_only=True):
    stage = "curate"

    basis: str | None  # see basis.py. A tokenizer's sample has none
    lookups: dict[str, str | None]  # the artifact of each outside input
    drops: list[CuratedDrop]


class Deduplicated(_Result, frozen=True, kw_only=True):
    stage = "dedup"

    basis: str | None
    lookups: dict[str, str | None]
    drops: list[Drop]
    blocked_texts: list[str]


class Shuffled(_Result, frozen=True, kw_only=True):
    stage = "shuffle"

    deduplicated: Deduplicated
    partitions: list[str]


class Trained(_Result, frozen=True, kw_only=True):
    stage = "train_tokenizer"

    shuffled: Shuffled
    tokenizer: str
    is_pinned: bool


class Tokenized(_Result, frozen=True, kw_only=True):
    stage = "tokenize"

    trained: Trained
    outputs: list[Output]


class Published(_Result, frozen=True, kw_only=True):
    stage = "publish"

    snapshot: str
    up_to_date: bool  # another run had set the tag to this snapshot


Result = Downloaded | Curated | Deduplicated | Shuffled | Trained | Tokenized | Published


def basis_of_result(result: Result | None) -> str | None:
    """The basis that the result was built on, if it has one."""
    match result:
        case Curated() | Deduplicated():
            return result.basis
        case Shuffled():
            return basis_of_result(result.deduplicated)
        case Trained():
            return basis_of_result(result.shuffled)
        case Tokenized():
            return basis_of_result(result.trained)
    return None


class Outdated(Exception):
    """Other runs have changed what a stage's input was built on. The run goes on from `result`, or from the start."""

    def __init__(self, result: Result | None) -> None:
        super().__init__()
        self.result = result
