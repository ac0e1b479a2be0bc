"""How an export takes its place whole or not at all, and leaves everyone else's files alone.

On a disk it is built in a hidden folder, which is then renamed. S3 cannot rename: there a marker claims the prefix
until the record is written, and whoever finds the marker of a writer that died removes that writer's files.
"""

import errno
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import CorpusError, SettingsError, TransientError
from corpus_ops.recipe import Recipe
from corpus_ops.snapshot.exporting.record import HOLDOUT, RECORD, TRAIN, is_export_file
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.excluding import is_excluded
from corpus_ops.store import layout
from corpus_ops.store.backends import open_backend
from corpus_ops.store.backends.contract import Backend
from corpus_ops.store.leases import holding, live_activities
from corpus_ops.store.store import Store

UNFINISHED = ".unfinished-export"
_WORKING_FOLDER = re.compile(rf"{re.escape(UNFINISHED)}-[0-9a-f]{{16}}")
_CONTENT = "content"  # within a working folder
_LEASE = re.compile(rf"{layout.LEASES}/{layout.KEY}\.json")


class Place:
    """The folder or prefix of one export, which need not exist."""

    def __init__(self, path: str, credentials: Credentials | None) -> None:
        self.backend = open_backend(path, credentials)
        self.path = self.backend.root
        self._leases = Store(path, credentials)

    def require_vacant(self) -> None:
        if not self.backend.is_local:
            paths = [path for path in self.backend.walk("") if path != UNFINISHED and not _LEASE.fullmatch(path)]
            is_claimed = self.backend.size(UNFINISHED) is not None and RECORD not in paths
            others = [path for path in paths if not (is_claimed and is_export_file(path))]
        elif Path(self.path).is_file():
            raise SettingsError(f"{self.path} is a file, and an export needs a new or empty folder")
        else:
            names = self.backend.children("")
            others = [name for name in names if name != "lost+found" and not _WORKING_FOLDER.fullmatch(name)]
        if others:
            raise SettingsError(f"{self.path} holds {some_of(others)}, and an export needs a new or empty folder")

    def building(self) -> AbstractContextManager[Backend]:
        """Gives where to write. The files stay only if the block ends well."""
        return self._building_on_disk() if self.backend.is_local else self._building_in_bucket()

    def is_being_built(self) -> bool:
        return bool(live_activities(self._leases))

    def remove(self) -> None:
        """Delete what an export wrote here, its record first."""
        self._remove_export_files()
        self._remove_claim()
        if self.backend.is_local:
            for folder, _, _ in os.walk(self.path, topdown=False):
                with suppress(OSError):  # it holds files of someone else
                    Path(folder).rmdir()

    @contextmanager
    def _building_on_disk(self) -> Iterator[Backend]:
        target = Path(self.path).resolve()
        # A folder that exists may be a mount point or a shell's working folder, so it is filled and not replaced.
        with working_folder(target if target.is_dir() else target.parent) as working:
            yield open_backend(str(working / _CONTENT))
            self.require_vacant()
            shutil.rmtree(working / _CONTENT / layout.SCRATCH)
            _move(working / _CONTENT, target)

    @contextmanager
    def _building_in_bucket(self) -> Iterator[Backend]:
        with holding(self._leases, "export") as lease:
            if live_activities(self._leases, but=lease):
                raise TransientError(f"another export is being written to {self.path}")
            self.require_vacant()
            self.backend.write(UNFINISHED, b"corpus-ops has not finished this export.\n")
            self._remove_export_files()
            try:
                yield self.backend
            except BaseException:
                with suppress(CorpusError, OSError):  # the marker stays, and the next export tidies up
                    self.remove()
                raise
            self._remove_claim()

    def _remove_export_files(self) -> None:
        self.backend.delete([RECORD])
        paths = (path.lstrip("/") for path in self.backend.walk(""))
        self.backend.delete(filter(is_export_file, paths))
        self.backend.abort_uploads(self.backend.unfinished_uploads([TRAIN, HOLDOUT]))

    def _remove_claim(self) -> None:
        self.backend.delete([UNFINISHED, *filter(_LEASE.fullmatch, self.backend.walk(layout.LEASES))])


def require_outside_sources(path: str, recipe: Recipe) -> None:
    for source in recipe.sources:
        for folder in (address.rstrip("/") for address in source.open_addresses):
            if f"{path}/".startswith(f"{folder}/") and not is_excluded(f"{path}/{RECORD}", folder, source.exclude):
                raise SettingsError(
                    f"{path} lies in the source {source.name}, so the next run would read the export: "
                    "choose another folder, or add this one to the source's exclude"
                )


@contextmanager
def working_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that lasts for the block. Those of writers that died are removed first."""
    parent.mkdir(parents=True, exist_ok=True)
    for folder in parent.iterdir():
        if _WORKING_FOLDER.fullmatch(folder.name):
            with suppress(OSError), _locked(folder, "r+"):  # gone, in use, or another user's
                shutil.rmtree(folder)
    working = parent / f"{UNFINISHED}-{os.urandom(8).hex()}"
    working.mkdir()
    try:
        with _locked(working, "w"):
            yield working
    finally:
        shutil.rmtree(working, ignore_errors=True)


@contextmanager
def _locked(working: Path, mode: str) -> Iterator[None]:
    """The lock is a file, as NFS locks no folders."""
    with (working / "lock").open(mode) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _move(content: Path, target: Path) -> None:
    try:
        if not target.is_dir():
            content.rename(target)
        else:
            # Of two writers only one can move a folder into place, so one goes first. The record goes last.
            for entry in sorted(content.iterdir(), key=lambda entry: (entry.name == RECORD, entry.name != TRAIN)):
                entry.rename(target / entry.name)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            raise TransientError(f"something else was written to {target} during the export") from None
        raise
