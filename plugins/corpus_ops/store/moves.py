"""The moves of a tag, as its corpus's log tells them."""

from dataclasses import dataclass

from corpus_ops.basics.names import LATEST
from corpus_ops.store.entries import Announcement, Publication
from corpus_ops.store.log import Log


@dataclass
class Move:
    number: int  # of its entry in the log
    snapshot: str
    run: str
    before: Publication | None  # what the tag held; for a new tag, what `latest` held
    announcer: str | None  # the run that is to announce it; None once that is known to have happened


def moves_of(log: Log) -> list[Move]:
    """Those of the log's own tag, the oldest first."""
    moves: dict[int, Move] = {}
    held: dict[str, Publication] = {}
    for number, entry in enumerate(log.entries, start=1):
        if isinstance(entry, Publication):
            own = held.get(entry.tag)
            if entry.tag == log.tag and (own is None or own.snapshot != entry.snapshot):
                before = own or held.get(LATEST)
                moves[number] = Move(number, entry.snapshot, run=entry.run, before=before, announcer=entry.run)
            held[entry.tag] = entry
        elif isinstance(entry, Announcement) and entry.move in moves:
            moves[entry.move].announcer = entry.announcer
    return list(moves.values())


def last_move_to(log: Log, snapshot_id: str) -> Move | None:
    return next((move for move in reversed(moves_of(log)) if move.snapshot.endswith(snapshot_id)), None)
