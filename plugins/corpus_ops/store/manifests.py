"""What each artifact's manifest holds. A field that names another artifact holds its folder."""

from enum import IntEnum

from msgspec import Struct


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

    @property
    def word(self) -> str:
        return self.name.lower()


DROPPED = tuple(reason for reason in Reason if reason > Reason.HOLDOUT)


class File(Struct, frozen=True, omit_defaults=True):
    path: str
    size: int
    sha256: str  # empty for scratch files, which have page checksums only
    pages: bytes = b""  # see store/pages.py


class RawFile(Struct, frozen=True):
    """A source file as it was taken in: `size` bytes at `offset` of a blob, which small files share."""

    source: str
    name: str
    uri: str  # without secrets
    version: str | None
    sha256: str
    size: int
    blob: str
    offset: int


class Listing(Struct, frozen=True):
    drop: str
    files: list[RawFile]


class Segment(Struct, frozen=True):
    """Consecutive rows of a scan."""

    first_row: int
    rows: int
    table: File  # in digest order
    signatures: File | None  # two pages: the uint32 rows that may be kept, ascending, and their signatures


class Scan(Struct, frozen=True):
    """The digests of one source file, or of a group of small ones."""

    names: list[str]
    rows: int
    rejected: int
    repaired: int
    first_rejections: list[tuple[int, int, str]]  # file number, line, reason
    segments: list[Segment]
    rejected_file: File | None


class Blocklist(Struct, frozen=True):
    digests: File


class Spill(Struct, frozen=True):
    """A scan's documents as runs in shuffle order."""

    runs: list[File]


class Group(Struct, frozen=True):
    """A scan in its place in a corpus."""

    drop: str
    source: str
    scan: str
    weight: float


class GroupVerdicts(Struct, frozen=True):
    unit: Group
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


class Verdicts(Struct, frozen=True):
    drop: str
    units: list[GroupVerdicts]


class PartitionKeys(Struct, frozen=True):
    keys: File  # a page per compression frame
    rows: int
    text_bytes: int


class Partition(Struct, frozen=True):
    holdout: bool
    keys: File
    file: File  # its pages match those of `keys`
    rows: int
    text_bytes: int


class PartitionSet(Struct, frozen=True):
    """One sorted run of the corpus's order: a drop, or all of them."""

    label: str
    seed: int
    units: list[Group]
    spills: list[str]
    partitions: list[Partition]


class TokenizerManifest(Struct, frozen=True):
    file: File
    spare: File  # a pinned tokenizer cannot always be trained again
    kind: str  # "bpe", "word-bpe", "bytes" or "pretrained"
    pretrained: str | None
    vocab_size: int
    end_token: str
    end_id: int
    sample_documents: int
    sample_bytes: int
    sample_drops: list[str]

    @property
    def label(self) -> str:
        """How a token format that has room for it names its tokenizer."""
        return f"sha256:{self.file.sha256}"


class Sample(Struct, frozen=True):
    """The start of a document, cut where its tokens end."""

    drop: str
    source: str
    pieces: list[str]  # tokens that share a character are joined
    tokens: int  # of the whole document


class TokenFile(Struct, frozen=True):
    holdout: bool
    tokenizer_sha256: str
    file: File  # page 0 is the header, then a page per frame of the partition
    lengths: File  # uint32 per document, a page per frame
    sidecars: list[File]
    tokens: int
    tokens_by_unit: list[tuple[int, int]]
    samples: list[Sample]


class TokenSet(Struct, frozen=True):
    partitions: str
    tokenizer_sha256: str
    format: str
    dtype: str
    files: list[TokenFile]
