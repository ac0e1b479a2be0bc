"""What one run is asked to do."""

import datetime
import uuid
from dataclasses import dataclass, field

from corpus_ops.basics.names import LATEST, check_name
from corpus_ops.recipe import Recipe
from corpus_ops.sources.credentials import Credentials, credentials_from_environment
from corpus_ops.sources.files import Dates

STAGES = ("download", "curate", "dedup", "shuffle", "train_tokenizer", "tokenize", "publish")


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same for all tasks and retries of a run
    tag: str = LATEST
    retrain: bool = False
    dates: Dates = field(default_factory=lambda: Dates(None, None, None))
    backfill_dates: tuple[str, ...] = ()  # the drops of the whole backfill that this run is part of
    credentials: dict[str, Credentials] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_name("tag", self.tag)

    @property
    def activity(self) -> str:
        """How a lease names the run."""
        return f"the run {self.run_id} of {self.recipe.name}"

    def credentials_for(self, conn_id: str | None) -> Credentials | None:
        if conn_id is None:
            return None
        return self.credentials.get(conn_id) or credentials_from_environment(conn_id)


def dates_for(date: datetime.date | None) -> Dates:
    """One date's drop, or without a date every drop that can be listed."""
    day = None if date is None else f"{date:%Y-%m-%d}"
    return Dates(day, day, day)
