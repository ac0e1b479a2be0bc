"""Checks all that a snapshot is made of, and has the next run rebuild what is damaged."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import TypeVar

from corpus_ops.engine import Engine, Job
from corpus_ops.errors import DamagedError
from corpus_ops.stages.publish.tally import imbalances
from corpus_ops.store import layout
from corpus_ops.store.layout import Kind
from corpus_ops.store.log import Log, Repair
from corpus_ops.store.manifests import (
    Blocklist,
    File,
    Listing,
    PartitionSet,
    RawFile,
    Scan,
    TokenizerManifest,
    TokenSet,
    Verdicts,
)
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store
from corpus_ops.upkeep.checks import Damage, check_blob, check_files, check_partition, noting

T = TypeVar("T")


class Verification:
    def __init__(self, store: Store, snapshot: str, engine: Engine) -> None:
        self._store = store
        self.damage: Damage = {}
        self.files = self.size = 0
        self._jobs: list[Job[Damage]] = []
        self._sizes: list[float] = []
        if manifest := self._load(snapshot, SnapshotManifest):
            self._plan(snapshot, manifest)
        for damage in engine.map("Verifying", self._jobs, self._sizes):
            self.damage |= damage

    def _load(self, artifact: str, kind: type[T]) -> T | None:
        self.files += 1
        with noting(self.damage):
            return self._store.load(artifact, kind)
        return None

    def _add(self, job: Job[Damage], files: list[File] | list[RawFile]) -> None:
        self._jobs.append(job)
        self._sizes.append(size := sum(file.size for file in files))
        self.files, self.size = self.files + len(files), self.size + size

    def _add_files(self, *files: File | None) -> None:
        present = [file for file in files if file]
        self._add(partial(check_files, self._store, present), present)

    def _plan(self, artifact: str, snapshot: SnapshotManifest) -> None:
        if self._store.backend.size(layout.report_file(artifact)) is None:
            self.damage[layout.report_file(artifact)] = "is missing"
        self._load(snapshot.tokenizer_artifact, TokenizerManifest)
        self._add_files(snapshot.tokenizer.file, snapshot.tokenizer.spare)
        if snapshot.blocklist and (blocklist := self._load(snapshot.blocklist, Blocklist)):
            self._add_files(blocklist.digests)
        for drop in snapshot.drops:
            self._plan_drop(self._load(drop.listing, Listing), self._load(drop.verdicts, Verdicts))
        runs = []
        for run in snapshot.runs:
            shuffled, tokenized = self._load(run.partitions, PartitionSet), self._load(run.tokens, TokenSet)
            if shuffled and tokenized:
                runs.append((shuffled, tokenized))
                for partition, tokens in zip(shuffled.partitions, tokenized.files, strict=True):
                    job = partial(check_partition, self._store, partition, tokens, tokenized.format, snapshot.tokenizer)
                    self._add(job, [partition.file, partition.keys, tokens.file, tokens.lengths, *tokens.sidecars])
        if len(runs) == len(snapshot.runs) and (faults := imbalances(snapshot.shares, runs, snapshot.tokenizer)):
            self.damage[layout.manifest(artifact)] = f"does not balance: {'; '.join(faults)}"

    def _plan_drop(self, listing: Listing | None, verdicts: Verdicts | None) -> None:
        read: set[tuple[str, str]] = set()
        for judged in verdicts.units if verdicts else []:
            self._add_files(judged.file)
            if scan := self._load(judged.unit.scan, Scan):
                self._add_files(
                    scan.rejected_file, *(file for part in scan.segments for file in (part.table, part.signatures))
                )
                read.update((judged.unit.source, name) for name in scan.names)
        blobs = defaultdict(list)
        for file in listing.files if listing else []:
            if (file.source, file.name) in read:
                blobs[file.blob].append(file)
        for files in blobs.values():
            self._add(partial(check_blob, self._store, files), files)


def repair(store: Store, log: Log, damage: Damage) -> dict[str, str]:
    """Withdraw the manifests of damaged artifacts. Return, by path, what will become of each damaged file."""
    remedies = {path: _repair(store, path) for path in damage}
    log.append_regardless(Repair(sorted(damage)))
    return remedies


def _repair(store: Store, path: str) -> str:
    artifact = layout.artifact_of(path)
    if path.startswith(f"{layout.RAW}/"):
        return "the next run fetches it again, if its source still has it"
    if path.startswith(f"{Kind.LISTING}/"):
        return "cannot be rebuilt: restore it from a backup"
    if path.startswith(f"{Kind.TOKENIZER}/"):
        with suppress(DamagedError):
            tokenizer = store.load(artifact, TokenizerManifest)
            store.write_file(path, store.read_file(tokenizer.file if path == tokenizer.spare.path else tokenizer.spare))
            return "restored from its twin"
    if path != layout.report_file(artifact):
        store.withdraw(artifact)
    return "the next run rebuilds it"
