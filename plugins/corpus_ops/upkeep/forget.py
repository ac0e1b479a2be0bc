"""Takes a file or a drop out of a corpus for good."""

import re
from typing import Any

from corpus_ops.basics.addresses import names_file
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.errors import SettingsError
from corpus_ops.explain.overview import published_snapshots
from corpus_ops.store.entries import Forgetting
from corpus_ops.store.forgotten import Forgotten, forgetting_of
from corpus_ops.store.log import Held, Log
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def forget(store: Store, log: Log, target: str, drop: str | None = None) -> dict[str, Any]:
    """`target` is a date, or a file by its address or the end of it. `drop` narrows a file to one date."""
    held = log.files_in(log.lists_of_any_tag())
    if re.fullmatch(r"\d{4}-\d\d-\d\d", target):
        files = [each for each in held if each.drop == target]
        entry = Forgetting(target, names=None)
    else:
        files = _named_file(log, held, target, drop)
        forgotten = Forgotten(log)
        entry = forgetting_of(files, [each for each in held if each not in files and each not in forgotten])
    store.prepare()
    log.append_regardless(entry)
    holding = [snapshot for snapshot in published_snapshots(store, log) if _holds(log, snapshot, files)]
    return {
        "corpus": log.corpus,
        "drop": entry.drop,
        "files": list(dict.fromkeys(each.file.uri for each in files)),
        "snapshots": [{"id": snapshot.id, "tags": log.tags_of(snapshot.id)} for snapshot in holding],
    }


def _named_file(log: Log, held: list[Held], target: str, drop: str | None) -> list[Held]:
    """One file, as each source and tag holds it."""
    matches = [
        each
        for each in held
        if drop in (None, each.drop) and (names_file(target, each.file.uri) or names_file(target, each.file.address))
    ]
    places = list(dict.fromkeys(f"{each.file.address} in {drop_label(each.drop)}" for each in matches))
    if not places:
        raise SettingsError(f"the corpus {log.corpus} has taken in no file {target}")
    if len(places) > 1:
        raise SettingsError(f"{target} could be {some_of(places)}: give more of its path, or --date")
    return matches


def _holds(log: Log, snapshot: SnapshotManifest, files: list[Held]) -> bool:
    drops = {each.drop for each in files}
    listed = log.files_in(drop.file_list for drop in snapshot.drops if drop.date in drops)
    wanted = {key for _, file in files for key in (file.address, file.sha256)}
    return any(file.address in wanted or file.sha256 in wanted for _, file in listed)
