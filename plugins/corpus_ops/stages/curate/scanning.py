"""The job that reads a group of source files through, and writes their scan and their spill."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from corpus_ops.engine import Context
from corpus_ops.errors import InputError, StepError
from corpus_ops.stages.curate.batches import Reading, batches_of
from corpus_ops.stages.curate.early_steps import EarlySteps
from corpus_ops.stages.curate.extract_keys import HoldsPages
from corpus_ops.stages.curate.memos import Memory
from corpus_ops.stages.curate.pieces import MOST_LINES, Examination, Piece, examine
from corpus_ops.stages.curate.scan_settings import PlannedStep, ScanSettings, libraries_for
from corpus_ops.stages.curate.scan_writer import ScanWriter
from corpus_ops.stages.curate.spill import SpillPlan, SpillWriter
from corpus_ops.stages.curate.step_counter import StepCounter
from corpus_ops.stages.curate.step_runner import prepare
from corpus_ops.steps.applying import Prepared
from corpus_ops.steps.cleaning import MinChars, Normalize
from corpus_ops.steps.contract import Step
from corpus_ops.store.extracts import StoredText
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import RawFile, Reason
from corpus_ops.store.store import Store


@dataclass(frozen=True, kw_only=True)
class ScanJob:
    run_id: str
    files: list[RawFile]
    settings: ScanSettings
    steps: list[PlannedStep]
    memos: dict[str, list[str]]  # by label, those that may know these documents
    stored: dict[int, StoredText]  # by their number, the files that are read from an extract
    scan: str | None = None  # None if the scan exists
    spill: SpillPlan | None = None
    earlier: str | None = None  # the scan that an earlier revision made of these files


def scan_files(store: Store, job: ScanJob, context: Context) -> InputError | HoldsPages | None:
    """Return what is wrong if a file cannot be read."""
    spill = SpillWriter(store, job.spill) if job.spill else None
    with ExitStack() as stack:
        steps = [prepare(store, job.run_id, each, job.memos.get(each.memo_label), stack) for each in job.steps]
        names = [file.name for file in job.files]
        scan = ScanWriter(store, job.scan, names, StepCounter(steps), stack) if job.scan else None
        examination = _examination(job, steps)
        early_steps = EarlySteps(store, job.run_id, job.steps)
        # A step that rewrites holds further copies of a row, which leaves less for its reader.
        memory = context.memory // 2 if any(each.step.rewrites for each in steps) else context.memory
        batches = batches_of(store, Reading(job.files, job.settings.read, job.stored, early_steps, memory), context)
        pieces = context.in_order(partial(examine, examination, parse) for parse in batches)
        try:
            spill_files = list(context.in_order(_record(pieces, spill, scan, names[-1])))
        except (InputError, HoldsPages) as error:
            if job.spill:
                store.discard(job.spill.artifact)
            return error
        except StepError:
            _commit_memos(steps, job.files)  # a retry need not measure again what came before the fault
            raise
        if spill:
            spill.commit(spill_files)
        if scan:
            memos = _commit_memos(steps, job.files)
            extracts = sorted({each.artifact for each in job.stored.values()})
            scan.commit(libraries_for(job.settings, job.files), memos, extracts, job.earlier)
    return None


def _commit_memos(steps: list[Prepared], files: list[RawFile]) -> list[str]:
    memories = [each.remember for each in steps if isinstance(each.remember, Memory)]
    return sorted({memo for memory in memories for memo in memory.commit(files)})


def _examination(job: ScanJob, steps: list[Prepared]) -> Examination:
    """`[clean]` says what holds for the texts in the corpus, so it also applies after the recipe's steps."""
    settings = job.settings
    normalize = _prepared(Normalize()) if settings.nfc else None
    after = [normalize] if normalize and any(each.step.rewrites for each in steps) else []
    if settings.min_chars:
        after.append(_prepared(MinChars(min_chars=settings.min_chars)))
    with_signatures = settings.near and job.scan is not None
    return Examination(
        files=job.files,
        normalize=normalize,
        steps=[*steps, *after],
        with_signatures=with_signatures,
        has_html_rows=settings.read.html,
    )


def _prepared(step: Step) -> Prepared:
    return Prepared(step, step.measurer({}), step.rules())


def _record(
    pieces: Iterator[Piece], spill: SpillWriter | None, scan: ScanWriter | None, name: str
) -> Iterator[Callable[[], File]]:
    """Numbers the rows, and gives the calls that write the spill."""
    first_row = 0
    for piece in pieces:
        if first_row + len(piece.rows) > MOST_LINES:
            raise InputError(f"{name} has over {MOST_LINES:,} rows: split it")
        piece.rows["row"] = np.arange(first_row, first_row + len(piece.rows))
        rows = piece.rows[: len(piece.documents)]
        if spill:
            yield from spill.add(piece.documents, first_row, rows["digest"], rows["reason"] == Reason.KEPT)
        if scan:
            scan.add(piece)
        first_row += len(piece.rows)
    if spill:
        yield from spill.flush()
