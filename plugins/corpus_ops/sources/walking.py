"""Finds the files that a path, a folder, a glob or a pattern with `{date}` stands for, in any tree."""

import datetime
import fnmatch
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from corpus_ops.basics.names import EXPORT_CHECKSUMS, EXPORT_RECORD, STORE_MARKER
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.formats.clutter import clutter_reason
from corpus_ops.formats.detection import format_of
from corpus_ops.formats.splits import other_splits
from corpus_ops.recipe import Source
from corpus_ops.sources.excluding import EXCLUDED, is_excluded
from corpus_ops.sources.files import UNDATED, Dates, Listing, SourceFile
from corpus_ops.sources.identity import variant_of
from corpus_ops.sources.table_folders import refused_tables
from corpus_ops.sources.transfer import PATIENCE, Patience, Result, persist
from corpus_ops.sources.tree import Entry, Tree

DATE = "{date}"
DATE_SHAPE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
# What is left to tell a store by, when only a part of it was copied.
_STORED_OUTPUT = re.compile(r"/(partitions|tokens)/[\w-]+-[0-9a-f]{24}$")
_ANOTHER_STORE = "a corpus-ops store"
_WILDCARD = re.compile(r"[*?]|\[.+\]")


class _Place(NamedTuple):
    path: str
    name: str  # the part of a file's name that leads here, with a closing slash
    drop: str | None  # None until a date is met
    real_paths: tuple[str, ...]  # of the folders that lead here, to tell a loop of links


