"""Takes in the new drops, and gives every row of the corpus its verdict."""

import hashlib
import math
import re
from collections import Counter
from functools import partial
from itertools import pairwise

from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError
from corpus_ops.stages.curate.groups import readings_of
from corpus_ops.stages.curate.intake import faults_of, take_in
from corpus_ops.stages.dedup.matching import EXACT_BYTES_PER_ROW, PlacedScan, match_exact, match_near
from corpus_ops.stages.dedup.verdicts import Matches, judge
from corpus_ops.stages.plan import read_blocklist
from corpus_ops.stages.run import Resumable, Run, RunManifest
from corpus_ops.store import layout
from corpus_ops.store.layout import Kind
from corpus_ops.store.manifests import Blocklist, File, Group, GroupVerdicts, Listing, Scan, Verdicts
from corpus_ops.store.pages import key_ranges
from corpus_ops.store.snapshots import Drop

_ROWS_WORTH_A_JOB = 100_000
_MOST_RANGE_ROWS = 1 << 22  # more only costs cache misses


def dedup(run: Run, manifest: RunManifest) -> None:
    take_in(run, manifest)
    listings = dict(run.log.listings)
    run.store.prefetch(listings.values(), Listing)
    files = {drop: run.log.files(drop) for drop in run.log.drops}
    readings = {drop: of_drop for drop in files if (of_drop := readings_of(run, drop, files[drop]))}
    if faults := faults_of(run, readings):
        raise InputError(f"the recipe cannot read what was taken in before: {'; '.join(faults.values())}")
    named = {source.name for source in run.recipe.sources}
    for source, count in Counter(file.source for drop in files.values() for file in drop).items():
        if source not in named:
            manifest.notice(f"Left out: {count:,} file(s) of the source {source}, which the recipe no longer names.")

    manifest.blocklist, manifest.drops = _blocklist(run), []
    units = {drop: [reading.unit for reading in of_drop] for drop, of_drop in readings.items()}
    earlier = ""
    for drop in units:
        inputs = earlier, units[drop], manifest.blocklist, run.recipe.shuffle.holdout
        manifest.drops.append(Drop(drop, listings[drop], layout.artifact(Kind.VERDICTS, inputs, label=drop)))
        earlier = layout.fingerprint(earlier, [unit.scan for unit in units[drop]])
    run.store.prefetch((drop.verdicts for drop in manifest.drops), Verdicts)
    if pending := {drop.date: drop.verdicts for drop in manifest.drops if not run.store.find(drop.verdicts, Verdicts)}:
        _judge(run, manifest, [unit for drop in units if drop <= max(pending) for unit in units[drop]], pending)


def _judge(run: Run, manifest: RunManifest, units: list[Group], pending: dict[str, str]) -> None:
    scans, position = [], 0
    for unit in units:
        scans.append(PlacedScan(unit.scan, position, run.store.load(unit.scan, Scan).rows, unit.drop in pending))
        position += scans[-1].rows
    evidence = Matches(
        manifest.blocklist,
        _exact_losers(run, manifest, scans),
        _near_losers(run, manifest, scans) if run.recipe.dedup.near else [],
        run.recipe.shuffle.holdout,
    )
    tasks, numbers = [], Counter[str]()
    for unit, placed in zip(units, scans, strict=True):
        if placed.judged:
            artifact, number = pending[unit.drop], numbers[unit.drop]
            path = layout.index_file(artifact, number, "verdicts")
            tasks.append(
                Resumable(
                    artifact, number, partial(judge, run.store, path, unit, placed.position, evidence), placed.rows
                )
            )
            numbers[unit.drop] += 1
    results = iter(run.resume("Judging", tasks, GroupVerdicts))
    for drop, artifact in pending.items():
        run.store.commit(artifact, Verdicts(drop, [next(results) for _ in range(numbers[drop])]))


def _exact_losers(run: Run, manifest: RunManifest, scans: list[PlacedScan]) -> list[File]:
    rows = sum(placed.rows for placed in scans)
    most_rows = min(_MOST_RANGE_ROWS, run.engine.job_memory // EXACT_BYTES_PER_ROW)
    count = max(1, math.ceil(rows / most_rows), min(run.engine.workers, rows // _ROWS_WORTH_A_JOB))
    artifact = layout.artifact(Kind.MATCHES, "exact", scans, count)
    manifest.scratch.add(artifact)
    tasks = [
        Resumable(
            artifact,
            number,
            partial(match_exact, run.store, layout.index_file(artifact, number, "losers"), scans, *span),
        )
        for number, span in enumerate(key_ranges(count))
    ]
    return run.resume("Finding duplicates", tasks, File)


def _near_losers(run: Run, manifest: RunManifest, scans: list[PlacedScan]) -> list[File]:
    start, stop = min(placed.position for placed in scans if placed.judged), scans[-1].position + scans[-1].rows
    count = run.engine.workers
    artifact = layout.artifact(Kind.MATCHES, "near", scans, manifest.blocklist, count)
    manifest.scratch.add(artifact)
    tasks = []
    for number, span in enumerate(pairwise(start + (stop - start) * step // count for step in range(count + 1))):
        path = layout.index_file(artifact, number, "losers")
        tasks.append(
            Resumable(artifact, number, partial(match_near, run.store, path, scans, manifest.blocklist, *span))
        )
    return run.resume("Finding near duplicates", tasks, File)


def _blocklist(run: Run) -> str | None:
    digests = set()
    for number, line in enumerate(read_blocklist(run.recipe).decode("utf-8-sig", "replace").splitlines(), 1):
        # As sha256sum prints them, a remark may follow the digest.
        if match := re.fullmatch(r"\s*(?:([0-9a-fA-F]{64})(?:[\s,;#].*)?|#.*)?", line):
            digests.add(bytes.fromhex(match[1] or ""))
        else:
            name = redact(run.recipe.dedup.blocklist or "")
            raise InputError(f"{name} line {number} is not a SHA-256 digest in UTF-8 hex digits: {line[:80]!r}")
    if not (content := b"".join(sorted(digests))):
        return None
    artifact = layout.artifact(Kind.BLOCKLIST, hashlib.sha256(content).hexdigest())
    if run.store.find(artifact, Blocklist) is None:
        run.store.commit(artifact, Blocklist(run.store.write_file(layout.index_file(artifact, 0, "digests"), content)))
    return artifact
