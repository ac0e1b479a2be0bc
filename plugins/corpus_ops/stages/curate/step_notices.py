"""Tells of steps that do not seem to do what was meant."""

from collections import Counter

from corpus_ops.basics.phrases import drop_label
from corpus_ops.stages.curate.groups import ScanPlan
from corpus_ops.stages.run import Run
from corpus_ops.store.manifests import Scan

_NEARLY_ALL = 0.9


def tell_of_steps(run: Run, plans: dict[str, list[ScanPlan]]) -> None:
    """For each source as a whole, and else for each of its new drops."""
    for source in run.recipe.sources if run.recipe.steps else ():
        scans = {
            drop: [run.store.load(plan.artifact, Scan) for plan in of_drop if plan.source.name == source.name]
            for drop, of_drop in plans.items()
        }
        if not _tell(run, f"the source {source.name}", [scan for of_drop in scans.values() for scan in of_drop]):
            for drop in set(run.notes.taken_drops) & scans.keys():
                _tell(run, f"the source {source.name} in {drop_label(drop)}", scans[drop])


def _tell(run: Run, whose: str, scans: list[Scan]) -> bool:
    seen, removed = Counter[str](), Counter[tuple[str, str]]()
    for step in (step for scan in scans for step in scan.steps):
        seen[step.name] += step.seen
        for rule in step.rules:
            removed[step.name, rule.name] += rule.removed
    left = sum(sum(scan.formats.values()) for scan in scans)
    told = False
    for name, count in seen.items():
        by_rule = Counter({rule: each for (step, rule), each in removed.items() if step == name})
        if left and not count:
            told = True
            run.notes.notice(f"The step {name} judged no document of {whose}: none has the language or field it needs.")
        elif count and by_rule.total() >= _NEARLY_ALL * count:
            told = True
            run.notes.notice(
                f"The step {name} removes {by_rule.total():,} of {count:,} documents of {whose}, most of them by its "
                f"rule {by_rule.most_common(1)[0][0]}. If its limits are not meant for such text, change them, or "
                "confine the step with `sources` or `languages`."
            )
        left -= by_rule.total()
    return told
