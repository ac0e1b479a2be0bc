"""Lets a drop's new files into the log, once they have been read through."""

from itertools import groupby

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.errors import InputError
from corpus_ops.stages.curate.groups import Reading, read_through, readings_of, seed_of, spill_of
from corpus_ops.stages.run import Run, RunManifest
from corpus_ops.store.log import Intake
from corpus_ops.store.manifests import Listing, RawFile, Scan


def take_in(run: Run, manifest: RunManifest) -> None:
    while manifest.arrivals:
        files = {drop: merged for drop in manifest.arrivals if (merged := _with_arrivals(run, manifest, drop))}
        readings = {drop: readings_of(run, drop, merged) for drop, merged in files.items()}
        faults = faults_of(run, readings)
        good = {drop: merged for drop, merged in files.items() if drop not in faults}
        listings = {drop: run.store.commit_listing(drop, merged) for drop, merged in good.items()}
        sources = sorted({file.source for merged in good.values() for file in merged})
        if not good or run.log.append(Intake(run.request.tag, listings, sources, manifest.listed)):
            manifest.problems += faults.values()
            manifest.scratch.update(spill_of(each.unit, seed_of(run)) for drop in faults for each in readings[drop])
            manifest.arrivals = {}
    if not run.log.listings:
        raise InputError("\n".join(manifest.problems))


def faults_of(run: Run, readings: dict[str, list[Reading]]) -> dict[str, str]:
    """Scan what has not been scanned, and say what is wrong with each bad drop."""
    run.store.prefetch((each.unit.scan for drop in readings.values() for each in drop), Scan)
    unread = [each for drop in readings.values() for each in drop if run.store.find(each.unit.scan, Scan) is None]
    unreadable, faults = read_through(run, unread, for_scans=True), {}
    for drop, of_drop in sorted(readings.items()):
        whys = []
        for source, group in groupby(of_drop, lambda reading: reading.unit.source):
            units = [reading.unit for reading in group]
            found = [unreadable[unit] for unit in units if unit in unreadable]
            found = found or _too_many_rejected(run, [run.store.load(unit.scan, Scan) for unit in units])
            whys += [f"source {source}: {why}" for why in found]
        if whys:
            faults[drop] = f"{drop_label(drop)}, {some_of(whys, '; ')}"
    return faults


def _with_arrivals(run: Run, manifest: RunManifest, drop: str) -> list[RawFile]:
    """All files of the drop, or none if the log has them already."""
    logged = {(file.source, file.name): file for file in run.log.files(drop)}
    arrived = {
        (file.source, file.name): file
        for file in run.store.load(manifest.arrivals[drop], Listing).files
        if not run.log.is_forgotten(drop, file.source, file.name)
    }
    # A slow or cleared run must not put back an older self of a file.
    merged = arrived | logged if run.log.listed.get(drop, 0) > manifest.listed else logged | arrived
    return [] if merged == logged else list(merged.values())


def _too_many_rejected(run: Run, scans: list[Scan]) -> list[str]:
    rows, rejected = sum(scan.rows for scan in scans), sum(scan.rejected for scan in scans)
    limit = run.recipe.clean.max_rejected
    if not rejected or rejected / rows <= limit:
        return []
    first = [f"{scan.names[file]} line {line}: {why}" for scan in scans for file, line, why in scan.first_rejections]
    kept_aside = [run.store.url(scan.rejected_file.path) for scan in scans if scan.rejected_file]
    return [
        f"{rejected:,} of {rows:,} rows are rejected, more than clean.max_rejected ({limit:g}) allows. "
        f"{'; '.join(first[:3])}. The rows are kept in {some_of(kept_aside)}"
    ]
