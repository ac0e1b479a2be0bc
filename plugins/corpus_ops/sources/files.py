"""What a listing is asked for, and what it finds."""

from typing import Any

from msgspec import Struct, field

from corpus_ops.basics.redaction import redact

UNDATED = ""


class Dates(Struct, frozen=True):
    """ISO dates. Drops from `first` to `last` are listed; a source that cannot be listed gives only `own`."""

    own: str | None = None
    first: str | None = None
    last: str | None = None

    def __contains__(self, drop: str) -> bool:
        return drop == UNDATED or (self.first or drop) <= drop <= (self.last or drop)


class SourceFile(Struct, frozen=True):
    drop: str
    name: str  # identifies the file within its source and drop for good; ends in its real suffixes
    uri: str  # may hold secrets
    size: int | None = None
    version: str | None = None  # changes whenever the content may have; None if only a request can tell
    listed_in: str | None = None  # the address of the URL list that names it; may hold secrets

    def __repr__(self) -> str:
        return f"SourceFile{tuple(self.__rich_repr__())!r}"

    def __rich_repr__(self) -> list[Any]:
        return [self.drop, self.name, redact(self.uri), self.size, self.version]


class Listing(Struct):
    files: list[SourceFile] = field(default_factory=list)  # by drop and name
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # redacted address, reason
    complete: bool = True  # a file that is absent from `files` is really gone, within the dates and outside `broken`
    broken: dict[str, str] = field(default_factory=dict)  # drops that could not be listed, and why
