"""Plans the sets of partitions, and has those made that are missing."""

from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.digests import default_partitions
from corpus_ops.basics.libraries import versions_of
from corpus_ops.recipe.partition_names import partition_names
from corpus_ops.stages.curate.scan_jobs import make_spills, seed_of, spill_of
from corpus_ops.stages.results import Deduplicated, Shuffled
from corpus_ops.stages.run import Resumable, Run
from corpus_ops.stages.shuffle.gathering import Spilled
from corpus_ops.stages.shuffle.ordering import order_rows, totals
from corpus_ops.stages.shuffle.writing import write_partition
from corpus_ops.store import layout
from corpus_ops.store.claims import Claim, claim_all
from corpus_ops.store.manifests import GroupVerdicts, Verdicts
from corpus_ops.store.outputs import Partition, PartitionKeys, PartitionSet
from corpus_ops.store.snapshots import Drop

_SIDES = (False, True)  # whether it is the holdout; also the numbers of their ordering jobs


@dataclass(frozen=True)
class _SetPlan:
    artifact: str
    label: str
    drops: list[Drop]
    groups: list[GroupVerdicts]
    names: list[list[str]]  # by side

    @property
    def libraries(self) -> dict[str, str]:
        return versions_of(*{each for names in self.names for name in names if (each := compression_of(name))})

    def claim(self, artifact: str) -> Claim:
        outputs = [f"{artifact}/{layout.output_name(side, name)}" for side in _SIDES for name in self.names[side]]
        return Claim(libraries=self.libraries, outputs=outputs)


def shuffle(run: Run, deduplicated: Deduplicated) -> Shuffled:
    drops = deduplicated.drops
    run.store.prefetch((drop.verdicts for drop in drops), Verdicts)
    if run.recipe.shuffle.scope == "drop":
        plans = [_plan(run, drop.date or "undated", [drop]) for drop in drops]
    else:
        plans = [_plan(run, "corpus", drops)]
    claimed = claim_all(run.store, {plan.artifact: plan.claim for plan in plans})
    plans = [replace(plan, artifact=claimed[plan.artifact]) for plan in plans]
    if pending := [plan for plan in plans if run.store.find(plan.artifact, PartitionSet) is None]:
        make_spills(run, (drop for plan in pending for drop in plan.drops), deduplicated.lookups)
        _write(run, pending, _order(run, pending))
    return Shuffled(deduplicated=deduplicated, partitions=[plan.artifact for plan in plans])


def spill_source(run: Run, partition_set: PartitionSet) -> Spilled:
    text_bytes = sum(partition.text_bytes for partition in partition_set.partitions)
    return Spilled(partition_set.spills, run.window_bytes(text_bytes))


def _plan(run: Run, label: str, drops: list[Drop]) -> _SetPlan:
    settings = run.recipe.shuffle
    groups = [judged for drop in drops for judged in run.store.load(drop.verdicts, Verdicts).groups]
    training_count = settings.partitions or default_partitions(*totals(groups, holdout=False))
    holdout_count = default_partitions(*totals(groups, holdout=True))
    names = [partition_names(settings.filename, count) for count in (training_count, holdout_count)]
    # Named by which rows are kept, not by why the others are not: a late drop redoes only what it changes.
    kept = [(structs.replace(each.group, scan=each.same_as or each.group.scan), each.selection) for each in groups]
    return _SetPlan(PartitionSet.artifact(kept, seed_of(run), names, label=label), label, drops, groups, names)


def _order(run: Run, plans: list[_SetPlan]) -> dict[tuple[str, int], list[PartitionKeys]]:
    work = []
    for plan in plans:
        for side in (side for side in _SIDES if plan.names[side]):
            first = len(plan.names[False]) * side
            paths = [layout.index_file(plan.artifact, first + index, "keys") for index in range(len(plan.names[side]))]
            job = partial(order_rows, run.store, paths, plan.groups, seed_of(run), side)
            work.append(Resumable(plan.artifact, int(side), job, totals(plan.groups, side)[0]))
    results = run.resume("Ordering", work, list[PartitionKeys])
    return {(each.artifact, each.number): result for each, result in zip(work, results, strict=True)}


def _write(run: Run, plans: list[_SetPlan], ordered: dict[tuple[str, int], list[PartitionKeys]]) -> None:
    seed = seed_of(run)
    spills = {plan.artifact: [spill_of(judged.group, seed) for judged in plan.groups] for plan in plans}
    work = []
    for plan in plans:
        spilled = Spilled(spills[plan.artifact], run.window_bytes(totals(plan.groups, holdout=False)[1]))
        files = [
            (f"{plan.artifact}/{layout.output_name(side, name)}", side, keys)
            for side in _SIDES
            for name, keys in zip(plan.names[side], ordered.get((plan.artifact, side), []), strict=True)
        ]
        for number, (path, side, keys) in enumerate(files, len(_SIDES)):
            job = partial(write_partition, run.store, path, side, keys, spilled)
            work.append(Resumable(plan.artifact, number, job, keys.text_bytes))
    results = iter(run.resume("Shuffling", work, Partition))
    for plan in plans:
        partition_set = PartitionSet(
            label=plan.label,
            seed=seed,
            groups=[judged.group for judged in plan.groups],
            spills=spills[plan.artifact],
            partitions=[next(results) for names in plan.names for _ in names],
            libraries=plan.libraries,
        )
        run.store.commit(plan.artifact, partition_set)
