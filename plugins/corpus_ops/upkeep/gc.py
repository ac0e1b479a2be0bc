"""Frees the files that nothing needs."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime
from typing import Any

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import CorpusError
from corpus_ops.store import layout, leases
from corpus_ops.store.entries import Publication
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.garbage import abort_uploads, delete_garbage, find_garbage
from corpus_ops.store.graph import Reach, only_texts_of
from corpus_ops.store.kinds import kind_of
from corpus_ops.store.log import Log, corpus_names
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store

_DAY_SECONDS = 86_400


def collect(store: Store, keep_days: Mapping[str, float], delete: bool) -> dict[str, Any]:
    """`keep_days` is by corpus. Any other corpus keeps its snapshots as long as its last run's recipe said."""
    # Showing the plan writes nothing, so it works on a store that is read-only.
    with leases.holding_for_gc(store) if delete else nullcontext("") as own_lease:
        for activity in leases.live_activities(store, but=own_lease):
            raise CorpusError(f"{activity} is using the store: gc runs only when nothing else does")
        logs = [Log(store, corpus) for corpus in corpus_names(store)]
        days = {log.corpus: keep_days.get(log.corpus, _recorded_days(log)) for log in logs}
        kept_since = {corpus: 0 if each is None else time.time() - each * _DAY_SECONDS for corpus, each in days.items()}
        needed = {own_lease}
        for log in logs:
            needed |= _needed(log, kept_since[log.corpus])
        sizes = find_garbage(store, needed, kept_since)
        if delete:
            delete_garbage(store, list(sizes))
        aborted = abort_uploads(store) if delete else 0
    files = Counter(path.partition("/")[0] for path in sizes)
    freed = Counter[str]()
    for path, size in sizes.items():
        freed[path.partition("/")[0]] += size
    return {
        "deleted": delete,
        "keep_days": days,
        "aborted_uploads": aborted,
        "bytes": freed.total(),
        "folders": {folder: {"files": files[folder], "bytes": freed[folder]} for folder in sorted(files)},
        "snapshots": sorted({path.split("/")[1] for path in sizes if path.startswith(f"{SnapshotManifest.folder}/")}),
        "files": [store.url(path) for path in sorted(sizes)],
    }


def _recorded_days(log: Log) -> float | None:
    """None for a corpus that has not run since store format 1, which did not record it."""
    if LATEST in log.setups:
        return log.setups[LATEST].keep_days
    return max((setup.keep_days for setup in log.setups.values()), default=None) if LATEST not in log.tags else None


def _needed(log: Log, since: float) -> set[str]:
    """Artifacts and blobs."""
    store = log.store
    forgotten = Forgotten(log)
    file_lists = log.lists_of_any_tag()
    files = [each.file for each in log.files_in(file_lists) if each not in forgotten]
    blobs = {file.blob for file in files} | only_texts_of(store, files)
    # These may be gone already, through an earlier gc or a repair, and can be done without.
    optional = {*_recently_tagged(log, since), *log.pinned_tokenizers, *_inputs(log, since)}
    spared = Reach(store, {artifact for artifact in optional if store.find(artifact, kind_of(artifact))})
    # No run rebuilds an untagged snapshot, so only a hole that could hide files of a training job stops gc.
    for error in spared.damage:
        if kind_of(layout.artifact_of(error.path)).for_training:
            raise error
    roots = {entry.snapshot for entry in log.tags.values()}
    roots |= {*file_lists, *log.lists_of_any_tag(first_format=True), *forgotten.file_lists}
    reach = Reach(store, roots).whole()
    blobs |= {file.blob for each in (reach, spared) for file in each.source_files()}
    return {*reach.manifests, *spared.manifests, *log.pinned_tokenizers, *blobs}


def _inputs(log: Log, since: float) -> set[str]:
    """Those that were looked up lately. Snapshots keep their own, and a run reads any other again."""
    lookups = log.lookups.values()
    return {
        each.artifact for each in lookups if each.artifact and datetime.fromisoformat(each.time).timestamp() > since
    }


def _recently_tagged(log: Log, since: float) -> set[str]:
    """The snapshots that lost a tag after `since`. Until then, a training job may have opened them by that tag."""
    held: dict[str, str] = {}
    recent = set()
    for entry in log.entries:
        if isinstance(entry, Publication):
            if entry.tag in held and datetime.fromisoformat(entry.time).timestamp() > since:
                recent.add(held[entry.tag])
            held[entry.tag] = entry.snapshot
    return recent