class Walk:
    """Names are relative to the base: the part of the pattern before its first wildcard or date."""

    def __init__(
        self,
        tree: Tree,
        source: Source,
        dates: Dates,
        *,
        store: str | None = None,
        patience: Patience = PATIENCE,
        wants_url_lists: bool = False,
    ) -> None:
        self._tree = tree
        self._source = source
        self._dates = dates
        self._patience = patience
        self._wants_url_lists = wants_url_lists or source.url_list
        self._names_in: dict[str, set[str]] = {}  # of the folders that were listed whole
        self._store = store and tree.real_path(store.rstrip("/"))
        self._files: dict[str, SourceFile] = {}
        self._passed_over: dict[str, str] = {}
        self._listing = Listing()

    def run(self, pattern: str) -> Listing:
        base, parts = self._split(pattern.rstrip("/"))
        self._has_date = DATE in pattern
        self._first_folder_is_date = not self._has_date or parts[:1] == [DATE]
        self._base = _Place(base, "", None, (self._tree.real_path(base),))
        if self._base.real_paths[0] == self._store:
            raise SettingsError(f"{redact(base)} is both a source and the store: give the store a folder of its own")
        is_one_file = False
        if parts:
            self._match(self._base, parts)
        elif entry := self._ask(self._tree.entry, base):
            if entry.kind == "other":
                raise InputError(f"cannot read {redact(base)}: it is {entry.problem}")
            if is_one_file := entry.kind == "file":
                self._base = self._base._replace(path=base.rpartition("/")[0])
                self._visit(self._base, entry, [], is_named=True)
            else:
                self._take_all(self._base)
        # A mount that is lost leaves an empty folder, or none.
        if not (self._files or self._passed_over or self._ask(self._tree.entries, base)):
            self._listing.missing.append(redact(pattern))
        if not is_one_file:
            self._pass_over_other_splits()
            self._listing.broken |= refused_tables(list(self._files.values()), base, self._holds, self._names)
        self._listing.files = [file for file in self._files.values() if file.drop not in self._listing.broken]
        self._listing.passed_over = sorted(self._passed_over.items())
        return self._listing

    def _pass_over_other_splits(self) -> None:
        start = len(self._base.path) + 1
        reasons = {} if self._source.every_split else other_splits(path[start:] for path in self._files)
        for path, reason in reasons.items():
            self._passed_over[redact(self._files.pop(f"{self._base.path}/{path}").uri)] = reason

    def _holds(self, folder: str, name: str) -> bool:
        if folder in self._names_in:
            return name in self._names_in[folder]
        try:
            return self._ask(self._tree.entry, f"{folder}/{name}") is not None
        except InputError:  # rights may end at the source's own prefix
            return False

    def _names(self, folder: str) -> list[str]:
        return [entry.name for entry in self._ask(self._tree.entries, folder)]

    def _split(self, pattern: str) -> tuple[str, list[str]]:
        parts = pattern.split("/")
        for index in range(3 if "://" in pattern else 1, len(parts)):
            part = parts[index]
            # Brackets and question marks are common in real names: what exists under that very name is meant.
            is_glob = _WILDCARD.search(part) and DATE not in part
            if DATE in part or (
                is_glob and ("*" in part or not self._ask(self._tree.entry, "/".join(parts[: index + 1])))
            ):
                return "/".join(parts[:index]), parts[index:]
        return pattern, []

    def _match(self, place: _Place, parts: list[str]) -> None:
        part, rest = parts[0], parts[1:]
        if part == "**":
            if not rest:
                return self._take_all(place)
            entries = self._entries_of_walk(place)
            self._match(place, rest)
            for entry in entries:
                if entry.kind == "folder":
                    self._visit(place, entry, parts)
            return
        is_exact = not _WILDCARD.search(part)
        first, last = self._dates.bounds
        only_date = place.drop or (first if first == last else None)
        if is_exact and (only_date or DATE not in part):
            name = part.replace(DATE, only_date or "")
            entries = list(filter(None, [self._ask(self._tree.entry, f"{place.path}/{name}")]))
        else:
            entries = self._entries(place, self._prefix(part, only_date))
        matcher = _compile(part)
        for entry in entries:
            found = matcher.match(entry.name)
            if not (found or entry.name == part) or (rest and entry.kind == "file"):
                continue
            date = found["date"] if found and DATE in part else None
            if date and not _is_date(date):
                self._pass_over(place, entry, f"{date} is no date")
            elif date is None or (date in self._dates and place.drop in (None, date)):
                is_named = is_exact or entry.name == part or (part[0] == "." and entry.name[0] == ".")
                self._visit(place, entry, rest, date, is_named)

    def _prefix(self, part: str, only_date: str | None) -> str:
        """How every name that matches `part` within the dates begins."""
        start, has_date, _ = re.split(r"[*?\[]", part)[0].partition(DATE)
        shared = only_date or os.path.commonprefix(self._dates.bounds)  # noqa: RUF071
        return start + shared if has_date else start

    def _take_all(self, place: _Place) -> None:
        for entry in self._entries_of_walk(place):
            self._visit(place, entry, [])

    def _entries_of_walk(self, place: _Place) -> list[Entry]:
        if place is self._base or (self._has_date and place.drop is None):
            entries = self._entries(place)
            folders = [entry.name for entry in entries if entry.kind == "folder"]
            if self._has_date or not folders or any(map(_is_date, folders)):
                return entries  # drops outside the dates must not be listed
        self._ask(self._tree.expect_walk, place.path)
        return self._entries(place)

    def _entries(self, place: _Place, prefix: str = "") -> list[Entry]:
        entries = self._ask(self._tree.entries, place.path, prefix)
        if not prefix:
            self._names_in[place.path] = {entry.name for entry in entries}
        if any(entry.name == STORE_MARKER for entry in entries):
            self._passed_over[redact(place.path)] = _ANOTHER_STORE
            return []
        if place is not self._base and {EXPORT_RECORD, EXPORT_CHECKSUMS} <= {entry.name for entry in entries}:
            self._passed_over[redact(place.path)] = "a corpus-ops export"
            return []
        return entries

    def _visit(
        self, parent: _Place, entry: Entry, parts: list[str], date: str | None = None, is_named: bool = False
    ) -> None:
        path, drop = f"{parent.path}/{entry.name}", date or parent.drop or UNDATED
        if self._source.exclude and is_excluded(redact(path), redact(self._base.path), self._source.exclude):
            self._pass_over(parent, entry, EXCLUDED)
        elif reason := entry.problem or (not is_named and self._why_no_data(entry)):
            self._pass_over(parent, entry, reason)
            self._listing.unread.setdefault(drop, []).append((redact(path), reason))
        elif entry.kind == "folder":
            self._enter(parent, entry, parts, date)
        else:
            name = parent.name + self._tree.name_part(entry.name)
            variant = "" if path.isascii() and "?" not in path else variant_of(path, from_list=False)
            self._files[path] = SourceFile(drop, name, path, entry.size, entry.version, variant=variant)

    def _why_no_data(self, entry: Entry) -> str | None:
        if reason := clutter_reason(entry.name, entry.kind == "folder", wants_url_lists=self._wants_url_lists):
            return reason
        if entry.kind == "folder" or self._source.format or self._source.url_list or format_of(entry.name):
            return None
        return "its name tells no format: set the source's format to read it"

    def _enter(self, parent: _Place, folder: Entry, parts: list[str], date: str | None) -> None:
        real_path = f"{parent.real_paths[-1]}/{folder.name}" if folder.link_target is None else folder.link_target
        is_drop = parent is self._base and self._first_folder_is_date and _is_date(folder.name)
        if reason := self._reason_to_stay_out(parent, folder, real_path, is_drop):
            return self._pass_over(parent, folder, reason)
        if is_drop and folder.name not in self._dates:
            return
        drop = folder.name if is_drop else date or parent.drop
        name = "" if is_drop else f"{parent.name}{self._tree.name_part(folder.name)}/"
        place = _Place(f"{parent.path}/{folder.name}", name, drop, (*parent.real_paths, real_path))
        try:
            self._match(place, parts) if parts else self._take_all(place)
        except InputError as error:
            if drop is None and self._has_date:
                raise
            self._listing.broken.setdefault(drop or UNDATED, str(error))

    def _reason_to_stay_out(self, parent: _Place, folder: Entry, real_path: str, is_drop: bool) -> str | None:
        if self._store and f"{real_path}/".startswith(f"{self._store}/") and not self._is_inside_store(parent):
            return "the store"
        if parent is not self._base and _STORED_OUTPUT.search(real_path):
            return _ANOTHER_STORE
        if folder.link_target is None:
            return None
        if any(f"{above}/".startswith(f"{real_path}/") for above in parent.real_paths):
            return "a link to a folder that holds it"
        home, _, target = real_path.rpartition("/")
        if not (is_drop or self._has_date) and home == self._base.real_paths[0] and _is_date(target):
            return f"a link to the drop {target}"  # such as "latest", which would be an ever-changing undated drop
        return None

    def _is_inside_store(self, place: _Place) -> bool:
        """True for a source that the user has put there, such as the partitions of another corpus."""
        return place.real_paths[0].startswith(f"{self._store}/")

    def _pass_over(self, parent: _Place, entry: Entry, reason: str) -> None:
        self._passed_over[redact(f"{parent.path}/{entry.name}")] = reason

    def _ask(self, question: Callable[..., Result], path: str, *arguments: str) -> Result:
        return persist(lambda: question(path, *arguments), f"cannot list {redact(path)}", self._patience)


def _compile(part: str) -> re.Pattern[str]:
    marker = "\ue000"  # a private-use character that fnmatch leaves alone
    pattern = fnmatch.translate(part.replace(DATE, marker))
    return re.compile(pattern.replace(marker, f"(?P<date>{DATE_SHAPE})", 1).replace(marker, "(?P=date)"))


def _is_date(text: str) -> bool:
    try:
        return bool(re.fullmatch(DATE_SHAPE, text) and datetime.date.fromisoformat(text))
    except ValueError:
        return False
