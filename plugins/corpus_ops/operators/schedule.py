"""When the DAG runs, and which drops a run is for."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any, Self

import pendulum
from airflow.sdk import Context
from airflow.sdk import CronDataIntervalTimetable as CronExpression
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowTimetableInvalid
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable

from airflow import settings
from corpus_ops.basics.redaction import is_http
from corpus_ops.errors import SettingsError
from corpus_ops.operators.picked_days import picked_days
from corpus_ops.recipe import Recipe
from corpus_ops.sources.listing import Dates
from corpus_ops.sources.walking import DATE

DAY = timedelta(days=1)
_DAYS_PER_REQUEST = 128  # their dates still fit into a URL


class WholeDaysTimetable(CronDataIntervalTimetable):
    """A cron schedule in UTC, whose backfills have one run for each day that the user picked."""

    def __init__(self, cron: str, scheduled: bool = True) -> None:
        super().__init__(cron, "UTC")
        self.scheduled = scheduled
        if not scheduled:
            self.description = "Runs start only by a trigger or a backfill"

    @property
    def summary(self) -> str:
        return super().summary if self.scheduled else "By hand"

    def serialize(self) -> dict[str, Any]:
        return {**super().serialize(), "scheduled": self.scheduled}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], data.get("scheduled", True))

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        last = last_automated_data_interval
        if restriction.catchup and restriction.earliest and restriction.latest:  # as Airflow asks for a backfill
            first_day, last_day = picked_days(
                restriction.earliest, restriction.latest, settings.TIMEZONE, self._is_tick
            )
            day = max(first_day, last.start.date() + DAY) if last else first_day
            return self._run_of(day) if day <= last_day else None
        if not self.scheduled:
            return None
        # The last run may be a backfill's, whose day is no interval of this schedule.
        last = last and self.infer_manual_data_interval(run_after=last.end)
        return super().next_dagrun_info(last_automated_data_interval=last, restriction=restriction)

    def _run_of(self, day: date) -> DagRunInfo:
        midnight = pendulum.datetime(day.year, day.month, day.day)
        start = self._align_to_next(midnight)
        if start.date() != day or self._get_next(start) != start + DAY:
            start = midnight.add(seconds=1)  # leaves the schedule's own logical dates free
        return DagRunInfo.interval(start=start, end=start + DAY)

    def _is_tick(self, moment: datetime) -> bool:
        return self._align_to_next(pendulum.instance(moment)) == moment


def drop_schedule(recipe: Recipe) -> WholeDaysTimetable | None:
    """The recipe's schedule with data intervals, so that the run on the 2nd is for the drop of the 1st."""
    if not recipe.schedule or not recipe.sources:
        return None
    try:
        CronExpression(recipe.schedule, timezone="UTC").validate()
    except AirflowTimetableInvalid:
        raise SettingsError(f"schedule must be a cron expression like '0 0 * * *', not {recipe.schedule!r}") from None
    # A scheduler that starts no runs would still show a next one.
    return WholeDaysTimetable(recipe.schedule, scheduled=conf.getboolean("scheduler", "use_job_schedule"))


def dates_of(dag_run: Any) -> Dates:
    """A backfill takes the drops of its interval, a scheduled run earlier ones too, and any other run all."""
    start = dag_run.data_interval_start or dag_run.run_after - DAY
    # An interval of several days, such as a week, is for its last whole day.
    own = _date(max(start, (dag_run.data_interval_end or start) - DAY))
    if dag_run.run_type == "backfill":
        return Dates(own, _date(start), own)
    return Dates(own, None, own if dag_run.run_type == "scheduled" else None)


def backfill_dates_of(recipe: Recipe, context: Context) -> tuple[str, ...]:
    """The days of the whole backfill, if this run is part of one and a source cannot be asked which days it has."""
    run = context["dag_run"]
    addresses = [address for source in recipe.sources for address in source.addresses]
    unlistable = any(is_http(address) and DATE in address for address in addresses)
    if run.run_type != "backfill" or not run.logical_date or not unlistable:
        return ()
    return backfill_dates(run.logical_date, lambda days: context["ti"].get_dr_count(run.dag_id, logical_dates=days))


def backfill_dates(logical_date: datetime, count_runs: Callable[[list[datetime]], int]) -> tuple[str, ...]:
    """The unbroken row of days around this one that have a run. Airflow tells a task no more of its backfill."""

    def days_with_runs(step: timedelta) -> int:
        for passed in range(0, 1 << 16, _DAYS_PER_REQUEST):
            days = [logical_date + step * (passed + number + 1) for number in range(_DAYS_PER_REQUEST)]
            if (runs := count_runs(days)) < len(days):
                break
        return passed + bisect_left(range(1, runs + 1), True, key=lambda count: count_runs(days[:count]) < count)

    return tuple(_date(logical_date + DAY * day) for day in range(-days_with_runs(-DAY), days_with_runs(DAY) + 1))


def _date(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()
