"""One look at the sources: what is new, what has moved, and what is wrong. It writes copies, but no log entry."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Source
from corpus_ops.sources.files import UNDATED, Listing
from corpus_ops.sources.listing import list_source
from corpus_ops.stages.changes import Change, applied
from corpus_ops.stages.download import absence
from corpus_ops.stages.download.adoption import adoptions
from corpus_ops.stages.download.comparing import compare
from corpus_ops.stages.download.copy_job import Failure
from corpus_ops.stages.download.copying import Wanted, copy_files
from corpus_ops.stages.download.relocation import relocations
from corpus_ops.stages.download.repointing import as_moves, refuse_to_lose, stranded_files, with_forgotten_moved
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import select
from corpus_ops.stages.warming import load_kernels
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held


class Survey:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._sources = run.recipe.sources
        self._forgotten = Forgotten(run.log)
        self.carried_over = relocations(run, run.log.held())
        self._held = applied(run.log.held(), self.carried_over)
        self._selected = select(self._sources, self._held)
        if adopted := adoptions(self._selected, self._forgotten):
            self.carried_over = [*self.carried_over, *adopted]
            self._held = applied(self._held, adopted)
            self._selected = select(self._sources, self._held)
        self._with_files = {each.file.source for each in (*self._held, *(match.placed for match in self._selected))}
        self._forgotten_elsewhere: list[Held] = []  # at an address that their source has left
        self._stranded = {source.name: self._stranded_files(source) for source in self._sources}
        self._listings = {source.name: self._list(source) for source in self._sources}
        self._broken: defaultdict[str, list[str]] = defaultdict(list)  # by drop, why it is left out
        self._vanished: list[Held] = []
        self.changes: list[Change] = []
        self.passed_over: list[tuple[str, str]] = []

    def fetch(self, lookups: Lookups) -> None:
        """Copy the files that may have changed, and work out `changes`."""
        run = self._run
        comparison = compare(run, self._listings, self._held, self._selected, self._forgotten)
        self.passed_over = comparison.passed_over
        absent = []
        for match in (match for match in self._selected if match.logged not in comparison.present):
            drop, file = match.logged
            if file.address in self._listings[match.placed.file.source].not_meant:
                self.changes.append(Change(match.logged, Held(drop, replace(file, is_meant=False)), is_fetched=False))
            else:
                absent.append(match)
        for source in self._sources:
            listing = self._listings[source.name]
            vanished = absence.vanished_files(source, listing, run.request.dates, absent)
            self._vanished += [match.logged for match in vanished if match.logged not in self._forgotten]
            for drop, why in listing.broken.items():
                self._broken[drop].append(why)
        if run.keeps_workers and None in comparison.befores:
            run.engine.warm_up(load_kernels)
        results = copy_files(run, comparison.wanted, lookups)
        self._with_files |= {result.source for result in results if not isinstance(result, Failure)}
        for wanted, before, result in zip(comparison.wanted, comparison.befores, results, strict=True):
            if isinstance(result, Failure):
                self._note_failure(wanted, before, result)
            elif (after := Held(wanted.file.drop, result)) != before or wanted.stored is None:
                self.changes.append(Change(before, after, is_fetched=wanted.stored is None))
                if after in self._forgotten:
                    self.passed_over.append((result.uri, "forgotten"))
        self._find_moves()

    def problems(self) -> list[str]:
        problems = [
            f"{drop_label(drop)}: {some_of(whys, '; ')}"
            for drop, whys in sorted(self._broken.items())
            if drop not in self._forgotten.drops
        ]
        for source in self._sources:
            listing = self._listings[source.name]
            problems += [absence.missing_source(source, address) for address in listing.missing]
            problems += absence.unread_drops(source, listing, self._selected, self._forgotten.drops)
        return problems

    def is_broken(self, drop: str) -> bool:
        return drop in self._broken

    def vanished(self) -> list[str]:
        moved = {change.before for change in self.changes}
        return [each.file.uri for each in self._vanished if each not in moved]

    def _stranded_files(self, source: Source) -> list[Held]:
        stranded = stranded_files(self._run, source, self._held, self._selected)
        self._forgotten_elsewhere += [each for each in stranded if each in self._forgotten]
        return [each for each in stranded if each not in self._forgotten]

    def _list(self, source: Source) -> Listing:
        """Beside the run's own dates, those whose files must be found again."""
        run = self._run
        damaged = [match.placed for match in self._selected if match.logged.file.blob in run.log.damaged]
        dates = replace(run.request.dates, also=frozenset(each.drop for each in self._stranded[source.name] + damaged))
        listing = list_source(source, run.request.credentials_for(source.conn_id), dates, run.store.root)
        if source.name not in self._with_files:
            absence.require_a_match(run, source, listing)
        return listing

    def _note_failure(self, wanted: Wanted, before: Held | None, failure: Failure) -> None:
        source, file, _ = wanted
        if failure.missing and self._run.recipe.cluster and not is_url(file.uri) and Path(file.uri).exists():
            raise SettingsError(f"the workers do not see {redact(file.uri)}: a cluster needs sources that all reach")
        is_own_url = is_http(file.uri) and not file.listed_in
        if not failure.missing or not (before or is_own_url):
            self._broken[file.drop].append(failure.message)
        elif source.name not in self._with_files:
            raise absence.never_matched(source, failure.message)
        elif is_own_url and file.drop == UNDATED:
            self._listings[source.name].missing.append(redact(file.uri))
        elif before:
            self._vanished.append(before)
        else:
            self._run.notes.notice(f"Source {source.name} has nothing for {drop_label(file.drop)}.")

    def _find_moves(self) -> None:
        """A file that was renamed, or found at the source's new address, is the same file. No other may be lost."""
        self.changes = as_moves(self.changes, [each for stranded in self._stranded.values() for each in stranded])
        self.changes = with_forgotten_moved(self.changes, self._forgotten_elsewhere)
        vanished_by_drop = defaultdict(list)
        for each in self._vanished:
            vanished_by_drop[each.drop].append(each)
        changes_by_drop = defaultdict(list)
        for change in self.changes:
            changes_by_drop[change.after.drop].append(change)
        self.changes = [
            change for drop, changes in changes_by_drop.items() for change in as_moves(changes, vanished_by_drop[drop])
        ]
        replaced = {change.before for change in self.changes}
        contents = {match.logged.file.sha256 for match in self._selected if match.logged not in replaced}
        for source in self._sources:
            found = contents | {change.after.file.sha256 for change in self.changes if change.before}
            lost = [each for each in self._stranded[source.name] if each not in replaced]
            if lost := [each for each in lost if each.file.sha256 not in found]:
                raise refuse_to_lose(
                    self._run, source, lost, [redact(f.uri) for f in self._listings[source.name].files]
                )
