"""The artifacts on a document's way from its source file to its verdict. Artifacts are named by their folder."""

import itertools
from collections.abc import Iterable
from enum import IntEnum

from msgspec import Struct, field

from corpus_ops.store.kinds import File, Manifest
from corpus_ops.store.step_results import StepCounts


class Reason(IntEnum):
    """A row's fate. The numbers are stored."""

    KEPT = 0
    HOLDOUT = 1
    REJECTED = 2
    EMPTY = 3
    SHORT = 4
    BLOCKED = 5
    DUPLICATE = 6
    NEAR_DUPLICATE = 7
    DOWNSAMPLED = 8
    REMOVED = 9  # by a step, whose name stands for this reason in all counts
    # Of web pages that give no document.
    BAD_STATUS = 10
    NOT_HTML = 11
    TOO_LARGE = 12
    TOO_NESTED = 13
    PARSER_CRASHED = 14
    NO_MAIN_TEXT = 15

    @property
    def word(self) -> str:
        return self.name.lower()


OF_PAGES = tuple(reason for reason in Reason if reason > Reason.REMOVED)
DROPPED = (*OF_PAGES, *(reason for reason in Reason if Reason.HOLDOUT < reason < Reason.REMOVED))


class RawFile(Struct, frozen=True, omit_defaults=True):
    """A source file as it was taken in: `size` bytes at `offset` of a blob, which small files share."""

    source: str
    name: str
    uri: str  # as it may be shown
    version: str | None
    sha256: str
    size: int
    blob: str  # empty if its raw bytes are not kept; an extract then has its rows
    offset: int
    variant: str = ""  # tells apart files whose addresses are shown alike
    listed_in: str | None = None  # the URL list that named it, or "". Store format 1 did not record this
    is_meant: bool = True  # False while its data set's description leaves it out, which its address cannot tell

    @property
    def address(self) -> str:
        return f"{self.uri}#{self.variant}" if self.variant else self.uri


class FileList(Manifest, frozen=True):
    """Source files of one drop. Whoever refers to the list knows which of their blobs it needs."""

    folder = "listings"

    drop: str
    files: list[RawFile]

    def own_files(self) -> Iterable[File]:
        return ()

    def references(self) -> Iterable[str]:
        return ()


class Segment(Struct, frozen=True, omit_defaults=True):
    """Consecutive rows of a scan."""

    first_row: int
    rows: int
    table: File  # in digest order
    signatures: File | None  # two pages: the uint32 rows that may be kept, ascending, and their signatures
    originals: File | None = None  # in digest order, the digests that rewritten documents came in with
    removals: File | None = None  # what was measured of the rows that steps removed
    urls: File | None = None  # in digest order, the digests of the web pages' addresses


class Scan(Manifest, frozen=True):
    """The digests of a group of source files."""

    folder = "scans"
    revision = 2

    names: list[str]
    rows: int
    rejected: int
    repaired: int
    first_rejections: list[tuple[int, int, str]]  # part, line, reason
    segments: list[Segment]
    rejected_file: File | None
    # The scan of an earlier revision that has the same rows. Partitions stay named after that one.
    same_as: str | None = None
    # A row's `file` numbers its part: first the files, and then these members of archives.
    members: list[tuple[int, str]] = field(default_factory=list)  # the file's number, and the path in it
    passed_over: list[tuple[int, str, str]] = field(default_factory=list)  # members, likewise, with the reason
    formats: dict[str, int] = field(default_factory=dict)  # the documents that each format gave
    document_bytes: int = 0
    rejected_bytes: int = 0
    barren: list[tuple[int, int, str]] = field(default_factory=list)  # of parts that gave only rejections, the first
    steps: list[StepCounts] = field(default_factory=list)
    memos: list[str] = field(default_factory=list)
    extracts: list[str] = field(default_factory=list)

    def part(self, number: int) -> tuple[int, str]:
        """The number of a part's file, and its path in that file if it is a member."""
        return (number, "") if number < len(self.names) else self.members[number - len(self.names)]

    def part_name(self, number: int) -> str:
        file, member = self.part(number)
        return f"{self.names[file]}/{member}" if member else self.names[file]

    def own_files(self) -> Iterable[File]:
        indexes = [(each.table, each.signatures, each.originals, each.removals, each.urls) for each in self.segments]
        return filter(None, [*itertools.chain(*indexes), self.rejected_file])

    def references(self) -> Iterable[str]:
        return [*self.memos, *self.extracts]


class Spill(Manifest, frozen=True):
    """A scan's documents, in files that are each in shuffle order."""

    folder = "scratch/spills"

    files: list[File] = field(name="runs")

    def own_files(self) -> Iterable[File]:
        return self.files

    def references(self) -> Iterable[str]:
        return ()


class Blocklist(Manifest, frozen=True):
    folder = "blocklists"

    digests: File

    def own_files(self) -> Iterable[File]:
        return [self.digests]

    def references(self) -> Iterable[str]:
        return ()


class BlockedText(Struct, frozen=True):
    digest: bytes
    position: int
    signature: bytes


class BlockedTexts(Manifest, frozen=True):
    """The blocked texts that a drop holds, at their first position in it."""

    folder = "blocked"

    texts: list[BlockedText]

    def own_files(self) -> Iterable[File]:
        return ()

    def references(self) -> Iterable[str]:
        return ()


class Group(Struct, frozen=True):
    """Files that are read together, in their place in a corpus: a large one, or small ones of one source and drop."""

    drop: str
    source: str
    scan: str
    weight: float


class GroupVerdicts(Struct, frozen=True, omit_defaults=True):
    group: Group = field(name="unit")
    file: File  # a page per segment
    selection: str  # a hash of which rows are kept, on which side and how often
    files: int
    read: int
    repaired: int
    by_reason: dict[str, int]
    copies: int  # rows in the training partitions
    train_bytes: int  # their text
    holdout_bytes: int
    length_histogram: list[int]
    rejected_file: str | None
    same_as: str | None = None  # see Scan
    checksum: int = 0  # of the texts kept for training: the sum of a word of their digests


class Verdicts(Manifest, frozen=True):
    folder = "verdicts"
    revision = 2

    drop: str
    groups: list[GroupVerdicts] = field(name="units")

    def own_files(self) -> Iterable[File]:
        return [judged.file for judged in self.groups]

    def references(self) -> Iterable[str]:
        return [judged.group.scan for judged in self.groups]


def text_checksum(groups: Iterable[GroupVerdicts]) -> str:
    """The same for the same training texts, whatever their files, order and weights."""
    return f"{sum(judged.checksum for judged in groups) % 2**64:016x}"
