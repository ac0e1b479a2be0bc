"""A sample of all the drops that the sources list, for a run whose own dates cover only some of them.

The same share is read of every file. Those documents go through curate, dedup and shuffle as a corpus of
their own, which never enters the log and is removed afterwards.
"""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import NamedTuple

from msgspec import structs

from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.grouping import grouped
from corpus_ops.basics.sizes import parse_size
from corpus_ops.engine import Job
from corpus_ops.recipe import Source
from corpus_ops.sources.files import Dates, SourceFile
from corpus_ops.sources.listing import list_source
from corpus_ops.stages.chain import build
from corpus_ops.stages.curate.groups import plan_scans
from corpus_ops.stages.curate.scan_jobs import make_scans
from corpus_ops.stages.curate.scan_settings import reading_of
from corpus_ops.stages.curate.shares import SharesJob, read_shares, size_of
from corpus_ops.stages.curate.stage import curated_drops
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.results import Curated, Shuffled
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import select
from corpus_ops.stages.train_tokenizer.learning_plan import training_text_bytes
from corpus_ops.store import layout
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held
from corpus_ops.store.manifests import RawFile, Scan
from corpus_ops.store.outputs import PartitionSet
from corpus_ops.store.step_results import Memo

_LEAST_EXPANSION = 2  # of compressed text
_WORTHWHILE_READ_BYTES = 256 << 10
_FEWEST_READS = 256
_JOB_BYTES = 16 << 20
_MARGIN = 1.1  # files hold more than text
_ENOUGH = 0.9  # of `tokenizer.sample`; the rest is not worth reading again
_MOST_GROWTH = 100


class Candidate(NamedTuple):
    source: Source
    drop: str
    file: SourceFile | RawFile
    size: int | None


class SampledCorpus(NamedTuple):
    run: Run
    shuffled: Shuffled
    is_whole_text: bool


def files_to_sample(run: Run) -> list[Candidate]:
    """The corpus's files and those of other dates; or none, if the sources list no such files."""
    own = run.request.dates
    if not (own.first or own.last):
        return []
    forgotten = Forgotten(run.log)
    selected = select(run.recipe.sources, run.log.held())
    taken = {(match.placed.drop, match.placed.file.address) for match in selected}
    in_corpus = [match.placed for match in selected if match.logged not in forgotten]
    every_date = Dates(own.own, also=frozenset(run.request.backfill_dates))
    candidates = []
    for source in (source for source in run.recipe.sources if source.weight):
        candidates += [
            Candidate(source, drop, file, file.size) for drop, file in in_corpus if file.source == source.name
        ]
        for file in list_source(source, run.request.credentials_for(source.conn_id), every_date, run.store.root).files:
            is_settled = (file.drop, file.address) in taken or forgotten.has_address(file.drop, file.address)
            if file.drop not in own and not is_settled:
                candidates.append(Candidate(source, file.drop, file, file.size))
    if not any(isinstance(each.file, SourceFile) for each in candidates):
        return []
    return sorted(candidates, key=lambda each: (each.source.name, each.drop, each.file.name))


@contextmanager
def sampled_corpus(run: Run, candidates: list[Candidate], lookups: Lookups) -> Iterator[SampledCorpus]:
    """Only reading tells how much of a file is text that is kept, so a share that gives too little is enlarged."""
    sizes = _sizes(run, candidates)
    wanted = parse_size("tokenizer.sample", run.recipe.tokenizer.sample)
    unpacked_bytes = sum(size * _expansion(each) for each, size in zip(candidates, sizes, strict=True))
    share = min(1, _MARGIN * wanted / max(unpacked_bytes, 1))
    while True:
        with _side_corpus(run, _spread(candidates, sizes, share), lookups) as (side_run, shuffled):
            text_bytes = training_text_bytes(run.store.load(each, PartitionSet) for each in shuffled.partitions)
            if share == 1 or text_bytes >= _ENOUGH * wanted:
                yield SampledCorpus(side_run, shuffled, is_whole_text=share == 1)
                return
        share = min(1, share * min(_MARGIN * wanted / max(text_bytes, 1), _MOST_GROWTH))


