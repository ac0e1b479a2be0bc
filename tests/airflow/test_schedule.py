from datetime import UTC, date, datetime, time, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo, available_timezones

import pendulum
import pytest
from airflow.timetables.base import TimeRestriction

from corpus_ops.errors import SettingsError
from corpus_ops.operators.picked_days import picked_days
from corpus_ops.operators.schedule import WholeDaysTimetable, backfill_dates, dates_of, drop_schedule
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
    start, end, now = (text and datetime.fromisoformat(f"2024-03-{text}") for text in (start, end, "20T15:00Z"))
    run = SimpleNamespace(run_type=run_type, data_interval_start=start, data_interval_end=end, run_after=now)
    assert dates_of(run) == Dates(*(day and f"2024-03-{day:02d}" for day in days))


def test_a_schedule_is_cron_or_empty():
    recipe = Recipe.from_dict({"sources": [{"name": "web", "uri": "drops"}]})
    assert drop_schedule(recipe.with_settings({"schedule": "@daily"})).summary == "0 0 * * *"
    assert drop_schedule(recipe.with_settings({"schedule": ""})) is None
    with pytest.raises(SettingsError, match="schedule must be a cron expression"):
        drop_schedule(recipe.with_settings({"schedule": "nightly"}))


def from_the_dialog(zone, first, last, end=time(23, 59, 59, 999_000)):
    moments = datetime.combine(first, time.min, ZoneInfo(zone)), datetime.combine(last, end, ZoneInfo(zone))
    return [pendulum.instance(moment.astimezone(UTC)) for moment in moments]


@pytest.mark.parametrize(
    "days", [("2026-12-26", "2026-12-26"), ("2026-03-01", "2026-07-01"), ("2026-07-01", "2026-11-20")]
)
def test_the_picked_days_are_found_in_every_time_zone(days):
    days = tuple(map(date.fromisoformat, days))
    for zone in sorted(available_timezones()):
        for end in time(23, 59, 59, 999_000), time(23, 59):
            moments = from_the_dialog(zone, *days, end)
            assert picked_days(*moments, ZoneInfo(zone), lambda _: True) == days, zone
            # The others share their midnight with a zone on the other side of the date line.
            if -10 <= moments[0].astimezone(ZoneInfo(zone)).utcoffset() / timedelta(hours=1) < 14:
                assert picked_days(*moments, UTC, lambda _: True) == days, zone


def backfill(cron, start, end):
    timetable, last, runs = WholeDaysTimetable(cron), None, []
    while run := timetable.next_dagrun_info(
        last_automated_data_interval=last, restriction=TimeRestriction(start, end, catchup=True)
    ):
        runs.append(last := run.data_interval)
    return runs


@pytest.mark.parametrize("cron", ["0 0 * * *", "0 2 * * *", "0 15 * * *", "0 * * * *", "0 0 * * 0", "30 23 * * 1-5"])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Tokyo"])
def test_a_backfill_has_one_run_for_each_picked_day_on_any_schedule(cron, zone):
    days = ["2026-12-25", "2026-12-26", "2026-12-27"]
    from_the_command_line = pendulum.parse(days[0], tz=zone), pendulum.parse(days[-1], tz=zone)
    for moments in from_the_dialog(zone, date(2026, 12, 25), date(2026, 12, 27)), from_the_command_line:
        runs = [
            SimpleNamespace(run_type="backfill", data_interval_start=start, data_interval_end=end)
            for start, end in backfill(cron, *moments)
        ]
        assert [dates_of(run) for run in runs] == [Dates(day, day, day) for day in days]


def test_a_backfill_by_logical_dates_has_those_dates():
    moments = [pendulum.datetime(2026, 3, day, 22) for day in (1, 2)]
    assert [run.start for run in backfill("0 22 * * *", *moments)] == moments


def test_a_backfill_of_this_week_does_not_cost_the_weekly_run():
    sunday, tuesday = pendulum.datetime(2026, 3, 1), pendulum.datetime(2026, 3, 3)
    runs = backfill("0 0 * * 0", sunday, tuesday)
    weekly = WholeDaysTimetable("0 0 * * 0").next_dagrun_info(
        last_automated_data_interval=runs[-1], restriction=TimeRestriction(None, None, catchup=True)
    )
    assert weekly.logical_date == sunday and sunday not in [run.start for run in runs]


@pytest.mark.parametrize(("before", "after"), [(0, 0), (3, 5), (128, 300)])
def test_the_dates_of_a_backfill_cost_few_requests(before, after):
    own, requests = datetime(2024, 3, 1, 2, tzinfo=UTC), []
    days = [own + timedelta(days=number) for number in range(-before, after + 1)]
    runs = {*days, days[-1] + timedelta(days=2), days[0] - timedelta(days=9)}

    def count_runs(asked):
        requests.append(asked)
        return len(runs.intersection(asked))

    assert backfill_dates(own, count_runs) == tuple(f"{day:%Y-%m-%d}" for day in days)
    assert len(requests) < 20
