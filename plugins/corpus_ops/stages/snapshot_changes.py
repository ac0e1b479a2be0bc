"""How a snapshot differs from the one that its tag held before."""

from typing import Any

from corpus_ops.store.entries import Publication
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


def changes_since(store: Store, before: Publication | None, snapshot: SnapshotManifest) -> dict[str, Any] | None:
    """None for a first snapshot, and if `gc` has taken the one before."""
    earlier = store.find(before.snapshot, SnapshotManifest) if before else None
    if before is None or earlier is None:
        return None
    old_lists = {drop.date: drop.file_list for drop in earlier.drops}
    new_lists = {drop.date: drop.file_list for drop in snapshot.drops}
    return {
        "since": earlier.id,
        "since_tag": before.tag,
        "drops_added": sorted(new_lists.keys() - old_lists.keys()),
        "drops_changed": sorted(drop for drop, files in new_lists.items() if old_lists.get(drop, files) != files),
        "drops_removed": sorted(old_lists.keys() - new_lists.keys()),
        "documents": sum(each.kept for each in snapshot.counts) - sum(each.kept for each in earlier.counts),
        "tokens": sum(each.tokens for each in snapshot.counts) - sum(each.tokens for each in earlier.counts),
        "new_tokenizer": snapshot.tokenizer.file.sha256 != earlier.tokenizer.file.sha256,
        "settings": _changed_keys(earlier.settings, snapshot.settings),
    }


def _changed_keys(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    changed = []
    for name, table in new.items():
        if isinstance(table, dict) and isinstance(old.get(name), dict):
            changed += [f"{name}.{key}" for key in _changed_keys(old[name], table)]
        elif name in old and old[name] != table:
            changed.append(name)
    return changed
