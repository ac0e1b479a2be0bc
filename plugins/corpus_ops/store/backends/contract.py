"""The few operations that a store needs of a disk or an object store. Paths are relative to its root."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import IO, NamedTuple, TypeVar

T = TypeVar("T")
DRAFTS = "scratch/drafts"
DRAFT_NAME = r"[0-9a-f]{24}\.draft"
_REQUESTS_AT_ONCE = 10


def new_draft_path() -> str:
    return f"{DRAFTS}/{os.urandom(12).hex()}.draft"


class Stat(NamedTuple):
    size: int
    modified: float


class Upload(NamedTuple):
    """A large object that was begun and never completed. Its parts are billed, though no listing shows them."""

    path: str
    id: str
    started: float


class Draft(ABC):
    """A local file that appears in the store, whole, when it is committed, and otherwise never."""

    file: IO[bytes]

    def sync_ahead(self) -> None:  # noqa: B027
        """A hint that what is written so far will be committed durably."""

    @abstractmethod
    def commit(self, path: str, *, durable: bool = True) -> None: ...


class Backend(ABC):
    """Reading a file that is not there raises FileNotFoundError."""

    root: str
    is_local: bool

    def url(self, path: str) -> str:
        return f"{self.root}/{path}"

    def write(self, path: str, data: bytes, *, durable: bool = True) -> None:
        with self.draft() as draft:
            draft.file.write(data)
            draft.commit(path, durable=durable)

    def read_many(self, paths: list[str]) -> list[bytes]:
        return self.each(self.read, paths)

    def sizes(self, paths: list[str]) -> list[int | None]:
        return self.each(self.size, paths)

    def each(self, request: Callable[[str], T], paths: list[str]) -> list[T]:
        if self.is_local:
            return [request(path) for path in paths]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(request, paths))

    def unfinished_uploads(self, folders: Iterable[str]) -> list[Upload]:
        """Those below the folders, whether their writers live or not. A disk has none."""
        return []

    def abort_uploads(self, uploads: Iterable[Upload]) -> None:  # noqa: B027
        """Remove the parts of those that still exist. A writer that lives starts its upload again."""

    @abstractmethod
    def require_safe_writes(self) -> None:
        """Raise SettingsError if two writers could overwrite each other here. Called before a command's first write."""

    @abstractmethod
    def draft(self) -> AbstractContextManager[Draft]: ...

    @abstractmethod
    def create(self, path: str, data: bytes) -> bool:
        """Write the file only if it is absent. Of racing writers at most one is told True.

        A writer whose answer was lost on the network finds its own file, and is told False.
        """

    @abstractmethod
    def touch(self, path: str) -> None:
        """Make an empty file, or renew its time. It works on a full disk, if the file's folder exists."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        """Fill `buffer` from offset `start`, and return how many bytes there were."""

    @abstractmethod
    def open_local(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """The file on a local disk: itself, or a temporary copy."""

    @abstractmethod
    def size(self, path: str) -> int | None: ...

    @abstractmethod
    def children(self, folder: str) -> list[str]:
        """The sorted names directly in a folder, which need not exist."""

    @abstractmethod
    def walk(self, folder: str) -> dict[str, Stat]:
        """Every file below a folder, which need not exist."""

    @abstractmethod
    def delete(self, paths: Iterable[str]) -> None:
        """Remove those of the files that exist."""

    @abstractmethod
    def sweep_drafts(self) -> None:
        """Remove the drafts of writers that died."""
