"""Decides whether a drop is good enough to be taken in."""

from itertools import groupby

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.stages.curate.groups import ScanPlan
from corpus_ops.stages.curate.reading import make_scans
from corpus_ops.stages.run import Run
from corpus_ops.store.manifests import Scan


def faults_of(run: Run, plans: dict[str, list[ScanPlan]]) -> dict[str, str]:
    """Scan what has not been scanned, and say what is wrong with each bad drop."""
    unreadable = make_scans(run, (plan for of_drop in plans.values() for plan in of_drop))
    faults = {}
    for drop, of_drop in plans.items():
        whys = []
        for source, of_source in groupby(of_drop, lambda plan: plan.source.name):
            scans = [plan.artifact for plan in of_source]
            found = [unreadable[scan] for scan in scans if scan in unreadable]
            found = found or _too_many_rejected(run, [run.store.load(scan, Scan) for scan in scans])
            whys += [f"source {source}: {why}" for why in found]
        if whys:
            faults[drop] = f"{drop_label(drop)}, {some_of(whys, '; ')}"
    return faults


def _too_many_rejected(run: Run, scans: list[Scan]) -> list[str]:
    rows = sum(scan.rows for scan in scans)
    rejected = sum(scan.rejected for scan in scans)
    limit = run.recipe.clean.max_rejected
    if not rejected or rejected / rows <= limit:
        return []
    first = [f"{scan.names[file]} line {line}: {why}" for scan in scans for file, line, why in scan.first_rejections]
    kept_aside = [run.store.url(scan.rejected_file.path) for scan in scans if scan.rejected_file]
    return [
        f"{rejected:,} of {rows:,} rows are rejected, more than clean.max_rejected ({limit:g}) allows. "
        f"{'; '.join(first[:3])}. The rows are kept in {some_of(kept_aside)}"
    ]
