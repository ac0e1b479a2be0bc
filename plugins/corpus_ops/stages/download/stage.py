"""Lists the sources, and copies their new and changed files into the store."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.grouping import grouped
from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.basics.progress import log
from corpus_ops.basics.redaction import is_http, redact
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import read_settings
from corpus_ops.sources.listing import Dates, Listing, SourceFile, list_source
from corpus_ops.stages.download.copying import PACK_BYTES, Failure, fetch_files, fits
from corpus_ops.stages.plan import plan_of, require_files, wants_retraining
from corpus_ops.stages.run import Run, RunManifest
from corpus_ops.stages.startup import load_kernels
from corpus_ops.store import layout
from corpus_ops.store.manifests import Listing as LoggedListing
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.snapshots import SnapshotManifest

_FILES_PER_JOB = 4096
_JOBS_AT_LEAST = 64  # for remote files, whose cost is the wait for each

_Known = dict[tuple[str, str, str], RawFile]  # by drop, source and name


def download(run: Run, manifest: RunManifest) -> None:
    manifest.listed = time.time()
    listings = {source.name: _list(run, source) for source in run.recipe.sources}
    listed_drops = {file.drop for listing in listings.values() for file in listing.files}
    run.store.prefetch((run.log.listings[drop] for drop in run.log.drops if drop in run.request.dates), LoggedListing)
    known = {
        (drop, file.source, file.name): file
        for drop in run.log.drops
        if drop in run.request.dates or drop in listed_drops
        for file in run.log.files(drop)
    }
    broken = {drop: [why] for listing in listings.values() for drop, why in listing.broken.items()}
    vanished = _vanished(run, known, listings)
    wanted = _wanted(run, manifest, listings, known)

    arrived: defaultdict[str, list[RawFile]] = defaultdict(list)
    for source, file, result in _fetch(run, manifest, wanted, known):
        before = known.get((file.drop, source.name, file.name))
        if not isinstance(result, Failure):
            if result != before:
                arrived[file.drop].append(result)
        elif result.missing and run.recipe.cluster and not is_url(file.uri) and Path(file.uri).exists():
            raise SettingsError(
                f"the workers do not see {redact(file.uri)}: a cluster needs sources that all can reach"
            )
        elif result.missing and before:
            vanished.append(before.uri)
        elif result.missing and is_http(source.uri) and not source.url_list:
            if source.name not in run.log.sources:
                raise InputError(f"source {source.name} has never matched a file: {result.message}")
            manifest.notice(f"Source {source.name} has nothing for {drop_label(file.drop)}.")
        else:
            broken.setdefault(file.drop, []).append(result.message)

    for drop, files in arrived.items():
        if drop not in broken:
            manifest.arrivals[drop] = run.store.commit_listing(drop, files)
    manifest.problems = [
        f"{drop_label(drop)}: {some_of(whys, '; ')}"
        for drop, whys in sorted(broken.items())
        if (drop,) not in run.log.forgotten
    ]
    if vanished:
        manifest.notice(f"Gone from their source, and kept in the corpus: {some_of(vanished)}.")
    if manifest.passed_over:
        log.info("Passed over: %s.", _with_reasons(manifest.passed_over), extra={"notice": True})
    _conclude(run, manifest)


def _list(run: Run, source: Source) -> Listing:
    list_dates = partial(list_source, source, run.request.credentials_for(source.conn_id), exclude=run.recipe.store)
    listing = list_dates(run.request.dates)
    if listing.files or listing.broken or source.name in run.log.sources:
        return listing
    # A date without a drop is no fault of a source that has others.
    everything = list_dates(Dates(run.request.dates.own))
    if everything.files:
        return listing
    passed_over = _with_reasons(everything.passed_over)
    hint = f"; passed over: {passed_over}" if passed_over else ""
    raise InputError(f"source {source.name} has never matched a file: there is none at {redact(source.uri)}{hint}")


def _with_reasons(passed_over: list[tuple[str, str]]) -> str:
    return some_of([f"{uri} ({why})" for uri, why in passed_over])


def _vanished(run: Run, known: _Known, listings: dict[str, Listing]) -> list[str]:
    present = {(file.drop, name, file.name) for name, listing in listings.items() for file in listing.files}
    return [
        file.uri
        for (drop, source, name), file in known.items()
        if (drop, source, name) not in present
        and (listing := listings.get(source))
        and listing.complete
        and drop in run.request.dates
        and drop not in listing.broken
    ]


def _wanted(
    run: Run, manifest: RunManifest, listings: dict[str, Listing], known: _Known
) -> list[tuple[Source, SourceFile]]:
    """The files that may differ from what the store holds. Those whose blob is damaged leave `known`."""
    sources = run.recipe.sources
    # A file that overlapping sources would read alike belongs to the one that has taken it in, or else to the first.
    owners = {
        (file.drop, file.uri, read_settings(source)): source.name
        for source in (reversed(sources) if len(sources) > 1 else ())
        for file in listings[source.name].files
        if (file.drop, source.name, file.name) in known
    }
    wanted, passed_over = [], []
    for source in sources:
        settings = read_settings(source)
        passed_over += listings[source.name].passed_over
        for file in listings[source.name].files:
            key = file.drop, source.name, file.name
            owner = source.name if key in known else owners.setdefault((file.drop, file.uri, settings), source.name)
            before = known.get(key)
            if run.log.is_forgotten(*key):
                passed_over.append((redact(file.uri), "forgotten"))
            elif owner != source.name:
                passed_over.append((redact(file.uri), f"source {owner} has it too"))
            elif before and before.blob in run.log.to_refetch:
                del known[key]
                wanted.append((source, file))
            elif not (before and file.version and before.version == file.version and fits(before, file, source)):
                wanted.append((source, file))
    manifest.passed_over = list(dict.fromkeys(passed_over))
    return wanted


def _fetch(
    run: Run, manifest: RunManifest, wanted: list[tuple[Source, SourceFile]], known: _Known
) -> Iterator[tuple[Source, SourceFile, RawFile | Failure]]:
    if run.keeps_workers and any((file.drop, source.name, file.name) not in known for source, file in wanted):
        run.engine.warm_up(load_kernels)
    groups, jobs = [], []
    for (source, drop), pairs in groupby(wanted, lambda pair: (pair[0], pair[1].drop)):
        files = [file for _, file in pairs]
        remote = is_url(files[0].uri)
        most = min(_FILES_PER_JOB, math.ceil(len(files) / _JOBS_AT_LEAST)) if remote else _FILES_PER_JOB
        for group in grouped(files, partial(_cost, PACK_BYTES / most), PACK_BYTES):
            names = [(file.name, redact(file.uri)) for file in group]
            artifact = layout.artifact(layout.Kind.DOWNLOAD, run.recipe.name, drop, source.name, names)
            taken_in = {file.name: known[key] for file in group if (key := (drop, source.name, file.name)) in known}
            credentials = run.request.credentials_for(source.conn_id)
            jobs.append(
                partial(fetch_files, run.store, layout.manifest(artifact), source, credentials, group, taken_in)
            )
            groups.append((source, group))
            manifest.scratch.add(artifact)
    sizes = [sum(file.size or 1 for file in group) for _, group in groups]
    # Many local files cost more Python than waiting, and threads would queue for the interpreter.
    waiting = len(wanted) < _FILES_PER_JOB or any(is_url(file.uri) for _, file in wanted)
    results = run.engine.map("Downloading", jobs, sizes, waiting=waiting)
    for (source, group), by_name in zip(groups, results, strict=True):
        for file in group:
            yield source, file, by_name[file.name]


def _cost(least: float, file: SourceFile) -> float:
    return max(file.size or 0, least)


def _conclude(run: Run, manifest: RunManifest) -> None:
    """Decide whether the later stages have anything to do."""
    if manifest.arrivals:
        return
    run.log.refresh()
    published = run.log.tags.get(run.request.tag)
    if not run.log.listings:
        if manifest.problems:
            raise InputError("\n".join(manifest.problems))
        manifest.up_to_date = True
    elif published and published.plan and published.plan == plan_of(run) and not wants_retraining(run):
        require_files(run.store, run.store.load(published.snapshot, SnapshotManifest))
        manifest.up_to_date, manifest.snapshot = True, published.snapshot
        run.remove_scratch(manifest)
