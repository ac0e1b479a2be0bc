"""A store in a folder."""

import errno
import fcntl
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import IO

from corpus_ops.store.backends.contract import DRAFT_NAME, DRAFTS, Backend, Stat
from corpus_ops.store.backends.disk_draft import DiskDraft, in_its_folder, unsafe_disk

_REMOVALS_AT_ONCE = 4


class DiskBackend(Backend):
    is_local = True

    def __init__(self, root: str) -> None:
        self._root = Path(root).absolute()
        self.root = str(self._root)

    def draft(self) -> AbstractContextManager[DiskDraft]:
        return closing(DiskDraft(self._root))

    def require_safe_writes(self) -> None:
        try:
            with self.draft() as draft:
                if not draft.keeps_others_out():
                    raise unsafe_disk(self._root, "file locks (flock)")
                if not draft.can_be_linked():
                    raise unsafe_disk(self._root, "hard links")
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # gc must be able to free a full disk
                raise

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
        in_its_folder(target, target.touch)

    def read(self, path: str) -> bytes:
        with self.open_local(path) as file:
            return file.read()

    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        descriptor = os.open(self.url(path), os.O_RDONLY)
        filled = 0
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


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
