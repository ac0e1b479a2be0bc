"""Frees the files that nothing needs. It knows a file as the store's own by its path, or by a claim."""

import re
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Any

from corpus_ops.errors import CorpusError, DamagedError
from corpus_ops.explain.origins import Origins
from corpus_ops.store import layout, leases
from corpus_ops.store.layout import Kind
from corpus_ops.store.log import Log, Publication, corpus_names
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store

_DAY_SECONDS = 86_400


def collect(store: Store, keep_days: float, delete: bool) -> dict[str, Any]:
    with leases.holding(store, leases.GC, leases.GC) as own_lease:
        for path, lease in leases.read_leases(store).items():
            if path != own_lease and lease.is_live:
                raise CorpusError(f"{lease.activity} is using the store: gc runs only when nothing else does")
        since = time.time() - keep_days * _DAY_SECONDS
        needed = {own_lease}
        for corpus in corpus_names(store):
            needed |= _needed(store, Log(store, corpus), since)
        sizes = _garbage(store, needed, since)
        if delete:
            # A crash must leave no manifest or receipt whose files are gone, and no file without its claim.
            for step in sorted({_deletion_step(path) for path in sizes}):
                store.backend.delete(path for path in sizes if _deletion_step(path) == step)
    files, freed = Counter[str](), Counter[str]()
    for path, size in sizes.items():
        files[folder := path.partition("/")[0]] += 1
        freed[folder] += size
    return {
        "deleted": delete,
        "bytes": freed.total(),
        "folders": {folder: {"files": files[folder], "bytes": freed[folder]} for folder in sorted(files)},
        "snapshots": sorted({path.split("/")[1] for path in sizes if path.startswith(f"{Kind.SNAPSHOT}/")}),
        "files": [store.url(path) for path in sorted(sizes)],
    }


def _needed(store: Store, log: Log, since: float) -> set[str]:
    """Artifacts and blobs."""
    needed = {pin.tokenizer for pin in log.pins} | set(log.listings_of_any_tag())
    needed |= {file.blob for _, file in log.files_of_any_tag()}
    publications = [entry for entry in log.entries if isinstance(entry, Publication)]
    recent = {entry.snapshot for entry in publications if datetime.fromisoformat(entry.time).timestamp() > since}
    tagged = {entry.snapshot for entry in log.tags.values()}
    for artifact in tagged | {artifact for artifact in recent if store.find(artifact, SnapshotManifest)}:
        snapshot = store.load(artifact, SnapshotManifest)
        needed |= {artifact, snapshot.tokenizer_artifact, snapshot.blocklist or artifact}
        needed |= {part for run in snapshot.runs for part in (run.partitions, run.tokens)}
        # Most drops are shared with the snapshot of the night before.
        fresh = [drop for drop in snapshot.drops if not {drop.listing, drop.verdicts} <= needed]
        needed |= {part for drop in fresh for part in (drop.listing, drop.verdicts)}
        origins = Origins(store, snapshot, fresh)
        for number, judged in enumerate(origins.units):
            needed |= {judged.unit.scan, *(file.blob for file in origins.files(number))}
    return needed


def _garbage(store: Store, needed: set[str], since: float) -> dict[str, int]:
    folders = {kind.partition("/")[0] for kind in Kind} | {layout.RAW, layout.CORPORA, layout.LEASES}
    found = {path: stat for folder in folders for path, stat in store.backend.walk(folder).items()}
    claimed: set[str] = set()
    for path in found:
        if path == layout.claim(artifact := layout.artifact_of(path)) and artifact not in needed:
            with suppress(DamagedError):  # then its files cannot be told from a user's, and stay
                claimed.update(store.read(path, list[str]) or [])
    return {
        path: stat.size
        for path, stat in found.items()
        if (path in claimed or re.fullmatch(layout.OWN_PATH, path))
        and layout.artifact_of(path) not in needed
        and not (path.startswith(f"{layout.CORPORA}/") and stat.modified > since)
    }


def _deletion_step(path: str) -> int:
    artifact = layout.artifact_of(path)
    if path == layout.manifest(artifact) or path.startswith(f"{layout.receipts(artifact)}/"):
        return 0 if path.startswith(f"{Kind.SNAPSHOT}/") else 1
    return 3 if path == layout.claim(artifact) else 2
