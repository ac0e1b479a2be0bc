"""Lets the new files of good drops into the log, and scans all files that the recipe selects."""

from collections import Counter

from corpus_ops.errors import InputError
from corpus_ops.stages import outside
from corpus_ops.stages.basis import basis_of
from corpus_ops.stages.changes import Change, append_changes, applied, record_setup
from corpus_ops.stages.curate.faults import faults_of
from corpus_ops.stages.curate.groups import ScanPlan, plan_scans
from corpus_ops.stages.curate.scan_jobs import seed_of
from corpus_ops.stages.curate.step_notices import tell_of_steps
from corpus_ops.stages.results import Curated, CuratedDrop, Downloaded, Outdated
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import Selected, select
from corpus_ops.store import layout
from corpus_ops.store.blobs import commit_file_list
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held
from corpus_ops.store.manifests import Scan


def curate(run: Run, downloaded: Downloaded) -> Curated:
    if downloaded.arrivals:
        _take_in(run, _arrivals(run, downloaded.arrivals), {each.input: each.artifact for each in downloaded.lookups})
    if not run.log.file_lists:
        raise InputError("\n".join(run.notes.problems) or "there is no drop to take in, and none was taken in before")
    lookups = _record_first_run(run, downloaded)
    seed_of(run)  # drawing a seed adds to the log, which must not change below
    held = run.log.held()
    selected = _in_corpus(run, held)
    _tell_of_unselected(run, held, selected)
    plans = plan_scans(run, [match.placed for match in selected], lookups)
    if faults := faults_of(run, plans):
        raise InputError(f"the recipe cannot read what was taken in before: {'; '.join(faults.values())}")
    tell_of_steps(run, plans)
    _tell_of_members(run, plans)
    return Curated(basis=basis_of(run, lookups), lookups=lookups, drops=curated_drops(run, plans))


def curated_drops(run: Run, plans: dict[str, list[ScanPlan]]) -> list[CuratedDrop]:
    def commit(drop: str) -> CuratedDrop:
        file_list = commit_file_list(run.store, drop, (file for plan in plans[drop] for file in plan.files))
        return CuratedDrop(drop, file_list, [plan.group for plan in plans[drop]])

    return run.store.side_by_side(commit, plans)


def _arrivals(run: Run, artifact: str) -> list[Change]:
    arrivals = run.store.read(layout.manifest(artifact), list[Change])
    if arrivals is None:  # it was torn, or the run had ended and this task was cleared
        raise Outdated(None)
    return arrivals


def _take_in(run: Run, arrivals: list[Change], lookups: outside.Lookups) -> None:
    drops = {change.after.drop for change in arrivals}
    while True:
        seen = len(run.log.entries)
        selected = _in_corpus(run, applied(run.log.held(), arrivals))
        files = [match.placed for match in selected if match.placed.drop in drops]
        faults = faults_of(run, plan_scans(run, files, lookups))
        good = [change for change in arrivals if change.after.drop not in faults]
        if not good or (seen == len(run.log.entries) and append_changes(run, good)):
            break
    run.notes.problems += [fault for fault in faults.values() if fault not in run.notes.problems]
    run.notes.taken_drops = sorted({*run.notes.taken_drops, *(change.after.drop for change in good)})


def _record_first_run(run: Run, downloaded: Downloaded) -> outside.Lookups:
    """Log what download could not, as the corpus had no drop yet. Return what the outside inputs held last."""
    if run.log.setup is None:
        record_setup(run)
    outside.record_inputs(run, [each for each in downloaded.lookups if each.input not in run.log.lookups], before={})
    lookups = outside.logged_inputs(run)
    if lookups.keys() != outside.inputs_of(run.recipe).keys():
        raise Outdated(None)
    return lookups


def _in_corpus(run: Run, held: list[Held]) -> list[Selected]:
    forgotten = Forgotten(run.log)
    selected = select(run.recipe.sources, held)
    return [match for match in selected if match.logged not in forgotten and match.placed not in forgotten]


def _tell_of_unselected(run: Run, held: list[Held], selected: list[Selected]) -> None:
    forgotten = Forgotten(run.log)
    addresses = {match.logged.file.address for match in selected}
    left_out = Counter(
        each.file.source for each in held if each.file.address not in addresses and each not in forgotten
    )
    named = {source.name for source in run.recipe.sources}
    for source, count in left_out.items():
        cause = "which the recipe no longer selects" if source in named else "which the recipe no longer names"
        run.notes.notice(f"Left out: {count:,} file(s) of the source {source}, {cause}.")


def _tell_of_members(run: Run, plans: dict[str, list[ScanPlan]]) -> None:
    """What the listing passes over in a folder, the reader passes over in an archive."""
    members = [
        (f"{plan.files[number].uri}/{member}", reason)
        for of_drop in plans.values()
        for plan in of_drop
        for number, member, reason in run.store.load(plan.artifact, Scan).passed_over
    ]
    run.notes.passed_over = list(dict.fromkeys([*run.notes.passed_over, *members]))
