"""The kinds of entries in a corpus's log. A new field needs a default, so that stored entries still open."""

from datetime import UTC, datetime

from msgspec import Struct, field


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class _Entry(Struct, frozen=True, kw_only=True, tag_field="entry", tag=str.lower):
    time: str = field(default_factory=now)  # for people and for gc. Entries are ordered by their number alone


class Intake(_Entry, frozen=True):
    """Files were taken in, replaced, or found at another address."""

    tag: str
    file_lists: dict[str, str] = field(name="listings")  # by drop; each holds all the files of its drop
    # Blobs that were written anew, and so are whole. Only entries of store format 1 lack the field.
    fresh_blobs: list[str] | None = None
    # For a tag, by drop: the files that `latest` lacks. They stay the tag's when `latest` changes the drop.
    own_lists: dict[str, str] = field(default_factory=dict)


class Setup(_Entry, frozen=True):
    """What later runs and gc must know of the recipe as it was last run."""

    tag: str
    store: str
    addresses: dict[str, list[str]]  # by source, without secrets
    keep_days: float


class Lookup(_Entry, frozen=True):
    """What an outside input, such as a blocklist, held when it was last read."""

    input: str  # its kind and address
    artifact: str | None
    versions: dict[str, str] = field(default_factory=dict)  # of its files, by address


class Pin(_Entry, frozen=True):
    tag: str
    settings: str
    tokenizer: str
    run: str
    provisional: bool = False  # it replaces an earlier pin, and leaves none


class Seed(_Entry, frozen=True):
    seed: int


class Publication(_Entry, frozen=True):
    tag: str
    snapshot: str
    plan: str | None  # a hash of all that decided the snapshot
    run: str


class Announcement(_Entry, frozen=True):
    """Another run takes over the Asset event of a tag's move, or the event has been seen."""

    move: int  # the number of the Publication
    announcer: str | None


class Forgetting(_Entry, frozen=True):
    """A whole drop, or some of its files."""

    drop: str
    names: list[tuple[str, str]] | None = field(name="files")  # source and name; None is the whole drop
    addresses: list[str] = field(default_factory=list)  # store format 1 has the names alone
    contents: list[str] = field(default_factory=list)  # the SHA-256 of those files that no other file equals


class Repair(_Entry, frozen=True):
    damaged: list[str]


Entry = Intake | Setup | Lookup | Pin | Seed | Publication | Announcement | Forgetting | Repair
