"""Copies source files into the store."""

import math
from functools import partial
from itertools import chain, groupby
from typing import TYPE_CHECKING, NamedTuple

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.grouping import grouped
from corpus_ops.engine import Job
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Source
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.download.copy_job import Copying, Failure, copy_part
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.run import Run
from corpus_ops.stages.tidying import DOWNLOADS
from corpus_ops.store import layout
from corpus_ops.store.blobs import PACK_BYTES
from corpus_ops.store.manifests import RawFile

if TYPE_CHECKING:
    from corpus_ops.stages.download.streaming import StreamPlanner

_FILES_PER_JOB = 4096
_JOBS_AT_LEAST = 64  # for remote files, whose cost is the wait for each


class Wanted(NamedTuple):
    source: Source
    file: SourceFile
    stored: RawFile | None  # a copy that will do if the file turns out to be unchanged


def copy_files(run: Run, wanted: list[Wanted], lookups: Lookups) -> list[RawFile | Failure]:
    """Each file as the store now holds it."""
    kept = [each for each in wanted if each.source.keep_raw]
    # Many local files cost more Python than waiting, and threads would queue for the interpreter.
    waiting = len(kept) < _FILES_PER_JOB or any(is_url(each.file.uri) for each in kept)
    copies = chain(*run.engine.map("Downloading", *_jobs(run, kept, planner=None), waiting=waiting))
    if len(kept) == len(wanted):
        return list(copies)
    from corpus_ops.stages.curate.spreading import map_large_first
    from corpus_ops.stages.download.streaming import StreamPlanner

    jobs = _jobs(run, [each for each in wanted if not each.source.keep_raw], StreamPlanner(run, lookups))
    streamed = chain(*map_large_first(run, "Downloading and extracting", *jobs))
    return [next(copies if each.source.keep_raw else streamed) for each in wanted]


def _jobs(
    run: Run, wanted: list[Wanted], planner: "StreamPlanner | None"
) -> tuple[list[Job[list[RawFile | Failure]]], list[int]]:
    """The jobs and their sizes."""
    jobs: list[Job[list[RawFile | Failure]]] = []
    sizes = []
    for (source, drop), of_drop in groupby(wanted, lambda each: (each.source, each.file.drop)):
        files = [(each.file, each.stored) for each in of_drop]
        is_remote = is_url(files[0][0].uri)
        most = min(_FILES_PER_JOB, math.ceil(len(files) / _JOBS_AT_LEAST)) if is_remote else _FILES_PER_JOB
        if planner and any(file.size is None and format_of(file.name) != "html" for file, _ in files):
            most = 1  # each may take minutes, which a failure of the next must not undo
        for part in grouped(files, partial(_cost, PACK_BYTES / most), PACK_BYTES):
            addresses = [file.address for file, _ in part]
            artifact = layout.scratch(DOWNLOADS, run.recipe.name, drop, source.name, addresses)
            copying = Copying(
                store=run.store,
                source=source,
                credentials=run.request.credentials_for(source.conn_id),
                receipt=layout.manifest(artifact),
                damaged=run.log.damaged,
                streaming=planner.plan(source, [file for file, _ in part]) if planner else None,
            )
            jobs.append(partial(copy_part, copying, part))
            sizes.append(sum(file.size or 1 for file, _ in part))
            run.notes.scratch.add(artifact)
    return jobs, sizes


def _cost(least: float, pair: tuple[SourceFile, RawFile | None]) -> float:
    return max(pair[0].size or 0, least)
