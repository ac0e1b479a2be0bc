"""Takes a file or a drop out of a corpus for good."""

import re
from functools import cache
from typing import Any

from corpus_ops.basics.addresses import names_file
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.errors import SettingsError
from corpus_ops.explain.overview import published_snapshots
from corpus_ops.store.entries import Forgetting
from corpus_ops.store.forgotten import Forgotten, contents_of, forgetting_of
from corpus_ops.store.log import Held, Log
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def forget(store: Store, log: Log, target: str, drop: str | None = None) -> dict[str, Any]:
    """`target` is a date, or a file by its address or the end of it. `drop` narrows a file to one date."""
    held = log.files_in(log.lists_of_any_tag())
    shown = _as_published(store, log)
    forgotten = Forgotten(log)
    is_drop = re.fullmatch(r"\d{4}-\d\d-\d\d", target)
    if is_drop:
        files = [each for each in held if each.drop == target or _is_shown_in(target, each, shown)]
    else:
        files = _named_file(
            log, [each for each in held if drop in (None, each.drop) or _is_shown_in(drop, each, shown)], target
        )
    leaving = set(files)
    staying = [each for each in held if each not in leaving and each not in forgotten]
    entry = Forgetting(target, None, contents=contents_of(files, staying)) if is_drop else forgetting_of(files, staying)
    store.prepare()
    log.append_regardless(entry)
    holding = _snapshots_holding(store, log, files)
    return {
        "corpus": log.corpus,
        "drop": entry.drop,
        "files": list(dict.fromkeys(each.file.uri for each in files)),
        "snapshots": [{"id": snapshot.id, "tags": log.tags_of(snapshot.id)} for snapshot in holding],
    }


def _as_published(store: Store, log: Log) -> set[tuple[str, str, str]]:
    snapshots = [store.find(entry.snapshot, SnapshotManifest) for entry in log.tags.values()]
    listed = log.files_in(drop.file_list for snapshot in snapshots if snapshot for drop in snapshot.drops)
    return {(drop, file.address, file.sha256) for drop, file in listed}


def _is_shown_in(drop: str | None, held: Held, shown: set[tuple[str, str, str]]) -> bool:
    """Under a wider or narrower address, a file is published in another drop than it was taken in with."""
    return (drop, held.file.address, held.file.sha256) in shown


def _named_file(log: Log, held: list[Held], target: str) -> list[Held]:
    """One file, as each source and tag holds it."""
    matches = [each for each in held if names_file(target, each.file.uri) or names_file(target, each.file.address)]
    places = list(dict.fromkeys(f"{each.file.address} in {drop_label(each.drop)}" for each in matches))
    if not places:
        raise SettingsError(f"the corpus {log.corpus} has taken in no file {target}")
    if len(places) > 1:
        raise SettingsError(f"{target} could be {some_of(places)}: give more of its path, or --date")
    return matches


def _snapshots_holding(store: Store, log: Log, files: list[Held]) -> list[SnapshotManifest]:
    """Snapshots share most of their lists of files, so each list is searched once."""
    addresses = {file.address for _, file in files}
    contents = {(drop, file.sha256) for drop, file in files}

    @cache
    def holds(file_list: str) -> bool:
        listed = log.files_in([file_list])
        return any(file.address in addresses or (drop, file.sha256) in contents for drop, file in listed)

    return [each for each in published_snapshots(store, log) if any(holds(drop.file_list) for drop in each.drops)]
