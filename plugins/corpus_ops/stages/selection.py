"""The corpus is the files in the log that the recipe selects. This decides which, from the log and the recipe alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from corpus_ops.basics.redaction import fingerprint, is_http
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import read_settings
from corpus_ops.sources.excluding import is_excluded
from corpus_ops.sources.identity import variant_of
from corpus_ops.sources.known import KnownTree
from corpus_ops.sources.walking import DATE
from corpus_ops.store.log import Held


class Selected(NamedTuple):
    placed: Held  # with the drop, source and name that the recipe gives it now
    logged: Held
    address: str  # that of the source's addresses which selects it


def select(sources: Sequence[Source], held: list[Held]) -> list[Selected]:
    """Within each drop, in the order in which the first copy wins: by source, address and name.

    A source also selects among the files that others have taken in, so that renaming or splitting one loses nothing.
    """
    known = _Known(held)
    matches = {source.name: list(_matches(source, known)) for source in sources}

    # Of sources that would read a file alike, the one that has taken it in keeps it, or else the first.
    owners: dict[object, Selected] = {}
    for wants_own in (True, False):
        for source in sources:
            settings = read_settings(source)
            for match in matches[source.name]:
                if (match.logged.file.source == source.name) == wants_own:
                    owners.setdefault((match.placed.drop, match.placed.file.address, settings), match)
    chosen = {id(match) for match in owners.values()}
    return list(_named_apart(match for source in sources for match in matches[source.name] if id(match) in chosen))


class _Known:
    """The files in the log, by their own address or by that of the list that named them."""

    def __init__(self, held: list[Held]) -> None:
        self.taken = {(each.file.source, each.file.address) for each in held}
        self.by_uri: defaultdict[str, list[Held]] = defaultdict(list)
        # Store format 1 did not record a file's list, so its files are under "".
        self.by_list: defaultdict[str, list[Held]] = defaultdict(list)
        for each in (each for each in held if each.file.is_meant):
            if not each.file.listed_in:
                self.by_uri[each.file.uri].append(each)
            if each.file.listed_in != "":
                self.by_list[each.file.listed_in or ""].append(each)
        drops = {each.drop for each in held}
        self.files = KnownTree(self.by_uri, drops)
        self.lists = KnownTree(filter(None, self.by_list), drops)


def _matches(source: Source, known: _Known) -> Iterator[Selected]:
    tree, by_uri = (known.lists, known.by_list) if source.url_list else (known.files, known.by_uri)
    of_unknown_lists = [each for each in known.by_list[""] if each.file.source == source.name and source.url_list]
    for address in source.addresses:
        found = [
            _placed(source, address, each, file.drop, file.name)
            for file in tree.select(source, address)
            # A file that was taken in under two dates counts as the one that it has now.
            for each in sorted(by_uri[file.uri], key=lambda each: each.drop != file.drop)
            if each.file.source == source.name or (source.name, each.file.address) not in known.taken
        ]
        found += [_placed(source, address, each, each.drop, "") for each in of_unknown_lists]
        of_unknown_lists = []
        yield from sorted(filter(None, found), key=lambda match: (match.placed.file.name, match.placed.file.address))


def _placed(source: Source, address: str, logged: Held, drop: str, name: str) -> Selected | None:
    file = logged.file
    if source.url_list:
        drop, name = logged.drop, file.name
    elif is_http(address) and DATE not in address and _variants_differ(address, file.variant):
        return None
    if (source.url_list or is_http(address)) and is_excluded(file.address, "", source.exclude):
        return None
    if (file.source, file.name) != (source.name, name):
        file = replace(file, source=source.name, name=name)
    return Selected(Held(drop, file), logged, address)


def _variants_differ(address: str, variant: str) -> bool:
    return bool(variant) and variant_of(address, from_list=False) not in ("", variant)


def _named_apart(matches: Iterator[Selected]) -> Iterator[Selected]:
    """Files at two addresses may have one name. The first keeps it."""
    used = set()
    for match in matches:
        drop, file = match.placed
        if (drop, file.source, file.name) in used:
            match = match._replace(placed=Held(drop, replace(file, name=f"{fingerprint(file.address)}/{file.name}")))
        used.add((drop, file.source, file.name))
        yield match
