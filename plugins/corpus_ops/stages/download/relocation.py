"""When a project is moved or copied with its store and its sources, the files in the log go along."""

import os
import re
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.redaction import redact
from corpus_ops.stages.changes import Change
from corpus_ops.stages.run import Run
from corpus_ops.store.log import Held


def relocations(run: Run, held: list[Held]) -> list[Change]:
    setup = run.log.setup
    if not run.store.is_local or (setup and setup.store == redact(run.store.root)):
        return []
    changes = []
    by_source = defaultdict(list)
    for each in held:
        by_source[each.file.source].append(each)
    for name, own in by_source.items():
        # A source that the recipe no longer names may have been renamed.
        sources = [source for source in run.recipe.sources if source.name == name] or run.recipe.sources
        addresses = [address for source in sources for address in source.addresses]
        moves = dict(filter(None, (_move_of(run, name, address, own) for address in addresses)))
        for each in own:
            file = replace(each.file, uri=_moved(each.file.uri, moves))
            if file.listed_in:
                file = replace(file, listed_in=_moved(file.listed_in, moves))
            if file != each.file:
                changes.append(Change(each, Held(each.drop, file), is_fetched=False))
    return changes


def fixed_part(address: str) -> str:
    """The folder or file that an address names before its first wildcard or date."""
    return re.sub(r"/[^/]*(\*|\{date\}).*", "", redact(address))


def _move_of(run: Run, source: str, address: str, own: list[Held]) -> tuple[str, str] | None:
    """The old and the new place of the folder that holds both the store and the address, if both have moved."""
    if is_url(address):
        return None
    shown, root = redact(address), redact(run.store.root)
    home = os.path.commonpath([root, fixed_part(address)]).rstrip("/")
    if setup := run.log.setup:
        old_home = setup.store.removesuffix(root.removeprefix(home))
        before = setup.addresses.get(source, [])
        has_moved = old_home != setup.store and old_home + shown.removeprefix(home) in before
        return (old_home, home) if has_moved else None
    # Store format 1 recorded neither its place nor the addresses, so the files must show the move.
    below_home = f"{fixed_part(address).removeprefix(home)}/"
    uris = [uri for each in own if not (uri := f"{each.file.uri}/").startswith(home + below_home)]
    if below_home == "/":
        return None
    old_homes = [uri.rpartition(below_home)[0] for uri in uris if below_home in uri]
    return next(((old, home) for old in old_homes if not Path(old, below_home[1:]).is_relative_to(home + "/")), None)


def _moved(uri: str, moves: dict[str, str]) -> str:
    for old, new in moves.items():
        has_arrived = new.startswith(f"{old}/") and uri.startswith(f"{new}/")
        if uri.startswith(f"{old}/") and not has_arrived:
            return new + uri.removeprefix(old)
    return uri
