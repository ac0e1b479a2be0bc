"""Plans the reading of drops, which both dedup and shuffle need."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from corpus_ops.basics.grouping import grouped
from corpus_ops.recipe.reading import read_settings
from corpus_ops.stages.curate.scanning import ScanSettings, scan_files
from corpus_ops.stages.curate.spill import SpillPlan
from corpus_ops.stages.run import Run
from corpus_ops.store import layout
from corpus_ops.store.log import Seed
from corpus_ops.store.manifests import Group, RawFile

_UNIT_BYTES = 16 << 20
_LEAST_FILE_BYTES = 4 << 10  # what a file costs, however small
_USUAL_COMPRESSION = 4


@dataclass(frozen=True)
class Reading:
    """One job's files: a large one, or neighbouring small ones of one source."""

    unit: Group
    files: list[RawFile]
    settings: ScanSettings

    @property
    def size(self) -> int:
        return sum(map(_cost, self.files))


def readings_of(run: Run, drop: str, files: list[RawFile]) -> list[Reading]:
    """In the order in which the first copy wins: by the recipe's order of sources, then by name."""
    recipe, readings = run.recipe, []
    for source in recipe.sources:
        settings = ScanSettings(read_settings(source), recipe.clean.nfc, recipe.clean.min_chars, recipe.dedup.near)
        own = sorted((file for file in files if file.source == source.name), key=lambda file: file.name)
        for group in grouped(own, _cost, _UNIT_BYTES):
            scan = layout.artifact(layout.Kind.SCAN, settings, [(file.name, file.sha256) for file in group])
            readings.append(Reading(Group(drop, source.name, scan, source.weight), group, settings))
    return readings


def read_through(run: Run, readings: Iterable[Reading], *, for_scans: bool) -> dict[Group, str]:
    """Write the spills and, `for_scans`, the scans. Return what is wrong with those that cannot be read."""
    readings = list(readings)
    if not readings:
        return {}
    seed = seed_of(run)
    distinct = {spill_of(reading.unit, seed): reading for reading in readings}
    run_bytes = run.window_bytes(sum(reading.size for reading in readings) * _USUAL_COMPRESSION)
    jobs = [
        partial(
            scan_files,
            run.store,
            reading.unit.scan if for_scans else None,
            reading.files,
            reading.settings,
            SpillPlan(spill, seed, reading.unit.weight, run_bytes),
        )
        for spill, reading in distinct.items()
    ]
    results = run.engine.map("Reading", jobs, [reading.size for reading in distinct.values()])
    faults = dict(zip(distinct, results, strict=True))
    return {reading.unit: fault for reading in readings if (fault := faults[spill_of(reading.unit, seed)])}


def spill_of(unit: Group, seed: int) -> str:
    return layout.artifact(layout.Kind.SPILL, unit.scan, seed, max(unit.weight, 1.0))


def seed_of(run: Run) -> int:
    if run.recipe.shuffle.seed != "random":
        return run.recipe.shuffle.seed
    while run.log.seed is None:
        run.log.append(Seed(secrets.randbits(32)))
    return run.log.seed


def _cost(file: RawFile) -> int:
    return max(file.size, _LEAST_FILE_BYTES)
