"""Keeps a source's files from being lost when its address changes.

Narrowing or widening an address only selects other files. A new address that selects none of the source's files is
different: the data may have moved there, or it may be other data.
"""

import json
import os
import re
from collections import defaultdict

from msgspec.structs import replace

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import SettingsError
from corpus_ops.formats.detection import suffixes_of
from corpus_ops.recipe import Source
from corpus_ops.sources.excluding import is_excluded
from corpus_ops.stages.changes import Change, public_address
from corpus_ops.stages.download.relocation import fixed_part
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import Selected, select
from corpus_ops.store.log import Held


def stranded_files(run: Run, source: Source, held: list[Held], selected: list[Selected]) -> list[Held]:
    """The files that the source loses by a change of address whose intent is unclear."""
    old_addresses = run.log.setup.addresses.get(source.name) if run.log.setup else None
    new_addresses = {address for address in source.addresses if public_address(address) not in (old_addresses or ())}
    if not new_addresses:
        return []
    own = [each for each in held if each.file.source == source.name]
    if old_addresses:
        before = [match.logged for match in select([replace(source, uri=tuple(old_addresses))], own)]
        identities = {each.identity for each in before}
        if new_addresses <= {match.address for match in selected if match.logged.identity in identities}:
            return []
    else:  # store format 1 recorded no addresses
        folders = tuple(f"{fixed_part(address)}/" for address in source.addresses)
        before = [each for each in own if not each.file.uri.startswith(folders)]
    staying = {match.logged.identity for match in selected}
    return [each for each in before if each.identity not in staying and not _is_let_go(each, source)]


def as_moves(changes: list[Change], absent: list[Held]) -> list[Change]:
    """Turn each new file into a move of an absent file, where one has its content. Each absent file moves once."""
    replaced = {change.before for change in changes}
    by_content = defaultdict(list)
    for each in absent:
        if each not in replaced:
            by_content[_content_key(each)].append(each)
    result = []
    for change in changes:
        if change.before is None and (equals := by_content.get(_content_key(change.after))):
            before = min(equals, key=lambda each: each.drop != change.after.drop)
            equals.remove(before)
            change = replace(change, before=before)
        result.append(change)
    return result


def with_forgotten_moved(changes: list[Change], forgotten: list[Held]) -> list[Change]:
    """Where a source's data has moved, its forgotten files have too, whatever they hold now."""
    moved = {
        before.file.source for each in changes if (before := each.before) and before.file.uri != each.after.file.uri
    }
    by_name = {(each.drop, each.file.source, each.file.name): each for each in forgotten if each.file.source in moved}
    result = []
    for change in changes:
        drop, file = change.after
        if change.before is None and (before := by_name.pop((drop, file.source, file.name), None)):
            at_new_address = replace(before.file, uri=file.uri, variant=file.variant, listed_in=file.listed_in)
            change = Change(before, Held(drop, at_new_address), is_fetched=False)
        result.append(change)
    return result


def refuse_to_lose(run: Run, source: Source, lost: list[Held], listed: list[str]) -> SettingsError:
    setup = run.log.setup
    folder = os.path.commonprefix([each.file.uri for each in lost]).rpartition("/")[0]  # noqa: RUF071 - also URLs
    above_drop = folder.partition(f"/{lost[0].drop}")[0] if lost[0].drop else folder
    old_addresses = (setup.addresses.get(source.name) if setup else None) or [above_drop]
    both = list(dict.fromkeys([*old_addresses, *map(public_address, source.addresses)]))
    # What may be a secret was never stored, so only the user can write such an address out.
    is_whole = not any(re.search("[#~][0-9a-f]{12}", address) for address in both)
    uri = f"uri = {_as_toml(both)}" if is_whole else "uri = [the old one, the new one]"
    patterns = [each.file.address for each in lost]
    if not any(uri.startswith(f"{folder}/") for uri in listed):
        patterns = [f"{folder}/*"]
    return SettingsError(
        f"source {source.name} has another address, and {len(lost):,} of its files are not found there: "
        f"{some_of([each.file.address for each in lost])}. Nothing was changed. "
        f"To keep them, list both addresses: {uri}. "
        f"To let them go, give the source exclude = {_as_toml(patterns)}"
    )


def _is_let_go(held: Held, source: Source) -> bool:
    """Only a pattern that reaches the file itself or names a whole path counts: `tmp` must not match `/tmp/q1/a`."""
    whole_paths = tuple(pattern for pattern in source.exclude if "/" in pattern.strip("/"))
    folder = held.file.uri.rpartition("/")[0]
    return is_excluded(held.file.address, folder, source.exclude) or is_excluded(held.file.address, "", whole_paths)


def _content_key(held: Held) -> tuple[str, str, tuple[str, str]]:
    """Files that agree in this are read alike."""
    return held.file.source, held.file.sha256, suffixes_of(held.file.name)


def _as_toml(strings: list[str]) -> str:
    return json.dumps(strings, ensure_ascii=False)
