"""The text that a store keeps of web pages, and of files whose raw bytes it does not keep."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from corpus_ops.errors import DamagedError
from corpus_ops.store.kinds import File, Manifest
from corpus_ops.store.store import Store


class ExtractedFile(Struct, frozen=True, omit_defaults=True):
    key: str  # of the source file's content, and of all that decides how it is read
    sha256: str  # of the source file
    first_page: int
    pages: int  # of the extract's file, one for each batch
    documents: int
    held_back: int = 0  # web pages that were not extracted, as a step had removed them by their metadata
    held_back_by: str = ""  # a key of those steps


class Extract(Manifest, frozen=True):
    """The rows of some source files, as one job read them."""

    folder = "extracts"
    made_by_referrer = True

    files: list[ExtractedFile]
    batches: File

    def own_files(self) -> Iterable[File]:
        return [self.batches]

    def references(self) -> Iterable[str]:
        return ()


class StoredText(NamedTuple):
    """Where the rows of one source file lie."""

    artifact: str
    file: ExtractedFile


class ExtractFinder:
    """Looks among `artifacts`, or in the whole store. It reads nothing until it is asked."""

    def __init__(self, store: Store, artifacts: Iterable[str] | None = None) -> None:
        self._store = store
        self._artifacts = artifacts

    @cached_property
    def by_key(self) -> dict[str, StoredText]:
        """A later extract of a file has all the text of the one before, so the fullest is enough."""
        artifacts = self._store.artifacts_in(Extract.folder) if self._artifacts is None else self._artifacts
        found = [each for stored in self._store.side_by_side(self._files_in, sorted(artifacts)) for each in stored]
        return {each.file.key: each for each in sorted(found, key=lambda each: -each.file.held_back)}

    def _files_in(self, artifact: str) -> list[StoredText]:
        with suppress(DamagedError):  # its files are extracted again
            if extract := self._store.find(artifact, Extract):
                return [StoredText(artifact, file) for file in extract.files]
        return []
