"""Decides the fate of each row of a scan."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import copies_of, is_held_out
from corpus_ops.engine import Context
from corpus_ops.stages.dedup.blocking import blocked_digests, is_blocked
from corpus_ops.stages.dedup.positions import PlacedScan
from corpus_ops.store.index_rows import (
    DUPLICATE_ROW,
    VERDICT,
    Table,
    reasons_of,
    rows_in_order,
)
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import GroupVerdicts, Reason, Scan
from corpus_ops.store.pages import PageReader, writing
from corpus_ops.store.store import Store

_LENGTH_CLASSES = 32


@dataclass(frozen=True, kw_only=True)
class Matches:
    blocklist: str | None
    near_blocked: list[File]
    exact: list[File]
    near: list[File]
    holdout: float


def judge(store: Store, path: str, placed: PlacedScan, matches: Matches, context: Context) -> GroupVerdicts:
    group = placed.group
    scan = store.load(group.scan, Scan)
    blocked = blocked_digests(store, matches.blocklist)
    selection = hashlib.sha256()
    by_reason = np.zeros(len(Reason), np.int64)
    lengths = np.zeros(_LENGTH_CLASSES, np.int64)
    sums = dict.fromkeys(("copies", "train_bytes", "holdout_bytes", "checksum"), 0)
    with writing(store, path) as writer:
        for segment in scan.segments:
            rows = rows_in_order(store, segment)
            if len(blocked):
                rows["reason"][(rows["reason"] == Reason.KEPT) & is_blocked(store, segment, rows, blocked)] = (
                    Reason.BLOCKED
                )
            verdicts = _decide(store, rows, placed.position + segment.first_row, group.weight, matches)
            writer.page(verdicts, segment.first_row)

            reasons = verdicts["reason"]
            sizes = rows["text_size"].astype(np.int64)
            copies = training_copies(rows, reasons, group.weight)
            held_out = reasons == Reason.HOLDOUT
            selection.update(np.where(held_out, -1, copies).astype(np.int8).data)
            by_reason += np.bincount(reasons, minlength=len(Reason))
            lengths += np.bincount(np.frexp(sizes[reasons <= Reason.HOLDOUT])[1] - 1, minlength=_LENGTH_CLASSES)
            sums["copies"] += int(copies.sum())
            sums["train_bytes"] += int((sizes * copies).sum())
            sums["holdout_bytes"] += int(sizes[held_out].sum())
            sums["checksum"] = (sums["checksum"] + int(rows["prefix"][reasons == Reason.KEPT].sum())) % 2**64
            context.advance(segment.rows / scan.rows)
        return GroupVerdicts(
            group=group,
            file=writer.commit(),
            selection=selection.hexdigest(),
            files=len(scan.names),
            read=scan.rows,
            repaired=scan.repaired,
            by_reason={reason.word: int(by_reason[reason]) for reason in Reason},
            copies=sums["copies"],
            train_bytes=sums["train_bytes"],
            holdout_bytes=sums["holdout_bytes"],
            checksum=sums["checksum"],
            length_histogram=lengths.tolist(),
            rejected_file=scan.rejected_file.path if scan.rejected_file else None,
            same_as=scan.same_as,
        )


def training_copies(rows: Table, reasons: NDArray[np.uint8], weight: float) -> NDArray[np.int64]:
    return copies_of(rows["digest"], weight) * (reasons == Reason.KEPT)


def _decide(store: Store, rows: Table, position: int, weight: float, matches: Matches) -> Table:
    """The checks in their order: each sees only the rows that those before it kept."""
    verdicts = np.empty(len(rows), VERDICT)
    reasons, winners = verdicts["reason"], verdicts["winner"]
    digests = rows["digest"]
    reasons[:] = reasons_of(rows)
    winners[:] = -1
    found = {Reason.BLOCKED: matches.near_blocked, Reason.DUPLICATE: matches.exact, Reason.NEAR_DUPLICATE: matches.near}
    for reason, files in found.items():
        for file in files:
            pairs = PageReader(store, file).read_rows(DUPLICATE_ROW, "position", position, position + len(rows) - 1)
            lost = pairs["position"].astype(np.int64) - position
            still_kept = reasons[lost] == Reason.KEPT
            reasons[lost[still_kept]] = reason
            winners[lost[still_kept]] = pairs["winner"][still_kept]
    reasons[(reasons == Reason.KEPT) & is_held_out(digests, matches.holdout)] = Reason.HOLDOUT
    reasons[(reasons == Reason.KEPT) & (copies_of(digests, weight) == 0)] = Reason.DOWNSAMPLED
    return verdicts
