"""The numbered log that holds all that changes in a corpus.

An entry is created only if its number is free. A writer decides on the entries that it has read; if another has taken
the number meanwhile, it reads that entry and decides again. Each tag but `latest` is a branch: it sees the entries of
`latest` and its own.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import DamagedError, DamagedFile
from corpus_ops.store import layout
from corpus_ops.store.entries import Entry, Forgetting, Intake, Lookup, Pin, Publication, Repair, Seed, Setup
from corpus_ops.store.manifests import FileList, RawFile
from corpus_ops.store.sealing import seal
from corpus_ops.store.store import Store


class Held(NamedTuple):
    """A source file in its drop."""

    drop: str
    file: RawFile

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.drop, self.file.source, self.file.address


class Log:
    def __init__(self, store: Store, corpus: str, tag: str = LATEST) -> None:
        self.store = store
        self.corpus = corpus
        self.tag = tag
        self.entries: list[Entry] = []
        self.file_lists: dict[str, str] = {}  # by drop
        self.first_format_lists: dict[str, str] = {}  # the same, as store format 1 left them
        self.latest_lists: dict[str, str] = {}  # the same, as `latest` has them
        self.own_lists: dict[str, str] = {}  # the same, with only the files that this tag has added to those
        self.setups: dict[str, Setup] = {}  # by tag
        self.lookups: dict[str, Lookup] = {}  # by input
        self.seed: int | None = None
        self.tags: dict[str, Publication] = {}
        self.forgettings: list[Forgetting] = []
        self.repairs = 0
        self.damaged: set[str] = set()  # paths that a repair named, but for the blobs written since
        self._pins: dict[tuple[str, str], Pin] = {}
        self.refresh()

    def refresh(self) -> None:
        names = self.store.backend.children(layout.log_folder(self.corpus))
        last = max((int(name[:10]) for name in names if name[:10].isdigit() and name[10:] == ".json"), default=0)
        paths = [layout.log_entry(self.corpus, number) for number in range(len(self.entries) + 1, last + 1)]
        for entry in self.store.side_by_side(self._read, paths):
            self._apply(entry)

    def append(self, entry: Entry) -> bool:
        """Add the entry if nothing was added since the log was read. Otherwise read what was, and return False."""
        if self.store.backend.create(layout.log_entry(self.corpus, len(self.entries) + 1), seal(entry)):
            self._apply(entry)
            return True
        self.refresh()
        return False

    def append_regardless(self, entry: Entry) -> None:
        while not self.append(entry):
            pass

    @property
    def setup(self) -> Setup | None:
        return self.setups.get(self.tag) or self.setups.get(LATEST)

    def pin(self, settings: str) -> str | None:
        """The tokenizer that is pinned for these settings."""
        entry = self._pins.get((self.tag, settings)) or self._pins.get((LATEST, settings))
        return entry.tokenizer if entry and not entry.provisional else None

    def has_pinned(self, settings: str, run: str) -> bool:
        return any(isinstance(entry, Pin) and (entry.settings, entry.run) == (settings, run) for entry in self.entries)

    @property
    def pinned_tokenizers(self) -> set[str]:
        return {entry.tokenizer for entry in self._pins.values() if not entry.provisional}

    def tags_of(self, snapshot_id: str) -> list[str]:
        return sorted(tag for tag, entry in self.tags.items() if entry.snapshot.endswith(snapshot_id))

    def held(self) -> list[Held]:
        """All files that this tag has taken in, the forgotten ones too."""
        # Store format 1 could hold one address under two names.
        files = self.files_in([*self.own_lists.values(), *self.file_lists.values()])
        return list({each.identity: each for each in files}.values())

    def files_in(self, file_lists: Iterable[str]) -> list[Held]:
        file_lists = list(file_lists)
        self.store.prefetch(file_lists, FileList)
        loaded = [self.store.load(artifact, FileList) for artifact in file_lists]
        return [Held(file_list.drop, file) for file_list in loaded for file in file_list.files]

    def lists_of_any_tag(self, *, first_format: bool = False) -> list[str]:
        by_drop: dict[str, dict[str, str]] = {}
        own_lists: dict[tuple[str, str], str] = {}
        for entry in self.entries:
            if isinstance(entry, Intake) and (entry.fresh_blobs is None or not first_format):
                own_lists |= {(entry.tag, drop): file_list for drop, file_list in entry.own_lists.items()}
                for drop, file_list in entry.file_lists.items():
                    # A later entry of `latest` replaces those of all branches.
                    by_drop[drop] = ({} if entry.tag == LATEST else by_drop.get(drop, {})) | {entry.tag: file_list}
        return [*(file_list for by_tag in by_drop.values() for file_list in by_tag.values()), *own_lists.values()]

    def _read(self, path: str) -> Entry:
        try:
            entry = self.store.read(path, cast(Any, Entry))
        except DamagedFile:
            raise self._broken(f"{self.store.url(path)} is damaged") from None
        if entry is None:
            raise self._broken(f"{self.store.url(path)} is missing")
        return entry

    def _broken(self, cause: str) -> DamagedError:
        return DamagedError(f"the log of {self.corpus} must be restored from a backup: {cause}")

    def _apply(self, entry: Entry) -> None:
        self.entries.append(entry)
        match entry:
            case Intake():
                self.damaged.difference_update(entry.fresh_blobs or ())
                if entry.tag in (LATEST, self.tag):
                    self.file_lists.update(entry.file_lists)
                    self.own_lists.update(entry.own_lists)
                    self.latest_lists.update(entry.file_lists if entry.tag == LATEST else {})
                    if entry.fresh_blobs is None:
                        self.first_format_lists.update(entry.file_lists)
            case Setup():
                self.setups[entry.tag] = entry
            case Lookup():
                self.lookups[entry.input] = entry
            case Pin():
                self._pins[entry.tag, entry.settings] = entry
            case Seed():
                self.seed = entry.seed
            case Publication():
                self.tags[entry.tag] = entry
            case Forgetting():
                self.forgettings.append(entry)
            case Repair():
                self.repairs += 1
                self.damaged.update(entry.damaged)


def corpus_names(store: Store) -> list[str]:
    names = store.backend.children(layout.CORPORA)
    return [name for name in names if not name.startswith(".") and store.backend.children(layout.log_folder(name))]
