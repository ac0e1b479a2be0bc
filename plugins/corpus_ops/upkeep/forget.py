"""Takes a file or a drop out of a corpus for good."""

import re
from typing import Any

from corpus_ops.basics.addresses import names_file
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.errors import SettingsError
from corpus_ops.explain.overview import published_snapshots
from corpus_ops.store.log import Forgetting, Log
from corpus_ops.store.manifests import Scan, Verdicts
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def forget(store: Store, log: Log, target: str, drop: str | None = None) -> dict[str, Any]:
    """`target` is a date, or a file by its address or the end of it. `drop` narrows a file to one date."""
    held = {(date, file.source, file.name): file for date, file in log.files_of_any_tag(forgotten_too=True)}
    if re.fullmatch(r"\d{4}-\d\d-\d\d", target):
        entry = Forgetting(target, None)
        files = [file for key, file in held.items() if key[0] == target]
    else:
        matches = {key: file for key, file in held.items() if drop in (None, key[0]) and names_file(target, file.uri)}
        if not matches:
            raise SettingsError(f"the corpus {log.corpus} has taken in no file {target}")
        if len(matches) > 1:
            places = some_of([f"{file.uri} in {drop_label(key[0])}" for key, file in matches.items()])
            raise SettingsError(f"{target} could be {places}: give more of its path, or --date")
        ((key, file),) = matches.items()
        entry, files = Forgetting(key[0], [key[1:]]), [file]
    log.append_regardless(entry)
    holding = [snapshot for snapshot in published_snapshots(store, log) if _holds(store, snapshot, entry)]
    return {
        "corpus": log.corpus,
        "drop": entry.drop,
        "files": [file.uri for file in files],
        "snapshots": [{"id": snapshot.id, "tags": log.tags_of(snapshot.id)} for snapshot in holding],
    }


def _holds(store: Store, snapshot: SnapshotManifest, entry: Forgetting) -> bool:
    drops = [drop for drop in snapshot.drops if drop.date == entry.drop]
    if entry.files is None:
        return bool(drops)
    units = [judged.unit for drop in drops for judged in store.load(drop.verdicts, Verdicts).units]
    return any((unit.source, name) in entry.files for unit in units for name in store.load(unit.scan, Scan).names)