@contextmanager
def _side_corpus(
    run: Run, chosen: list[tuple[Candidate, float, float]], lookups: Lookups
) -> Iterator[tuple[Run, Shuffled]]:
    scratch = layout.scratch("samples", os.urandom(16).hex())
    run.notes.scratch.add(scratch)
    files = _read_shares(run, scratch, chosen)

    sources = tuple(Source(name=each.name, uri=each.uri, weight=each.weight) for each in run.recipe.sources)
    request = dataclasses.replace(run.request, recipe=structs.replace(run.recipe, sources=sources))
    side_run = dataclasses.replace(run, request=request)
    plans = plan_scans(side_run, files, lookups)
    make_scans(side_run, (plan for of_drop in plans.values() for plan in of_drop))
    curated = Curated(basis=None, lookups=lookups, drops=curated_drops(side_run, plans))
    shuffled = build(side_run, "shuffle", curated)
    assert isinstance(shuffled, Shuffled)
    yield side_run, shuffled

    sets = [run.store.load(each, PartitionSet) for each in shuffled.partitions]
    artifacts = [scratch, *shuffled.partitions, *shuffled.deduplicated.blocked_texts]
    artifacts += [spill for each in sets for spill in each.spills]
    artifacts += [each for drop in shuffled.deduplicated.drops for each in (drop.file_list, drop.verdicts)]
    scans = [group.scan for drop in curated.drops for group in drop.groups]
    memos = {memo for scan in scans for memo in run.store.load(scan, Scan).memos}
    artifacts += [*scans, *(memo for memo in memos if run.store.load(memo, Memo).names[0].startswith(scratch))]
    run.store.discard(*artifacts, outputs=[partition.file.path for each in sets for partition in each.partitions])


def _sizes(run: Run, candidates: list[Candidate]) -> list[int]:
    jobs = [
        partial(size_of, each.source, run.request.credentials_for(each.source.conn_id), each.file)
        for each in candidates
        if each.size is None and isinstance(each.file, SourceFile)
    ]
    measured = iter(run.engine.map("Measuring the sources", jobs, waiting=True))
    return [next(measured) if each.size is None else each.size for each in candidates]


def _expansion(candidate: Candidate) -> int:
    name = candidate.file.name.lower()
    return _LEAST_EXPANSION if compression_of(name) or name.endswith((".parquet", ".pq", ".zip")) else 1


def _spread(candidates: list[Candidate], sizes: list[int], share: float) -> list[tuple[Candidate, float, float]]:
    """The files to read, each with its share and the bytes that this makes.

    Where the share of a file is not worth a request, evenly spaced files are read further and the rest not at all.
    """
    least = min(_WORTHWHILE_READ_BYTES, sum(sizes) * share / _FEWEST_READS)
    chosen = []
    due = 0.0
    for candidate, size in zip(candidates, sizes, strict=True):
        amount = max(size * share, min(size, least))
        due += size * share
        if size and due >= amount / 2:
            chosen.append((candidate, amount / size, amount))
            due -= amount
    return chosen


def _read_shares(run: Run, scratch: str, chosen: list[tuple[Candidate, float, float]]) -> list[Held]:
    jobs: list[Job[RawFile]] = []
    drops, sizes = [], []
    for (source, drop), of_drop in groupby(chosen, lambda each: (each[0].source, each[0].drop)):
        for part in grouped(of_drop, lambda each: each[2], _JOB_BYTES):
            job = SharesJob(
                path=layout.index_file(scratch, len(jobs), "documents"),
                source=source,
                settings=reading_of(run.recipe, source),
                credentials=run.request.credentials_for(source.conn_id),
                files=[(candidate.file, share) for candidate, share, _ in part],
            )
            drops.append(drop)
            jobs.append(partial(read_shares, run.store, job))
            sizes.append(sum(amount for _, _, amount in part))
    files = run.engine.map("Sampling all drops", jobs, sizes)
    return [Held(drop, file) for drop, file in zip(drops, files, strict=True) if file.size]
