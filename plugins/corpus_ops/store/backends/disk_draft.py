"""How a file gets into a store's folder: written under a lock, synced, and then given its name."""

import errno
import fcntl
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from corpus_ops.errors import SettingsError
from corpus_ops.store.backends.contract import DRAFTS, Draft, new_draft_path

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)
_NO_LINKS = (errno.EPERM, errno.EACCES, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EMLINK, errno.EXDEV)
_PLACING_ATTEMPTS = 10


class DiskDraft(Draft):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._syncer = ThreadPoolExecutor(1)
        self._syncing: Future[None] | None = None
        _make_folder(root / DRAFTS, durable=True)
        while True:
            self.path = root / new_draft_path()
            self.file = self.path.open("w+b")
            try:
                fcntl.flock(self.file, fcntl.LOCK_EX)
            except OSError as error:
                self.close()
                if error.errno in _NO_LOCKS:
                    raise unsafe_disk(root, "file locks (flock)") from None
                raise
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

    def keeps_others_out(self) -> bool:
        """Some mounts grant every lock."""
        with self.path.open("r+b") as other:
            try:
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def can_be_linked(self) -> bool:
        second_name = self.root / new_draft_path()
        try:
            os.link(self.path, second_name)
        except OSError as error:
            if error.errno in _NO_LINKS:
                return False
            raise
        second_name.unlink(missing_ok=True)
        return True

    def commit(self, path: str, *, durable: bool = True, replace: bool = True) -> None:
        target = self.root / path
        self.file.flush()
        if durable:
            self._await_sync()
            os.fsync(self.file.fileno())
        place = os.replace if replace else os.link
        in_its_folder(target, lambda: place(self.path, target))
        if durable:
            # Up to the root, because whoever made a folder may not have synced it yet.
            for folder in Path(path).parents:
                with suppress(FileNotFoundError):  # another run has removed the file again
                    _sync_folder(self.root / folder)


def unsafe_disk(root: Path, lacks: str) -> SettingsError:
    return SettingsError(
        f"{root} cannot hold a store: its file system has no {lacks}, so two runs could spoil each other's files. "
        "Use a local disk, NFS or an s3:// store"
    )


def in_its_folder(target: Path, make_file: Callable[[], None]) -> None:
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
