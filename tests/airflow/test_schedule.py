from datetime import datetime
from types import SimpleNamespace

import pytest

from corpus_ops.errors import SettingsError
from corpus_ops.operators.schedule import dates_of, drop_schedule
from corpus_ops.recipe import Recipe
from corpus_ops.sources.listing import Dates

pytestmark = pytest.mark.xdist_group("airflow-imported")


@pytest.mark.parametrize(
    ("run_type", "start", "end", "days"),
    [
        ("scheduled", "01T00:00Z", "02T00:00Z", (1, None, 1)),
        ("scheduled", "01T02:00Z", "02T02:00Z", (1, None, 1)),
        ("scheduled", "01T23:00Z", "02T00:00Z", (1, None, 1)),
        ("scheduled", "01T00:00Z", "08T00:00Z", (7, None, 7)),
        ("backfill", "01T00:00Z", "02T00:00Z", (1, 1, 1)),
        ("backfill", "01T19:00-05:00", "02T19:00-05:00", (2, 2, 2)),
        ("backfill", "01T00:00Z", "08T00:00Z", (7, 1, 7)),
        ("manual", "01T00:00Z", "02T00:00Z", (1, None, None)),
        ("manual", None, None, (19, None, None)),
    ],
)
def test_the_drops_of_a_run(run_type, start, end, days):
    start, end, now = (time and datetime.fromisoformat(f"2024-03-{time}") for time in (start, end, "20T15:00Z"))
    run = SimpleNamespace(run_type=run_type, data_interval_start=start, data_interval_end=end, run_after=now)
    assert dates_of(run) == Dates(*(day and f"2024-03-{day:02d}" for day in days))


def test_a_schedule_is_cron_or_empty():
    recipe = Recipe.from_dict({"sources": [{"name": "web", "uri": "drops"}]})
    assert drop_schedule(recipe.with_settings({"schedule": "@daily"})).expression == "0 0 * * *"
    assert drop_schedule(recipe.with_settings({"schedule": ""})) is None
    with pytest.raises(SettingsError, match="schedule must be a cron expression"):
        drop_schedule(recipe.with_settings({"schedule": "nightly"}))
