"""Divides a drop's files into groups, each of which one job reads."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from corpus_ops.basics.grouping import grouped
from corpus_ops.recipe import Source
from corpus_ops.stages.curate.scan_settings import PlannedStep, ScanSettings, libraries_for, settings_for, steps_for
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.run import Run
from corpus_ops.store import layout
from corpus_ops.store.claims import Claim, claim_all
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held
from corpus_ops.store.manifests import FileList, Group, RawFile, Scan

_LONE_FILE_BYTES = 4 << 20
_USUAL_GROUP_BYTES = 8 << 20
_LARGEST_GROUP_BYTES = 32 << 20
_FIRST_FORMAT_GROUP_BYTES = 16 << 20
_LEAST_FILE_BYTES = 4 << 10  # what a file costs, however small


@dataclass(frozen=True)
class ScanPlan:
    source: Source
    drop: str
    files: list[RawFile]
    settings: ScanSettings
    steps: list[PlannedStep]
    artifact: str = ""

    @property
    def group(self) -> Group:
        return Group(self.drop, self.source.name, self.artifact, self.source.weight)

    @property
    def size(self) -> int:
        return sum(map(_cost, self.files))

    def artifact_at(self, revision: int) -> str:
        contents = [(file.name, file.sha256) for file in self.files]
        return layout.artifact(Scan.folder, self.settings, contents, revision=revision)


def plan_scans(run: Run, files: list[Held], lookups: Lookups) -> dict[str, list[ScanPlan]]:
    """By drop. `files` and the plans are in the order in which the first copy wins."""
    by_source = defaultdict(list)
    for drop, file in files:
        by_source[drop, file.source].append(file)
    forgotten = Forgotten(run.log)
    plans = [
        plan_of_files(run, source, drop, group, lookups)
        for source in run.recipe.sources
        for drop in sorted({drop for drop, name in by_source if name == source.name})
        for group in _groups(by_source[drop, source.name], _first_format_starts(run, drop, source.name, forgotten))
    ]
    artifacts = [plan.artifact_at(Scan.revision) for plan in plans]
    claimed = claim_all(run.store, {each: partial(_claim, plan) for each, plan in zip(artifacts, plans, strict=True)})
    by_drop = defaultdict(list)
    for artifact, plan in zip(artifacts, plans, strict=True):
        by_drop[plan.drop].append(replace(plan, artifact=claimed[artifact]))
    return dict(sorted(by_drop.items()))


def plan_of_files(run: Run, source: Source, drop: str, files: list[RawFile], lookups: Lookups) -> ScanPlan:
    steps = steps_for(run.recipe, source, drop, lookups)
    return ScanPlan(source, drop, files, settings_for(run.recipe, source, steps), steps)


def _groups(files: list[RawFile], known_starts: dict[str, bool]) -> Iterator[list[RawFile]]:
    """A file's own name and size decide whether it starts a group, so a new file changes no group but its own."""
    stretches: list[list[RawFile]] = []
    after_lone_file = True
    for file in files:
        is_lone = file.size >= _LONE_FILE_BYTES
        is_drawn = zlib.crc32(file.name.encode()) / 2**32 < _cost(file) / _USUAL_GROUP_BYTES
        if known_starts.get(file.name, after_lone_file or is_lone or is_drawn) or not stretches:
            stretches.append([])
        stretches[-1].append(file)
        after_lone_file = is_lone
    for stretch in stretches:
        yield from grouped(stretch, _cost, _LARGEST_GROUP_BYTES)


def _first_format_starts(run: Run, drop: str, source: str, forgotten: Forgotten) -> dict[str, bool]:
    """Store format 1 filled each group in turn. Its groups stay, since partitions are named after them."""
    if drop not in run.log.first_format_lists:
        return {}
    listed = run.store.load(run.log.first_format_lists[drop], FileList).files
    files = [file for file in listed if file.source == source and Held(drop, file) not in forgotten]
    return {file.name: file is group[0] for group in grouped(files, _cost, _FIRST_FORMAT_GROUP_BYTES) for file in group}


def _claim(plan: ScanPlan, artifact: str) -> Claim:
    return Claim(libraries=libraries_for(plan.settings, plan.files))


def _cost(file: RawFile) -> int:
    return max(file.size, _LEAST_FILE_BYTES)
