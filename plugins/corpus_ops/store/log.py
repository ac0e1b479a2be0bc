"""The numbered log that holds all that changes in a corpus.

An entry is created only if its number is free, so a writer that decides on the state it has read either succeeds or
reads on and decides again. Each tag but `latest` is a branch: it sees the entries of `latest` and its own.
"""

from datetime import UTC, datetime
from typing import Any, cast

from msgspec import Struct, field

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import DamagedError, DamagedFile
from corpus_ops.store import layout
from corpus_ops.store.manifests import Listing, RawFile
from corpus_ops.store.store import Store, seal


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class _Entry(Struct, frozen=True, kw_only=True, tag_field="entry", tag=str.lower):
    time: str = field(default_factory=now)


class Intake(_Entry, frozen=True):
    tag: str
    listings: dict[str, str]  # by drop; each holds all the files of its drop
    sources: list[str]
    listed: float  # when the sources were listed


class Pin(_Entry, frozen=True):
    tag: str
    settings: str
    tokenizer: str
    run: str


class Seed(_Entry, frozen=True):
    seed: int


class Publication(_Entry, frozen=True):
    tag: str
    snapshot: str
    plan: str | None  # a hash of all that decided the snapshot
    run: str


class Forgetting(_Entry, frozen=True):
    drop: str
    files: list[tuple[str, str]] | None  # source and name; None is the whole drop


class Repair(_Entry, frozen=True):
    damaged: list[str]


Entry = Intake | Pin | Seed | Publication | Forgetting | Repair


class Log:
    def __init__(self, store: Store, corpus: str, tag: str = LATEST) -> None:
        self._store, self.corpus, self.tag = store, corpus, tag
        self.entries: list[Entry] = []
        self.listings: dict[str, str] = {}
        self.listed: dict[str, float] = {}
        self.sources: set[str] = set()
        self.seed: int | None = None
        self.tags: dict[str, Publication] = {}
        self.forgotten: set[tuple[str, ...]] = set()  # (drop,) or (drop, source, name)
        self.repairs = 0
        self.to_refetch: set[str] = set()  # blobs
        self._pins: dict[tuple[str, str], Pin] = {}
        self.refresh()

    def refresh(self) -> None:
        names = self._store.backend.children(layout.log_folder(self.corpus))
        last = max((int(name[:10]) for name in names if name[:10].isdigit() and name[10:] == ".json"), default=0)
        paths = [layout.log_entry(self.corpus, number) for number in range(len(self.entries) + 1, last + 1)]
        try:
            for path, data in zip(paths, self._store.backend.read_many(paths), strict=True):
                self._apply(self._store.unseal(path, data, cast(Any, Entry)))
        except (FileNotFoundError, DamagedFile) as error:
            cause = f"{error.url} {error.what}" if isinstance(error, DamagedFile) else error
            raise DamagedError(f"the log of {self.corpus} must be restored from a backup: {cause}") from None

    def append(self, entry: Entry) -> bool:
        """Add the entry if nothing was added since the log was read. Otherwise read on, and return False."""
        if self._store.backend.create(layout.log_entry(self.corpus, len(self.entries) + 1), seal(entry)):
            self._apply(entry)
            return True
        self.refresh()
        return False

    def append_regardless(self, entry: Entry) -> None:
        while not self.append(entry):
            pass

    def pin(self, settings: str) -> Pin | None:
        return self._pins.get((self.tag, settings)) or self._pins.get((LATEST, settings))

    def has_pinned(self, settings: str, run: str) -> bool:
        return any(isinstance(entry, Pin) and (entry.settings, entry.run) == (settings, run) for entry in self.entries)

    @property
    def pins(self) -> list[Pin]:
        return list(self._pins.values())

    @property
    def drops(self) -> list[str]:
        return sorted(drop for drop in self.listings if (drop,) not in self.forgotten)

    def is_forgotten(self, drop: str, source: str, name: str) -> bool:
        return (drop,) in self.forgotten or (drop, source, name) in self.forgotten

    def files(self, drop: str) -> list[RawFile]:
        if drop not in self.listings or (drop,) in self.forgotten:
            return []
        files = self._store.load(self.listings[drop], Listing).files
        return [file for file in files if not self.is_forgotten(drop, file.source, file.name)]

    def tags_of(self, snapshot_id: str) -> list[str]:
        return sorted(tag for tag, entry in self.tags.items() if entry.snapshot.endswith(snapshot_id))

    def listings_of_any_tag(self) -> list[str]:
        by_drop: dict[str, dict[str, str]] = {}
        for entry in (entry for entry in self.entries if isinstance(entry, Intake)):
            for drop, listing in entry.listings.items():
                # A later entry of `latest` replaces those of all branches.
                by_drop[drop] = ({} if entry.tag == LATEST else by_drop.get(drop, {})) | {entry.tag: listing}
        return [listing for by_tag in by_drop.values() for listing in by_tag.values()]

    def files_of_any_tag(self, forgotten_too: bool = False) -> list[tuple[str, RawFile]]:
        return [
            (listing.drop, file)
            for listing in (self._store.load(artifact, Listing) for artifact in self.listings_of_any_tag())
            for file in listing.files
            if forgotten_too or not self.is_forgotten(listing.drop, file.source, file.name)
        ]

    def _apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        match entry:
            case Intake() if entry.tag in (LATEST, self.tag):
                self.listings.update(entry.listings)
                self.listed.update({drop: max(entry.listed, self.listed.get(drop, 0)) for drop in entry.listings})
                self.sources.update(entry.sources)
            case Pin():
                self._pins[entry.tag, entry.settings] = entry
            case Seed():
                self.seed = entry.seed
            case Publication():
                self.tags[entry.tag] = entry
                if entry.tag == self.tag:
                    self.to_refetch.clear()
            case Forgetting():
                files = [()] if entry.files is None else entry.files
                self.forgotten.update((entry.drop, *file) for file in files)
            case Repair():
                self.repairs += 1
                self.to_refetch.update(entry.damaged)


def corpus_names(store: Store) -> list[str]:
    names = store.backend.children(layout.CORPORA)
    return [name for name in names if not name.startswith(".") and store.backend.children(layout.log_folder(name))]
