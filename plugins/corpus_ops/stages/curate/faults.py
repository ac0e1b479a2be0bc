"""Decides whether a drop is good enough to be taken in."""

from itertools import groupby

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.basics.sizes import format_size
from corpus_ops.stages.curate.groups import ScanPlan
from corpus_ops.stages.curate.scan_jobs import make_scans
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
    """The limit holds for rows and for bytes, since one rejected row can be a whole book."""
    rejected = sum(scan.rejected for scan in scans)
    limit = run.recipe.clean.max_rejected
    if not rejected or limit == 1:
        return []
    rows = sum(scan.rows for scan in scans)
    rejected_bytes = sum(scan.rejected_bytes for scan in scans)
    all_bytes = rejected_bytes + sum(scan.document_bytes for scan in scans)
    too_many = f"are rejected, more than clean.max_rejected ({limit:g}) allows"
    examples = [(scan, first) for scan in scans for first in scan.barren]
    if rejected / rows > limit:
        cause = f"{rejected:,} of {rows:,} rows {too_many}"
    elif examples:
        cause = f"{some_of([scan.part_name(part) for scan, (part, _, _) in examples])} gave only rejected rows"
    elif rejected_bytes > limit * all_bytes:
        cause = f"{format_size(rejected_bytes)} of {format_size(all_bytes)} {too_many}"
    else:
        return []
    examples += [(scan, first) for scan in scans for first in scan.first_rejections if first not in scan.barren]
    lines = [f"{scan.part_name(part)} line {line}: {why}" for scan, (part, line, why) in examples[:3]]
    kept_aside = [run.store.url(scan.rejected_file.path) for scan in scans if scan.rejected_file]
    return [f"{cause}. {'; '.join(lines)}. The rows are kept in {some_of(kept_aside)}"]
