"""The job that reads a group of source files through, and writes their scan and their spill."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from corpus_ops.engine import Context
from corpus_ops.errors import InputError
from corpus_ops.stages.curate.pieces import MOST_LINES, Piece, batches_of, examine
from corpus_ops.stages.curate.scan_settings import ScanSettings, libraries_for
from corpus_ops.stages.curate.scan_writer import ScanWriter
from corpus_ops.stages.curate.spill import SpillPlan, SpillWriter
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import RawFile, Reason
from corpus_ops.store.store import Store


@dataclass(frozen=True, kw_only=True)
class ScanJob:
    files: list[RawFile]
    settings: ScanSettings
    scan: str | None  # None if the scan exists
    spill: SpillPlan | None
    earlier: str | None = None  # the scan that an earlier revision made of these files


def scan_files(store: Store, job: ScanJob, context: Context) -> str | None:
    """Return what is wrong if a file cannot be read."""
    spill = SpillWriter(store, job.spill) if job.spill else None
    with ExitStack() as stack:
        scan = ScanWriter(store, job.scan, [file.name for file in job.files], stack) if job.scan else None
        with_signatures = job.settings.near and scan is not None
        batches = batches_of(store, job.files, job.settings, context)
        pieces = context.in_order(partial(examine, job.settings, with_signatures, parse) for parse in batches)
        try:
            spill_files = list(context.in_order(_record(pieces, spill, scan, job.files[-1].name)))
        except InputError as error:
            if job.spill:
                store.discard(job.spill.artifact)
            return str(error)
        if spill:
            spill.commit(spill_files)
        if scan:
            scan.commit(libraries_for(job.settings, job.files), job.earlier)
    return None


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
