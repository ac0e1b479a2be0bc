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


def _changed_keys(old: Any, new: Any, key: str = "") -> list[str]:
    """A key that only one of them has came with an upgrade, and is no change."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(f"{key}.{name}".lstrip("."), old[name], new[name]) for name in new if name in old]
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        pairs = [(key, before, after) for before, after in zip(old, new, strict=True)]
    else:
        return [key] if old != new else []
    return sorted({changed for name, before, after in pairs for changed in _changed_keys(before, after, name)})
