"""A source that selects a file which another has taken in gets a record of its own in the log."""

from msgspec.structs import replace

from corpus_ops.stages.changes import Change
from corpus_ops.stages.selection import Selected
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held


def adoptions(selected: list[Selected], forgotten: Forgotten) -> list[Change]:
    """The record moves, or is copied if another source needs it too. One that is forgotten by its name keeps that."""
    spoken_for = {match.logged for match in selected if match.logged.file.source == match.placed.file.source}
    changes = {}
    for placed, logged, _ in selected:
        after = Held(logged.drop, replace(logged.file, source=placed.file.source))
        if after != logged and after not in changes and (logged in forgotten) == (after in forgotten):
            changes[after] = Change(None if logged in spoken_for else logged, after, is_fetched=False)
            spoken_for.add(logged)
    return list(changes.values())
