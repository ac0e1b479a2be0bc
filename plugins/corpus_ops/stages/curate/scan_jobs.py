"""Runs the jobs that read source files through: for their scans, and for the spills that the shuffle needs."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from corpus_ops.basics.phrases import some_of
from corpus_ops.errors import InputError
from corpus_ops.stages.curate.extract_keys import HoldsPages
from corpus_ops.stages.curate.extract_plans import Extracts
from corpus_ops.stages.curate.groups import ScanPlan, plan_of_files
from corpus_ops.stages.curate.memos import MemoFinder
from corpus_ops.stages.curate.scanning import ScanJob, scan_files
from corpus_ops.stages.curate.spill import SpillPlan
from corpus_ops.stages.curate.spreading import map_large_first
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.run import Run
from corpus_ops.store.entries import Seed
from corpus_ops.store.extracts import StoredText
from corpus_ops.store.manifests import FileList, Group, Scan, Spill, Verdicts
from corpus_ops.store.snapshots import Drop

_USUAL_COMPRESSION = 4


def make_scans(run: Run, plans: Iterable[ScanPlan]) -> dict[str, str]:
    """Make the scans that are missing. Return, by scan, what is wrong with those that cannot be made."""
    unread = {plan.artifact: plan for plan in plans if run.store.find(plan.artifact, Scan) is None}
    earlier = dict(zip(unread, run.store.side_by_side(lambda scan: _earlier(run, unread[scan]), unread), strict=True))
    window_bytes = _window_bytes(run, unread.values())
    finder = MemoFinder(run.store)
    extracts = Extracts(run)
    faults = extracts.make(list(unread.values()))
    left = [scan for scan in unread if scan not in faults]
    while left:
        jobs = []
        for scan in left:
            # Files that an earlier version has read will most likely keep their partitions, and so need no spill.
            spill = None if earlier[scan] else _spill_plan(run, unread[scan], window_bytes)
            job = _job(run, unread[scan], finder, extracts.of(unread[scan]))
            jobs.append(replace(job, scan=scan, spill=spill, earlier=earlier[scan]))
            if spill:
                run.notes.scratch.add(spill.artifact)
        errors = dict(zip(left, _read(run, jobs), strict=True))
        faults |= {scan: str(error) for scan, error in errors.items() if isinstance(error, InputError)}
        with_pages = [scan for scan, error in errors.items() if isinstance(error, HoldsPages)]
        faults |= extracts.make([unread[scan] for scan in with_pages], of_doubtful_files=True)
        left = [scan for scan in with_pages if scan not in faults]
    made = [scan for scan in unread if scan not in faults]
    revised = [scan for scan in made if earlier[scan] and not run.store.load(scan, Scan).same_as]
    if revised:
        uris = some_of([file.uri for scan in revised for file in unread[scan].files])
        run.notes.notice(f"This version of corpus-ops reads some rows differently than the one that took in {uris}.")
    return faults


def make_spills(run: Run, drops: Iterable[Drop], lookups: Lookups) -> None:
    """Make the spills that the scans of these drops did not leave."""
    sources = {source.name: source for source in run.recipe.sources}
    plans = {}
    for drop in drops:
        files = {(file.source, file.name): file for file in run.store.load(drop.file_list, FileList).files}
        for group in (judged.group for judged in run.store.load(drop.verdicts, Verdicts).groups):
            if run.store.find(spill := spill_of(group, seed_of(run)), Spill) is None:
                own = [files[group.source, name] for name in run.store.load(group.scan, Scan).names]
                plan = plan_of_files(run, sources[group.source], drop.date, own, lookups)
                plans[spill] = replace(plan, artifact=group.scan)
    window_bytes = _window_bytes(run, plans.values())
    finder = MemoFinder(run.store)
    jobs = [
        replace(_job(run, plan, finder, stored), spill=_spill_plan(run, plan, window_bytes))
        for plan, stored in zip(plans.values(), Extracts(run).of_finished(list(plans.values())), strict=True)
    ]
    if faults := [str(error) for error in _read(run, jobs) if error]:
        raise InputError("; ".join(faults))


def spill_of(group: Group, seed: int) -> str:
    return Spill.artifact(group.scan, seed, max(group.weight, 1.0))


def seed_of(run: Run) -> int:
    if run.recipe.shuffle.seed != "random":
        return run.recipe.shuffle.seed
    while run.log.seed is None:
        run.log.append(Seed(secrets.randbits(32)))
    return run.log.seed


def _job(run: Run, plan: ScanPlan, finder: MemoFinder, stored: dict[int, StoredText]) -> ScanJob:
    """A scan that exists names the memos that it was made with, and its spill must have the same documents."""
    scan = run.store.find(plan.artifact, Scan)
    labels = [planned.memo_label for planned in plan.steps if planned.memo_label]
    memos = {
        label: [memo for memo in scan.memos if label in memo] if scan else finder.find(label, plan.files)
        for label in labels
    }
    run_id = run.request.run_id
    return ScanJob(
        run_id=run_id, files=plan.files, settings=plan.settings, steps=plan.steps, memos=memos, stored=stored
    )


def _earlier(run: Run, plan: ScanPlan) -> str | None:
    """The scan that an earlier revision made of the same files."""
    artifacts = map(plan.artifact_at, reversed(range(1, Scan.revision)))
    return next((artifact for artifact in artifacts if run.store.find(artifact, Scan)), None)


def _window_bytes(run: Run, plans: Iterable[ScanPlan]) -> int:
    size = sum(plan.size for plan in plans)
    return run.window_bytes(size * _USUAL_COMPRESSION) if size else 0  # asking a cluster for its size connects to it


def _spill_plan(run: Run, plan: ScanPlan, window_bytes: int) -> SpillPlan:
    seed = seed_of(run)
    return SpillPlan(artifact=spill_of(plan.group, seed), seed=seed, weight=plan.source.weight, file_bytes=window_bytes)


def _read(run: Run, jobs: list[ScanJob]) -> list[InputError | HoldsPages | None]:
    sizes = [sum(file.size for file in job.files) for job in jobs]
    calls = [partial(scan_files, run.store, job) for job in jobs]
    if any(job.stored for job in jobs):
        return map_large_first(run, "Reading", calls, sizes)
    return run.engine.map("Reading", calls, sizes)
