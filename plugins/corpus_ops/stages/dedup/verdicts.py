"""Decides the fate of each row of a scan."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import copies_of, is_held_out
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.matching import blocked_digests
from corpus_ops.store.index_rows import DUPLICATE_ROW, VERDICT, Table, digest_strings, is_among, rows_in_order
from corpus_ops.store.manifests import File, Group, GroupVerdicts, Reason, Scan
from corpus_ops.store.pages import PageReader, writing
from corpus_ops.store.store import Store

_LENGTH_CLASSES = 32


@dataclass(frozen=True)
class Matches:
    blocklist: str | None
    exact_losers: list[File]
    near_losers: list[File]
    holdout: float


def judge(store: Store, path: str, unit: Group, position: int, evidence: Matches, context: Context) -> GroupVerdicts:
    scan = store.load(unit.scan, Scan)
    blocked = blocked_digests(store, evidence.blocklist)
    selection = hashlib.sha256()
    by_reason, lengths = np.zeros(len(Reason), np.int64), np.zeros(_LENGTH_CLASSES, np.int64)
    all_copies = train_bytes = holdout_bytes = 0
    with writing(store, path) as writer:
        for segment in scan.segments:
            rows = rows_in_order(store, segment)
            verdicts = _decide(store, rows, position + segment.first_row, unit.weight, blocked, evidence)
            writer.page(verdicts, segment.first_row)

            reasons, sizes = verdicts["reason"], rows["text_size"].astype(np.int64)
            copies, held_out = training_copies(rows, reasons, unit.weight), reasons == Reason.HOLDOUT
            selection.update(np.where(held_out, -1, copies).astype(np.int8).data)
            by_reason += np.bincount(reasons, minlength=len(Reason))
            lengths += np.bincount(np.frexp(sizes[reasons <= Reason.HOLDOUT])[1] - 1, minlength=_LENGTH_CLASSES)
            all_copies += int(copies.sum())
            train_bytes += int((sizes * copies).sum())
            holdout_bytes += int(sizes[held_out].sum())
            context.advance(segment.rows / scan.rows)
        return GroupVerdicts(
            unit=unit,
            file=writer.commit(),
            selection=selection.hexdigest(),
            files=len(scan.names),
            read=scan.rows,
            repaired=scan.repaired,
            by_reason={reason.word: int(by_reason[reason]) for reason in Reason},
            copies=all_copies,
            train_bytes=train_bytes,
            holdout_bytes=holdout_bytes,
            length_histogram=lengths.tolist(),
            rejected_file=scan.rejected_file.path if scan.rejected_file else None,
        )


def training_copies(rows: Table, reasons: NDArray[np.uint8], weight: float) -> NDArray[np.int64]:
    return copies_of(rows["digest"], weight) * (reasons == Reason.KEPT)


def _decide(
    store: Store, rows: Table, position: int, weight: float, blocked: NDArray[np.bytes_], evidence: Matches
) -> Table:
    """The steps in their order: each sees only the rows that those before it kept."""
    verdicts = np.empty(len(rows), VERDICT)
    reasons, winners, digests = verdicts["reason"], verdicts["winner"], rows["digest"]
    reasons[:], winners[:] = rows["reason"], -1
    if len(blocked):
        reasons[(reasons == Reason.KEPT) & is_among(digest_strings(digests), blocked)] = Reason.BLOCKED
    for reason, files in (Reason.DUPLICATE, evidence.exact_losers), (Reason.NEAR_DUPLICATE, evidence.near_losers):
        for file in files:
            losers = PageReader(store, file).read_rows(DUPLICATE_ROW, "position", position, position + len(rows) - 1)
            lost = losers["position"].astype(np.int64) - position
            still_kept = reasons[lost] == Reason.KEPT
            reasons[lost[still_kept]], winners[lost[still_kept]] = reason, losers["winner"][still_kept]
    reasons[(reasons == Reason.KEPT) & is_held_out(digests, evidence.holdout)] = Reason.HOLDOUT
    reasons[(reasons == Reason.KEPT) & (copies_of(digests, weight) == 0)] = Reason.DOWNSAMPLED
    return verdicts
