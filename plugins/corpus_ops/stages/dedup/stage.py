"""Plans the comparisons, and the verdicts of the drops that lack them."""

import math
from collections import Counter
from functools import partial
from itertools import pairwise

from corpus_ops.stages.dedup.blocking import blocked_texts
from corpus_ops.stages.dedup.exact import EXACT_BYTES_PER_ROW, match_exact
from corpus_ops.stages.dedup.near_matching import NearJob, NearMatches, match_near
from corpus_ops.stages.dedup.positions import PlacedScan
from corpus_ops.stages.dedup.verdicts import Matches, judge
from corpus_ops.stages.outside import blocklist_of
from corpus_ops.stages.results import Curated, Deduplicated
from corpus_ops.stages.run import Resumable, Run
from corpus_ops.store import layout
from corpus_ops.store.claims import claim_all, no_libraries
from corpus_ops.store.keys import key_of
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import BlockedText, GroupVerdicts, Scan, Verdicts
from corpus_ops.store.pages import key_ranges
from corpus_ops.store.snapshots import Drop

_ROWS_WORTH_A_JOB = 100_000
_MOST_RANGE_ROWS = 1 << 22  # more only costs cache misses


def dedup(run: Run, curated: Curated) -> Deduplicated:
    blocklist = blocklist_of(run.recipe, curated.lookups)
    blocked_artifacts, blocked = blocked_texts(run, curated.drops, blocklist)
    blocked_key = key_of(blocked)
    similarity = run.recipe.dedup.near and run.recipe.dedup.similarity
    # A drop's verdicts follow from its own scans and those of earlier drops, never from the earlier verdicts.
    artifacts = []
    earlier = ""
    for drop in curated.drops:
        inputs = earlier, drop.groups, blocklist, blocked_key, run.recipe.shuffle.holdout, similarity
        artifacts.append(Verdicts.artifact(*inputs, label=drop.date))
        earlier = key_of(earlier, [(group.scan, group.weight > 0) for group in drop.groups])
    claimed = claim_all(run.store, dict.fromkeys(artifacts, no_libraries))
    drops = [
        Drop(drop.date, drop.file_list, claimed[each]) for drop, each in zip(curated.drops, artifacts, strict=True)
    ]
    if pending := {drop.date: drop.verdicts for drop in drops if run.store.find(drop.verdicts, Verdicts) is None}:
        scans = _placed(run, curated, pending)
        near = _match_near(run, scans, blocklist, blocked) if run.recipe.dedup.near else []
        matches = Matches(
            blocklist=blocklist,
            near_blocked=[each.blocked for each in near if each.blocked],
            exact=_match_exact(run, scans),
            near=[each.duplicates for each in near],
            holdout=run.recipe.shuffle.holdout,
        )
        _judge(run, scans, matches, pending)
    return Deduplicated(basis=curated.basis, lookups=curated.lookups, drops=drops, blocked_texts=blocked_artifacts)


def _placed(run: Run, curated: Curated, pending: dict[str, str]) -> list[PlacedScan]:
    groups = [group for drop in curated.drops if drop.date <= max(pending) for group in drop.groups]
    run.store.prefetch((group.scan for group in groups), Scan)
    scans = []
    position = 0
    for group in groups:
        rows = run.store.load(group.scan, Scan).rows
        scans.append(PlacedScan(group, position, rows, judged=group.drop in pending))
        position += rows
    return scans


def _judge(run: Run, scans: list[PlacedScan], matches: Matches, pending: dict[str, str]) -> None:
    work = []
    counts = Counter[str]()
    for placed in (placed for placed in scans if placed.judged):
        artifact = pending[placed.group.drop]
        number = counts[artifact]
        job = partial(judge, run.store, layout.index_file(artifact, number, "verdicts"), placed, matches)
        work.append(Resumable(artifact, number, job, placed.rows))
        counts[artifact] += 1
    results = iter(run.resume("Judging", work, GroupVerdicts))
    for drop, artifact in pending.items():
        run.store.commit(artifact, Verdicts(drop, [next(results) for _ in range(counts[artifact])]))


def _match_exact(run: Run, scans: list[PlacedScan]) -> list[File]:
    rows = sum(placed.rows for placed in scans)
    most_rows = min(_MOST_RANGE_ROWS, run.engine.job_memory // EXACT_BYTES_PER_ROW)
    count = max(1, math.ceil(rows / most_rows), min(run.engine.workers, rows // _ROWS_WORTH_A_JOB))
    holdout = run.recipe.shuffle.holdout
    artifact = layout.scratch("matches", "exact", scans, holdout, count)
    run.notes.scratch.add(artifact)
    work = []
    for number, span in enumerate(key_ranges(count)):
        path = layout.index_file(artifact, number, "duplicates")
        work.append(Resumable(artifact, number, partial(match_exact, run.store, path, scans, span, holdout)))
    return run.resume("Finding duplicates", work, File)


def _match_near(
    run: Run, scans: list[PlacedScan], blocklist: str | None, blocked: list[BlockedText]
) -> list[NearMatches]:
    start = min(placed.position for placed in scans if placed.judged)
    stop = scans[-1].position + scans[-1].rows
    count = run.engine.workers
    similarity = run.recipe.dedup.similarity
    artifact = layout.scratch("matches", "near", scans, blocklist, blocked, similarity, count)
    run.notes.scratch.add(artifact)
    work = []
    for number, span in enumerate(pairwise(start + (stop - start) * step // count for step in range(count + 1))):
        job = NearJob(
            artifact=artifact,
            number=number,
            scans=scans,
            positions=range(*span),
            blocklist=blocklist,
            blocked=blocked,
            similarity=similarity,
        )
        work.append(Resumable(artifact, number, partial(match_near, run.store, job)))
    return run.resume("Finding near duplicates", work, NearMatches)
