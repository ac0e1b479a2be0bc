"""Finds and deletes the store's own files that nothing needs. A file is known as ours by its path, or by a claim."""

from collections.abc import Mapping

from corpus_ops.store import layout
from corpus_ops.store.claims import Claim, read_claim
from corpus_ops.store.kinds import KINDS
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def find_garbage(store: Store, needed: set[str], kept_since: Mapping[str, float]) -> dict[str, int]:
    """Sizes by path. `needed` holds artifacts and blobs. `kept_since` says, by corpus, how old a handoff must be."""
    found = {path: stat for folder in _own_folders() for path, stat in store.backend.walk(folder).items()}
    unneeded = {path: stat for path, stat in found.items() if layout.artifact_of(path) not in needed}
    claimed: set[str] = set()
    for path in unneeded:
        if path == layout.claim(artifact := layout.artifact_of(path)):
            claimed.update((read_claim(store, artifact) or Claim()).outputs)

    def is_recent_handoff(path: str) -> bool:
        folder, corpus = path.split("/")[:2]
        return folder == layout.CORPORA and found[path].modified > kept_since.get(corpus, 0)

    return {
        path: stat.size
        for path, stat in unneeded.items()
        if (path in claimed or layout.is_own(path)) and not is_recent_handoff(path)
    }


def abort_uploads(store: Store) -> int:
    """The parts that killed workers left are billed until then. No writer lives while gc holds the store."""
    uploads = store.backend.unfinished_uploads(_own_folders())
    store.backend.abort_uploads(uploads)
    return len(uploads)


def delete_garbage(store: Store, paths: list[str]) -> None:
    """A crash must leave no manifest or receipt whose files are gone, and no file without its claim."""
    for step in sorted(set(map(_deletion_step, paths))):
        store.backend.delete(path for path in paths if _deletion_step(path) == step)


def _own_folders() -> set[str]:
    return {folder.partition("/")[0] for folder in KINDS} | {layout.RAW, layout.CORPORA, layout.LEASES}


def _deletion_step(path: str) -> int:
    artifact = layout.artifact_of(path)
    if path == layout.manifest(artifact) or path.startswith(f"{layout.receipts(artifact)}/"):
        return 0 if path.startswith(f"{SnapshotManifest.folder}/") else 1
    return 3 if path == layout.claim(artifact) else 2
