"""Which files a corpus has forgotten. A file stays out by its address and by its content, so under any name."""

from collections.abc import Iterable

from corpus_ops.store.entries import Forgetting, Intake
from corpus_ops.store.log import Held, Log
from corpus_ops.store.manifests import FileList


class Forgotten:
    def __init__(self, log: Log) -> None:
        self.drops = {entry.drop for entry in log.forgettings if entry.names is None}
        self.file_lists: set[str] = set()  # those that tell what the entries of store format 1 mean
        self._names: set[tuple[str, str, str]] = set()
        entries = [entry for entry in log.forgettings if entry.addresses]
        if named := [entry for entry in log.forgettings if entry.names and not entry.addresses]:
            entries += self._with_addresses(log, named)
        self._addresses = {(entry.drop, address) for entry in entries for address in entry.addresses}
        self._contents = {sha256 for entry in (*log.forgettings, *entries) for sha256 in entry.contents}

    def __contains__(self, held: Held) -> bool:
        drop, file = held
        return (
            self.has_address(drop, file.address)
            or file.sha256 in self._contents
            or (drop, file.source, file.name) in self._names
        )

    def has_address(self, drop: str, address: str) -> bool:
        return drop in self.drops or (drop, address) in self._addresses

    def _with_addresses(self, log: Log, entries: list[Forgetting]) -> list[Forgetting]:
        """Store format 1 recorded names, which its lists of files explain for as long as they exist."""
        intakes = [entry for entry in log.entries if isinstance(entry, Intake) and entry.fresh_blobs is None]
        unexplained = {(entry.drop, *name) for entry in entries for name in entry.names or ()}
        found = []
        for drop, artifact in (pair for intake in reversed(intakes) for pair in intake.file_lists.items()):
            if any(key[0] == drop for key in unexplained) and (file_list := log.store.find(artifact, FileList)):
                for file in file_list.files:
                    if (drop, file.source, file.name) in unexplained:
                        unexplained.remove((drop, file.source, file.name))
                        self.file_lists.add(artifact)
                        found.append(Held(drop, file))
        self._names = unexplained
        gone = {held.identity for held in found}
        listed = log.files_in(log.lists_of_any_tag(first_format=True))
        staying = [held for held in listed if held.identity not in gone and held.drop not in self.drops]
        return [forgetting_of([held], staying) for held in found]


def forgetting_of(versions: list[Held], staying: Iterable[Held]) -> Forgetting:
    """The entry for one file, as each source and tag holds it. An equal file that stays is not taken with it."""
    return Forgetting(
        drop=versions[0].drop,
        names=sorted({(each.file.source, each.file.name) for each in versions}),
        addresses=[versions[0].file.address],
        contents=contents_of(versions, staying),
    )


def contents_of(leaving: Iterable[Held], staying: Iterable[Held]) -> list[str]:
    return sorted({each.file.sha256 for each in leaving if each.file.size} - {each.file.sha256 for each in staying})
