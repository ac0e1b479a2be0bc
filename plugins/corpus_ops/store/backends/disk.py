"""A store in a folder."""

import fcntl
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import IO

from corpus_ops.store.backends.contract import Backend, Draft, Stat

DRAFTS = "scratch/drafts"
DRAFT_NAME = r"[0-9a-f]{24}\.draft"
_PLACING_ATTEMPTS = 10
_REMOVALS_AT_ONCE = 4


class DiskDraft(Draft):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._syncer = ThreadPoolExecutor(1)
        self._syncing: Future[None] | None = None
        _make_folder(root / DRAFTS, durable=True)
        while True:
            self.path = root / DRAFTS / f"{os.urandom(12).hex()}.draft"
            self.file = self.path.open("w+b")
            fcntl.flock(self.file, fcntl.LOCK_EX)
            if self.path.exists():  # or a sweep took it before the lock showed that its writer lives
                return
            self.file.close()

    def sync_ahead(self) -> None:
        """The disk works while the job goes on, so that the commit has little to wait for."""
        if not self._syncing or self._syncing.done():
            self._await_sync()
            self._syncing = self._syncer.submit(_sync_and_uncache, self.file.fileno())

    def _await_sync(self) -> None:
        """The system tells of a failed write only once."""
        if self._syncing:
            self._syncing.result()

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self._syncer.shutdown()
        with suppress(OSError):  # only an abandoned draft has bytes left to flush
            self.file.close()

    def commit(self, path: str, *, durable: bool = True, replace: bool = True) -> None:
        target = self.root / path
        self.file.flush()
        if durable:
            self._await_sync()
            os.fsync(self.file.fileno())
        place = os.replace if replace else os.link
        _in_its_folder(target, lambda: place(self.path, target))
        if durable:
            # Up to the root, because whoever made a folder may not have synced it yet.
            for folder in Path(path).parents:
                with suppress(FileNotFoundError):  # another run has removed the file again
                    _sync_folder(self.root / folder)


class DiskBackend(Backend):
    is_local = True

    def __init__(self, root: str) -> None:
        self._root = Path(root).absolute()
        self.root = str(self._root)

    def draft(self) -> AbstractContextManager[DiskDraft]:
        return closing(DiskDraft(self._root))

    def create(self, path: str, data: bytes) -> bool:
        with self.draft() as draft:
            draft.file.write(data)
            try:
                draft.commit(path, replace=False)
            except FileExistsError:
                return False
        return True

    def touch(self, path: str) -> None:
        target = self._root / path
        _in_its_folder(target, target.touch)

    def read(self, path: str) -> bytes:
        with self.open_local(path) as file:
            return file.read()

    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        descriptor, filled = os.open(self.url(path), os.O_RDONLY), 0
        try:
            while filled < len(buffer) and (count := os.preadv(descriptor, [buffer[filled:]], start + filled)):
                filled += count
        finally:
            os.close(descriptor)
        return filled

    def open_local(self, path: str) -> AbstractContextManager[IO[bytes]]:
        return open(self.url(path), "rb")  # noqa: PTH123 - building a Path costs more than reading a manifest

    def size(self, path: str) -> int | None:
        try:
            return os.stat(self.url(path)).st_size  # noqa: PTH116
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[str]:
        try:
            return sorted(entry.name for entry in os.scandir(self.url(folder)))
        except FileNotFoundError:
            return []

    def walk(self, folder: str) -> dict[str, Stat]:
        found = {}
        for parent, _, names in os.walk(self._root / folder, onerror=_raise_unless_missing):
            for name in names:
                with suppress(FileNotFoundError):
                    stat = os.lstat(f"{parent}/{name}")
                    found[f"{parent[len(self.root) + 1 :]}/{name}"] = Stat(stat.st_size, stat.st_mtime)
        return found

    def delete(self, paths: Iterable[str]) -> None:
        relative = list(map(Path, paths))
        with ThreadPoolExecutor(_REMOVALS_AT_ONCE) as pool:  # freeing a large file's pages takes a while
            list(pool.map(lambda path: (self._root / path).unlink(missing_ok=True), relative))
        folders = {folder for path in relative for folder in path.parents[:-2]}
        for folder in sorted(folders - {Path(DRAFTS)}, reverse=True):
            with suppress(OSError):
                (self._root / folder).rmdir()

    def sweep_drafts(self) -> None:
        for name in self.children(DRAFTS):
            path = self._root / DRAFTS / name
            if re.fullmatch(DRAFT_NAME, name):
                # Gone, in use, or another user's.
                with suppress(FileNotFoundError, BlockingIOError, PermissionError), path.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()


def _in_its_folder(target: Path, make_file: Callable[[], None]) -> None:
    for attempts_left in reversed(range(_PLACING_ATTEMPTS)):
        try:
            _make_folder(target.parent)
            make_file()
            return
        except FileNotFoundError:  # another run has just removed the folder, which was empty
            if not attempts_left:
                raise


def _make_folder(folder: Path, durable: bool = False) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, durable)
        with suppress(FileExistsError):  # a file in its place fails the next step
            folder.mkdir()
        if durable:
            _sync_folder(folder.parent)


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


def _sync_and_uncache(descriptor: int) -> None:
    os.fsync(descriptor)
    if hasattr(os, "posix_fadvise"):  # leaves the page cache to the spill
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
