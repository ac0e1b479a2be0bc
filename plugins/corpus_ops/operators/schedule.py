"""When the DAG runs, and which drops a run is for."""

from datetime import UTC, datetime, time, timedelta
from typing import Any

from airflow.sdk import CronDataIntervalTimetable
from airflow.sdk.exceptions import AirflowTimetableInvalid
from airflow.timetables import interval
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction

from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Recipe
from corpus_ops.sources.listing import Dates

DAY = timedelta(days=1)


class WholeDaysTimetable(interval.CronDataIntervalTimetable):
    """Airflow reads a backfill "to the 3rd" as "to 00:00 on the 3rd", which a schedule at 02:00 would miss."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        if restriction.latest and restriction.latest.time() == time.min:
            restriction = restriction._replace(latest=restriction.latest.end_of("day"))
        return super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )


def drop_schedule(recipe: Recipe) -> CronDataIntervalTimetable | WholeDaysTimetable | None:
    """The recipe's schedule with data intervals, so that the run on the 2nd is for the drop of the 1st."""
    if not recipe.schedule or not recipe.sources:
        return None
    plain = CronDataIntervalTimetable(recipe.schedule, timezone="UTC")
    try:
        plain.validate()
    except AirflowTimetableInvalid:
        raise SettingsError(f"schedule must be a cron expression like '0 0 * * *', not {recipe.schedule!r}") from None
    return plain if plain.expression.startswith("0 0 ") else WholeDaysTimetable(recipe.schedule, timezone="UTC")


def dates_of(dag_run: Any) -> Dates:
    """A backfill takes the drops of its interval, a scheduled run earlier ones too, and any other run all."""
    start = dag_run.data_interval_start or dag_run.run_after - DAY
    # An interval of several days, such as a week, is for its last whole day.
    own = _date(max(start, (dag_run.data_interval_end or start) - DAY))
    if dag_run.run_type == "backfill":
        return Dates(own, _date(start), own)
    return Dates(own, None, own if dag_run.run_type == "scheduled" else None)


def _date(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()
