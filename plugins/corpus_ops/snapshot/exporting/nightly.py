"""Carries out `[export]`: each snapshot that `latest` holds gets a folder, and a fixed path names the newest.

A folder never changes once it is complete, so a job that has looked up the fixed path is not disturbed by later nights.
"""

import os
import re
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from corpus_ops.basics.names import LATEST
from corpus_ops.basics.progress import Display, log, log_lines
from corpus_ops.errors import SettingsError, TransientError
from corpus_ops.recipe.export import ExportSettings
from corpus_ops.snapshot.exporting.exporter import export_key, export_snapshot
from corpus_ops.snapshot.exporting.placing import Place, require_outside_sources, working_folder
from corpus_ops.snapshot.exporting.record import as_json, read_record
from corpus_ops.sources.credentials import Credentials
from corpus_ops.stages.request import Request
from corpus_ops.store import layout
from corpus_ops.store.backends import open_backend
from corpus_ops.store.log import Log
from corpus_ops.store.snapshots import SnapshotManifest, snapshot_artifact
from corpus_ops.store.store import Store

POINTER = f"{LATEST}.json"
_FOLDER = re.compile(rf"{layout.KEY}-[0-9a-f]{{8}}")
_DAY_SECONDS = 86_400


class _Pointer(Struct):
    """The part of the fixed file that is read again. The rest is the newest export's summary."""

    corpus: str
    path: str
    replaced: dict[str, float]  # when each older folder stopped being the newest


def export_latest(store: Store, request: Request, display: Display = log_lines) -> dict[str, Any] | None:
    """Bring the fixed path up to date, whatever this run published. None if the run has nothing to export."""
    recipe = request.recipe
    if recipe.export is None or request.tag != LATEST or LATEST not in (tags := _tagged(store, recipe.name)):
        return None
    require_outside_sources(recipe.export.path, recipe)
    credentials = request.credentials_for(recipe.export.conn_id or recipe.store_conn_id)
    try:
        shelf = _Shelf(recipe.export, recipe.name, credentials)
        exported = None
        while exported != tags[LATEST]:  # another run may move the tag meanwhile
            exported = tags[LATEST]
            snapshot = store.load(exported, SnapshotManifest)
            summary = export_snapshot(
                store,
                snapshot,
                shelf.settings_for(snapshot),
                credentials=credentials,
                workers=recipe.workers,
                memory=recipe.memory,
                display=display,
            )
            replaced = shelf.point_at(summary)
            tags = _tagged(store, recipe.name)
        keep_days = recipe.keep_days if recipe.export.keep_days is None else recipe.export.keep_days
        shelf.remove_old(replaced, keep_days, set(tags.values()))
    except OSError as error:
        raise TransientError(f"cannot export to {recipe.export.path}: {error}") from error
    return summary


def _tagged(store: Store, corpus: str) -> dict[str, str]:
    return {name: tag.snapshot for name, tag in Log(store, corpus).tags.items()}


class _Shelf:
    """The folder of a corpus's exports."""

    def __init__(self, settings: ExportSettings, corpus: str, credentials: Credentials | None) -> None:
        self._settings = settings
        self._corpus = corpus
        self._credentials = credentials
        self._backend = open_backend(settings.path, credentials)
        self._read_pointer()

    def settings_for(self, snapshot: SnapshotManifest) -> ExportSettings:
        name = f"{snapshot.id}-{export_key(snapshot, self._settings)[:8]}"
        trainer_path = self._settings.trainer_path
        return structs.replace(
            self._settings,
            path=self._backend.url(name),
            trainer_path=trainer_path and f"{trainer_path.rstrip('/')}/{name}",
        )

    def point_at(self, summary: dict[str, Any]) -> dict[str, float]:
        """Returns when each other folder was replaced."""
        newest = summary["path"].rpartition("/")[2]
        before = self._read_pointer()
        times = before.replaced if before else {}
        others = [name for name in self._backend.children("") if _FOLDER.fullmatch(name) and name != newest]
        replaced = {name: times.get(name, time.time()) for name in others}
        if before != _Pointer(self._corpus, summary["path"], replaced):
            facts = {key: value for key, value in summary.items() if key != "up_to_date"}
            content = as_json({**facts, "replaced": replaced})
            if self._backend.is_local:
                with working_folder(Path(self._backend.root)) as working:
                    open_backend(str(working)).write(POINTER, content)
                    (working / POINTER).replace(self._backend.url(POINTER))
            else:
                self._backend.write(POINTER, content)
        if self._backend.is_local:
            self._link_to(newest)
        return replaced

    def remove_old(self, replaced: dict[str, float], keep_days: float, tagged: set[str]) -> None:
        for name, when in replaced.items():
            place = Place(self._backend.url(name), self._credentials)
            if (record := read_record(place.backend)) is None:
                is_needed = place.is_being_built()
            else:
                is_recent = time.time() - when < keep_days * _DAY_SECONDS
                is_needed = (
                    is_recent or record.corpus != self._corpus or snapshot_artifact(record.snapshot_id) in tagged
                )
            if not is_needed:
                place.remove()
                if record:
                    log.info("Removed the old export %s", place.path)

    def _link_to(self, name: str) -> None:
        link = Path(self._backend.url(LATEST))
        if not link.is_symlink() or str(link.readlink()) != name:
            with working_folder(link.parent) as working:
                (working / LATEST).symlink_to(name)
                (working / LATEST).replace(link)

    def _read_pointer(self) -> _Pointer | None:
        """Refuses a fixed path that is someone else's."""
        link = Path(self._backend.url(LATEST))
        is_linked = self._backend.is_local and os.path.lexists(link)
        if is_linked and not (link.is_symlink() and _FOLDER.fullmatch(str(link.readlink()))):
            raise self._taken(LATEST, "was not written by corpus-ops")
        try:
            pointer = msgspec.json.decode(self._backend.read(POINTER), type=_Pointer)
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise SettingsError(f"export.path must be a folder, and {self._backend.root} is none") from None
        except msgspec.DecodeError:
            raise self._taken(POINTER, "was not written by corpus-ops") from None
        if pointer.corpus != self._corpus:
            raise self._taken(POINTER, f"belongs to the corpus {pointer.corpus}")
        return pointer

    def _taken(self, name: str, why: str) -> SettingsError:
        return SettingsError(f"{self._backend.url(name)} {why}: move it away, or choose another export.path")
