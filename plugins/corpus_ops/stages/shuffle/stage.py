"""Writes the kept documents into partitions, in the order of their keys."""

from dataclasses import dataclass
from functools import partial

from corpus_ops.basics.digests import default_partitions
from corpus_ops.errors import InputError
from corpus_ops.recipe.partition_names import partition_names
from corpus_ops.stages.curate.groups import read_through, readings_of, seed_of, spill_of
from corpus_ops.stages.dedup.stage import dedup
from corpus_ops.stages.run import Resumable, Run, RunManifest
from corpus_ops.stages.shuffle.gathering import Spilled
from corpus_ops.stages.shuffle.ordering import order_rows, totals
from corpus_ops.stages.shuffle.writing import write_partition
from corpus_ops.store import layout
from corpus_ops.store.manifests import GroupVerdicts, Listing, Partition, PartitionKeys, PartitionSet, Spill, Verdicts
from corpus_ops.store.snapshots import Drop

_SIDES = (False, True)  # whether it is the holdout; also the numbers of their ordering jobs


@dataclass(frozen=True)
class _Plan:
    artifact: str
    label: str
    drops: list[Drop]
    units: list[GroupVerdicts]
    names: list[list[str]]  # by side


def shuffle(run: Run, manifest: RunManifest) -> None:
    seed = seed_of(run)
    run.store.prefetch((drop.verdicts for drop in manifest.drops), Verdicts)
    if run.recipe.shuffle.scope == "drop":
        plans = [_plan(run, drop.date or "undated", [drop], seed) for drop in manifest.drops]
    else:
        plans = [_plan(run, "corpus", manifest.drops, seed)]
    manifest.partitions = [plan.artifact for plan in plans]
    run.store.prefetch(manifest.partitions, PartitionSet)
    if pending := [plan for plan in plans if run.store.find(plan.artifact, PartitionSet) is None]:
        if not _spill(run, pending, seed):  # the recipe was edited, or a file forgotten, between two tasks
            dedup(run, manifest)
            return shuffle(run, manifest)
        _write(run, pending, seed, _order(run, pending, seed))


def spill_source(run: Run, shuffled: PartitionSet) -> Spilled:
    return Spilled(shuffled.spills, run.window_bytes(sum(partition.text_bytes for partition in shuffled.partitions)))


def _plan(run: Run, label: str, drops: list[Drop], seed: int) -> _Plan:
    settings = run.recipe.shuffle
    units = [unit for drop in drops for unit in run.store.load(drop.verdicts, Verdicts).units]
    counts = settings.partitions or default_partitions(*totals(units, False)), default_partitions(*totals(units, True))
    names = [partition_names(settings.filename, count) for count in counts]
    # Named by which rows are kept, not by why the others are not: a late drop redoes only what it changes.
    kept = [(judged.unit, judged.selection) for judged in units]
    return _Plan(layout.artifact(layout.Kind.PARTITIONS, kept, seed, names, label=label), label, drops, units, names)


def _spill(run: Run, plans: list[_Plan], seed: int) -> bool:
    """Make the spills that the scans did not leave. False if the plans no longer fit the recipe and the log."""
    missing = []
    for plan in plans:
        needed = {judged.unit for judged in plan.units}
        for drop in plan.drops:
            logged = run.store.load(drop.listing, Listing).files
            files = [file for file in logged if not run.log.is_forgotten(drop.date, file.source, file.name)]
            for reading in readings_of(run, drop.date, files):
                needed.discard(reading.unit)
                if run.store.find(spill_of(reading.unit, seed), Spill) is None:
                    missing.append(reading)
        if needed:
            return False
    if faults := read_through(run, missing, for_scans=False):
        raise InputError("; ".join(faults.values()))
    return True


def _order(run: Run, plans: list[_Plan], seed: int) -> dict[tuple[str, int], list[PartitionKeys]]:
    tasks = []
    for plan in plans:
        claimed = [layout.output_file(plan.artifact, side, name) for side in _SIDES for name in plan.names[side]]
        run.store.write(layout.claim(plan.artifact), claimed)
        for side in (side for side in _SIDES if plan.names[side]):
            first = len(plan.names[False]) * side
            paths = [layout.index_file(plan.artifact, first + index, "keys") for index in range(len(plan.names[side]))]
            job = partial(order_rows, run.store, paths, plan.units, seed, side)
            tasks.append(Resumable(plan.artifact, int(side), job, totals(plan.units, side)[0]))
    results = run.resume("Ordering", tasks, list[PartitionKeys])
    return {(task.artifact, task.number): result for task, result in zip(tasks, results, strict=True)}


def _write(run: Run, plans: list[_Plan], seed: int, ordered: dict[tuple[str, int], list[PartitionKeys]]) -> None:
    spills = {plan.artifact: [spill_of(judged.unit, seed) for judged in plan.units] for plan in plans}
    tasks = []
    for plan in plans:
        source = Spilled(spills[plan.artifact], run.window_bytes(totals(plan.units, False)[1]))
        files = [
            (layout.output_file(plan.artifact, side, name), side, keys)
            for side in _SIDES
            for name, keys in zip(plan.names[side], ordered.get((plan.artifact, side), []), strict=True)
        ]
        for number, (path, side, keys) in enumerate(files, len(_SIDES)):
            job = partial(write_partition, run.store, path, side, keys, source)
            tasks.append(Resumable(plan.artifact, number, job, keys.text_bytes))
    results = iter(run.resume("Shuffling", tasks, Partition))
    for plan in plans:
        partitions = [next(results) for names in plan.names for _ in names]
        units = [judged.unit for judged in plan.units]
        run.store.commit(plan.artifact, PartitionSet(plan.label, seed, units, spills[plan.artifact], partitions))
