"""The one walk over artifacts and what they refer to. `gc`, `verify` and the check before publishing all use it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from corpus_ops.errors import DamagedFile
from corpus_ops.store.extracts import ExtractFinder
from corpus_ops.store.kinds import File, Manifest, kind_of
from corpus_ops.store.manifests import FileList, RawFile, Scan, Verdicts
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store


class Reach:
    """All that some artifacts need, themselves included. What lies behind a damaged manifest cannot be known."""

    def __init__(self, store: Store, roots: Iterable[str], *, for_training: bool = False) -> None:
        self._store = store
        self.manifests: dict[str, Manifest] = {}
        self.damage: list[DamagedFile] = []
        seen: set[str] = set()
        pending = set(roots)
        while pending:
            seen |= pending
            level = sorted(each for each in pending if kind_of(each).for_training or not for_training)
            loaded = zip(level, store.side_by_side(self._load, level), strict=True)
            found = {artifact: manifest for artifact, manifest in loaded if manifest is not None}
            self.manifests |= found
            pending = {artifact for manifest in found.values() for artifact in manifest.references()} - seen

    def whole(self) -> "Reach":
        if self.damage:
            raise self.damage[0]
        return self

    def files(self) -> list[File]:
        return [file for manifest in self.manifests.values() for file in manifest.own_files()]

    def source_files(self) -> Iterator[RawFile]:
        """The copies that the snapshots were read from. A list of store format 1 also holds some that were not."""
        snapshots = [each for each in self.manifests.values() if isinstance(each, SnapshotManifest)]
        for drop in {drop for snapshot in snapshots for drop in snapshot.drops}:
            with suppress(DamagedFile):  # the walk has noted it
                groups = [judged.group for judged in self._store.load(drop.verdicts, Verdicts).groups]
                read = {(group.source, name) for group in groups for name in self._store.load(group.scan, Scan).names}
                listed = self._store.load(drop.file_list, FileList).files
                yield from (file for file in listed if file.blob and (file.source, file.name) in read)

    def _load(self, artifact: str) -> Manifest | None:
        try:
            return self._store.load(artifact, kind_of(artifact))
        except DamagedFile as error:
            self.damage.append(error)
            return None


def only_texts_of(store: Store, files: Iterable[RawFile]) -> set[str]:
    """The extracts that stand for those of the files whose raw bytes are not kept."""
    hashes = {file.sha256 for file in files if not file.blob}
    stored = ExtractFinder(store).by_key.values() if hashes else ()
    return {each.artifact for each in stored if each.file.sha256 in hashes}


def require_training_files(store: Store, snapshot: SnapshotManifest) -> None:
    """So that no tag is set to, or left at, a snapshot with a hole."""
    reach = Reach(store, snapshot.references(), for_training=True).whole()
    store.require_sizes([*snapshot.own_files(), *reach.files()])
