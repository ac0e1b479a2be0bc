"""Which of the files that were taken in before an address selects. It asks no disk or server, so they may be gone."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.recipe import Source
from corpus_ops.sources.files import UNDATED, Dates, SourceFile
from corpus_ops.sources.tree import Entry, Tree
from corpus_ops.sources.url_lists import file_name_in
from corpus_ops.sources.walking import DATE, Walk


class KnownTree(Tree):
    """Addresses as they are shown, seen as folders and files. `drops` are the dates that a URL may stand for."""

    def __init__(self, uris: Iterable[str], drops: Iterable[str]) -> None:
        self._uris = set(uris)
        self._drops = set(drops) - {UNDATED}

    def select(self, source: Source, address: str) -> list[SourceFile]:
        """The files that a listing of `address` would give, with their drops and names, if all were still there."""
        if not is_http(address):
            return Walk(self, source, Dates()).run(redact(address)).files
        urls = {drop: redact(address.replace(DATE, drop)) for drop in (self._drops if DATE in address else [UNDATED])}
        return [SourceFile(drop, file_name_in(url), url) for drop, url in urls.items() if url in self._uris]

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self._folders.get(folder, {}).get(name)

    def entries(self, folder: str, prefix: str = "") -> list[Entry]:
        return list(self._folders.get(folder, {}).values())

    def name_part(self, name: str) -> str:
        return name or super().name_part(name)  # it was made printable when it was taken in

    @cached_property
    def _folders(self) -> dict[str, dict[str, Entry]]:
        folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
        for uri in self._uris:
            folder, _, name = uri.rpartition("/")
            folders[folder][name] = Entry(name, "file")
        for path in list(folders):
            while path:
                path, _, name = path.rpartition("/")
                folders[path][name] = Entry(name, "folder")
        return dict(folders)
