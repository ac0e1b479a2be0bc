"""Changes to the files that a corpus holds, and their way into the log."""

from collections import defaultdict

from msgspec import Struct, structs

from corpus_ops.basics.names import LATEST
from corpus_ops.basics.redaction import redact
from corpus_ops.sources.identity import address_of, variant_of
from corpus_ops.stages.results import Outdated
from corpus_ops.stages.run import Run
from corpus_ops.store.blobs import commit_file_list
from corpus_ops.store.entries import Intake, Setup
from corpus_ops.store.log import Held


class Change(Struct, frozen=True):
    """`after` takes the place of `before`: a new file, new content, or the same content at another address."""

    before: Held | None
    after: Held
    is_fetched: bool = True  # its blob was written just now


def applied(held: list[Held], changes: list[Change]) -> list[Held]:
    """The files after the changes. A change holds only for the content that its run saw, so no clock has a say."""
    files = {each.identity: each for each in held}
    for change in changes:
        in_its_place = files.get(change.after.identity)
        if in_its_place not in (None, change.before) and _content(in_its_place) == _content(change.after):
            continue  # another run has made the same change
        replaced = files.pop(change.before.identity, None) if change.before else None
        if _content(replaced) != _content(change.before) or in_its_place not in (None, replaced):
            raise Outdated(None)  # only another look at the source can tell which run saw the later content
        files[change.after.identity] = change.after
    return list(files.values())


def append_changes(run: Run, changes: list[Change]) -> bool:
    """Like `Log.append`, this gives False if another run has added to the log first."""
    by_drop = defaultdict(list)
    for drop, file in applied(run.log.held(), changes):
        by_drop[drop].append(file)
    drops = {each.drop for change in changes for each in (change.before, change.after) if each}
    file_lists = {drop: commit_file_list(run.store, drop, by_drop[drop]) for drop in sorted(drops)}
    mended = run.log.damaged.intersection(change.after.file.blob for change in changes if change.is_fetched)
    if not mended and file_lists.items() <= run.log.file_lists.items():
        return True
    own_lists = {}
    for drop in sorted(drops) if run.request.tag != LATEST else ():
        of_latest = {file for _, file in run.log.files_in(filter(None, [run.log.latest_lists.get(drop)]))}
        own_lists[drop] = commit_file_list(run.store, drop, set(by_drop[drop]) - of_latest)
    return run.log.append(Intake(run.request.tag, file_lists, sorted(mended), own_lists))


def record_setup(run: Run) -> None:
    """A source that has left the recipe stays on record, since it may come back with another address."""
    addresses = {source.name: list(map(public_address, source.addresses)) for source in run.recipe.sources}
    while True:
        before = run.log.setup
        all_addresses = (before.addresses if before else {}) | addresses
        setup = Setup(run.request.tag, redact(run.store.root), all_addresses, run.recipe.keep_days)
        if before and structs.replace(before, time=setup.time) == setup:
            return
        run.log.append(setup)


def public_address(address: str) -> str:
    return address_of(address, variant_of(address, from_list=False))


def _content(held: Held | None) -> str | None:
    return held.file.sha256 if held else None
