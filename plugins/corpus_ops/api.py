"""Running the pipeline from Python."""

import datetime
import os

from corpus_ops import pipeline
from corpus_ops.basics.names import LATEST
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.recipe import Recipe
from corpus_ops.snapshot.exporting.nightly import export_latest
from corpus_ops.snapshot.snapshot import Snapshot
from corpus_ops.stages.request import Request, dates_for
from corpus_ops.store.snapshots import snapshot_artifact


def run(
    recipe: Recipe | str | os.PathLike[str],
    *,
    date: datetime.date | str | None = None,
    tag: str = LATEST,
    retrain: bool = False,
) -> Snapshot:
    """Take in what is new, or only the drop of `date`, and return the snapshot that `tag` then holds.

    A bad drop raises InputError after the good ones are published, and exported if the recipe asks for that.
    """
    recipe = recipe.validated() if isinstance(recipe, Recipe) else Recipe.load(recipe)
    try:
        day = datetime.date.fromisoformat(date) if isinstance(date, str) else date
    except ValueError:
        raise SettingsError(f"date must be written as YYYY-MM-DD, not {date!r}") from None
    request = Request(recipe, tag=tag, retrain=retrain, dates=dates_for(day))
    outcome = pipeline.run_stages(request)
    export_latest(pipeline.open_store(request), request)
    outcome.raise_problems()
    if not outcome.summary or not outcome.summary["snapshot_id"]:
        raise InputError(f"there is no drop for {day}, and {recipe.name} has taken in none before")
    return Snapshot(pipeline.open_store(request), snapshot_artifact(outcome.summary["snapshot_id"]))
