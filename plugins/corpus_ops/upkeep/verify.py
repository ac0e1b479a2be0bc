"""Checks all that a snapshot is made of, and has the next run rebuild what is damaged."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.phrases import some_of
from corpus_ops.engine import Engine, Job
from corpus_ops.errors import DamagedError
from corpus_ops.stages.publish.tally import imbalances
from corpus_ops.stages.publish.tokenizer_extras import write_extras
from corpus_ops.store import layout
from corpus_ops.store.claims import withdraw_for_repair
from corpus_ops.store.entries import Repair
from corpus_ops.store.extracts import Extract, ExtractFinder
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.graph import Reach
from corpus_ops.store.kinds import kind_of
from corpus_ops.store.log import Log
from corpus_ops.store.manifests import FileList
from corpus_ops.store.outputs import PartitionSet, TokenizerManifest, TokenSet
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store
from corpus_ops.upkeep.checks import Damage, check_blob, check_files, check_partition

_REMAKE_TOKENIZER = (
    "no copy is left: the next run rebuilds it only if it has the very text or file that it was made from;"
    " otherwise restore it from a backup, or run with --retrain"
)


class Verification:
    def __init__(self, store: Store, snapshot: str, engine: Engine) -> None:
        self._store = store
        self._reach = Reach(store, [snapshot])
        self.damage: Damage = {error.path: error.what for error in self._reach.damage}
        self._unchecked = {file.path: file for file in self._reach.files()}
        source_files = set(self._reach.source_files())
        self.files = len(self._reach.manifests) + len(self.damage) + len(self._unchecked) + len(source_files)
        self.size = sum(file.size for file in self._unchecked.values()) + sum(file.size for file in source_files)

        jobs: list[tuple[Job[Damage], int]] = []
        self.tokenizer: TokenizerManifest | None = None  # the snapshot's own copy of that manifest
        if isinstance(manifest := self._reach.manifests.get(snapshot), SnapshotManifest):
            self.tokenizer = manifest.tokenizer
            if not store.has(layout.report_file(snapshot)):
                self.damage[layout.report_file(snapshot)] = "is missing"
            jobs += self._output_jobs(snapshot, manifest)
        jobs += [(partial(check_files, store, [file]), file.size) for file in self._unchecked.values()]
        by_blob = defaultdict(list)
        for file in source_files:
            by_blob[file.blob].append(file)
        jobs += [(partial(check_blob, store, files), sum(file.size for file in files)) for files in by_blob.values()]
        for damage in engine.map("Verifying", [job for job, _ in jobs], [size for _, size in jobs]):
            self.damage |= damage

    def makers_of_damage(self, paths: list[str]) -> list[str]:
        """The artifacts that must be made again for a damaged one to be."""
        damaged = {layout.artifact_of(path) for path in paths if not path.startswith(f"{layout.RAW}/")}
        in_passing = {artifact for artifact in damaged if kind_of(artifact).made_by_referrer}
        return [
            artifact for artifact, each in self._reach.manifests.items() if in_passing.intersection(each.references())
        ]

    def _output_jobs(self, artifact: str, snapshot: SnapshotManifest) -> list[tuple[Job[Damage], int]]:
        """Beyond their hashes, a partition and its token file must agree with each other and with the counts."""
        jobs: list[tuple[Job[Damage], int]] = []
        sets = []
        for output in snapshot.outputs:
            partition_set = self._reach.manifests.get(output.partitions)
            token_set = self._reach.manifests.get(output.tokens)
            if not (isinstance(partition_set, PartitionSet) and isinstance(token_set, TokenSet)):
                continue
            sets.append((partition_set, token_set))
            for partition, tokens in zip(partition_set.partitions, token_set.by_partition, strict=True):
                if tokens and tokens.tokens:
                    files = [partition.file, partition.keys, tokens.file, tokens.lengths, *tokens.sidecars]
                    job = partial(check_partition, self._store, partition, tokens, token_set.format, snapshot.tokenizer)
                    jobs.append((job, sum(self._unchecked.pop(file.path).size for file in files)))
        if len(sets) == len(snapshot.outputs) and (faults := imbalances(snapshot.counts, sets, snapshot.tokenizer)):
            self.damage[layout.manifest(artifact)] = f"does not balance: {'; '.join(faults)}"
        return jobs


def repair(store: Store, log: Log, verification: Verification) -> dict[str, str]:
    """Withdraw the manifests of damaged artifacts. Return, by path, what will become of each damaged file."""
    store.prepare()
    damage = verification.damage
    lost = {path: remedy for path in damage if (remedy := _lost_for_good(store, log, layout.artifact_of(path)))}
    mendable = sorted(damage.keys() - lost.keys())
    for referrer in verification.makers_of_damage(mendable):
        withdraw_for_repair(store, referrer)
    remedies = {path: _repair(store, log, path, verification.tokenizer) for path in mendable}
    log.append_regardless(Repair(mendable))
    return remedies | lost


def _lost_for_good(store: Store, log: Log, artifact: str) -> str | None:
    """An extract is all that is left of a file without a copy. Withdrawing it would stop the runs that still work."""
    if not artifact.startswith(f"{Extract.folder}/"):
        return None
    hashes = {each.file.sha256 for each in ExtractFinder(store, [artifact]).by_key.values()}
    forgotten = Forgotten(log)
    only_here = [
        each.file for each in log.held() if each.file.sha256 in hashes and not each.file.blob and each not in forgotten
    ]
    if gone := [file.uri for file in only_here if not is_url(file.uri) and not Path(file.uri).exists()]:
        return f"left as it is: restore it from a backup, or bring back or forget {some_of(gone)} and repair again"
    return None


def _repair(store: Store, log: Log, path: str, tokenizer: TokenizerManifest | None) -> str:
    artifact = layout.artifact_of(path)
    if path.startswith(f"{layout.RAW}/"):
        return "the next run fetches its files again; one that its source no longer has needs `corpus-ops forget`"
    if path.startswith(f"{FileList.folder}/") and artifact in log.lists_of_any_tag():
        return "cannot be rebuilt: restore it from a backup"
    if tokenizer and path.startswith(f"{TokenizerManifest.folder}/"):
        if _restore_tokenizer(store, artifact, tokenizer):
            return "restored"
        withdraw_for_repair(store, artifact)
        return _REMAKE_TOKENIZER
    if path != layout.report_file(artifact):
        withdraw_for_repair(store, artifact)
    if path.startswith(f"{Extract.folder}/"):
        return "the next run extracts its files again, from their source if the store has no copy"
    return "the next run rebuilds it"


def _restore_tokenizer(store: Store, artifact: str, tokenizer: TokenizerManifest) -> bool:
    """Write all of it anew from either copy of its file. False if neither is whole."""
    for copy in tokenizer.own_files():
        with suppress(DamagedError):
            content = store.read_file(copy)
            for file in tokenizer.own_files():
                store.write_file(file.path, content)
            write_extras(store, tokenizer, again=True)
            store.commit(artifact, tokenizer)
            return True
    return False
