"""From what a user names, to a corpus and a snapshot."""

import re

from msgspec import Struct

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Recipe
from corpus_ops.sources.credentials import credentials_from_environment
from corpus_ops.store import layout
from corpus_ops.store.log import Log, corpus_names
from corpus_ops.store.snapshots import snapshot_artifact
from corpus_ops.store.store import Store

SNAPSHOT_ID = "[0-9a-f]{24}"


def existing_store(root: str, conn_id: str | None = None) -> Store:
    store = Store(Recipe.from_dict({"store": root}).store, credentials_from_environment(conn_id) if conn_id else None)
    store.require()
    return store


class _Returned(Struct):
    """What is needed of the file whose URI an operator returns. Store format 1 has the snapshot at the top."""

    snapshot: str | None = None
    result: "_Returned | None" = None


def snapshot_returned(store: Store, path: str) -> str:
    """The artifact of the snapshot that a task ended with."""
    if (returned := store.read(path, _Returned)) is None:
        raise SettingsError(f"{store.url(path)} is not in the store: open the snapshot by its tag or its id")
    if (snapshot := (returned.result or returned).snapshot) is None:
        raise SettingsError(f"{store.url(path)} names no snapshot: open what PublishOperator returns")
    return snapshot


def find_corpus(store: Store, corpus: str | None) -> str:
    """The named corpus, or else the only one, or the one with the default name."""
    names = corpus_names(store)
    if corpus is None and len(names) == 1:
        return names[0]
    if (name := corpus or Recipe().name) in names:
        return name
    held = f"holds {some_of(names)}" if names else "holds no corpus yet"
    advice = f"not {corpus}" if corpus else "so name the corpus that you mean"
    raise SettingsError(f"the store {store.root} {held}" + (f", {advice}" if names else ""))


def find_snapshot(store: Store, corpus: str | None, tag: str) -> str:
    """The artifact that a tag, or a snapshot's id, stands for."""
    if re.fullmatch(SNAPSHOT_ID, tag) and store.has(layout.manifest(snapshot_artifact(tag))):
        return snapshot_artifact(tag)
    log = Log(store, find_corpus(store, corpus))
    if tag not in log.tags:
        tags = f"its tags are {some_of(sorted(log.tags))}" if log.tags else "it has published nothing yet"
        raise SettingsError(f"the corpus {log.corpus} has no tag or snapshot {tag}; {tags}")
    return log.tags[tag].snapshot
