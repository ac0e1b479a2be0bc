"""What a listing is asked for, and what it finds."""

from typing import Any

from msgspec import Struct, field

from corpus_ops.basics.redaction import redact
from corpus_ops.sources.identity import address_of

UNDATED = ""


class Dates(Struct, frozen=True):
    """ISO dates. Drops from `first` to `last` are listed; a source that cannot be listed gives only `own`."""

    own: str | None = None
    first: str | None = None
    last: str | None = None
    also: frozenset[str] = frozenset()  # further drops, which every source is asked for

    def __contains__(self, drop: str) -> bool:
        return drop == UNDATED or (self.first or drop) <= drop <= (self.last or drop) or drop in self.also

    @property
    def bounds(self) -> tuple[str, str]:
        """The earliest and the latest date. One is empty where there is no limit."""
        dated = self.also - {UNDATED}
        return min({self.first or "", *dated}), max({self.last, *dated}) if self.last else ""


class SourceFile(Struct, frozen=True):
    drop: str
    name: str  # its path below the source's address and its drop; ends in its real suffixes
    uri: str  # may hold secrets
    size: int | None = None
    version: str | None = None  # changes whenever the content may have; None if only a request can tell
    listed_in: str | None = None  # the address of the URL list that names it; may hold secrets
    variant: str = ""  # see identity.py

    @property
    def address(self) -> str:
        return address_of(self.uri, self.variant)

    def __repr__(self) -> str:
        return f"SourceFile{tuple(self.__rich_repr__())!r}"

    def __rich_repr__(self) -> list[Any]:
        return [self.drop, self.name, redact(self.uri), self.size, self.version]


class Listing(Struct):
    files: list[SourceFile] = field(default_factory=list)  # by drop and name
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # redacted address, reason
    complete: bool = True  # a file that is absent from `files` is really gone, within the dates and outside `broken`
    broken: dict[str, str] = field(default_factory=dict)  # drops that could not be listed, and why
    missing: list[str] = field(default_factory=list)  # redacted addresses at which there is nothing at all
    unread: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # by drop, what was no data by its name
    not_meant: set[str] = field(default_factory=set)  # the addresses that a data set's own description leaves out

    def add(self, other: "Listing") -> None:
        """Take in the listing of a further address. A file that both have counts once."""
        present = {(file.drop, file.uri) for file in self.files}
        self.files += [file for file in other.files if (file.drop, file.uri) not in present]
        self.passed_over += other.passed_over
        self.complete &= other.complete
        self.broken |= other.broken
        self.missing += other.missing
        self.unread |= other.unread
        self.not_meant |= other.not_meant
