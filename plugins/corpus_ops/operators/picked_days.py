"""Which days a user meant by the two moments that Airflow gives a backfill."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo

_DAY = timedelta(days=1)
_MINUTE = timedelta(minutes=1)
_LARGEST_CLOCK_CHANGE = timedelta(hours=2)
# Zones 24 hours apart have the same midnight. This sides with New Zealand's summer (+13) and with Hawaii (-10).
_MOST_EASTERN_OFFSET = timedelta(hours=13, minutes=45)


def picked_days(start: datetime, end: datetime, home: tzinfo, is_tick: Callable[[datetime], bool]) -> tuple[date, date]:
    """The first and the last day. `home` is Airflow's default time zone, and `is_tick` knows the schedule's moments.

    The command line keeps the user's zone. The Backfill dialog sends the user's 00:00 and 23:59 in UTC, so the
    zone has to be told from the time of day.
    """
    if start.utcoffset() or end.utcoffset():
        return start.date(), end.date()
    at_home = start.astimezone(home).time() == time.min
    start_offset = start.astimezone(home).utcoffset() if at_home else _offset_of_midnight(start)
    midnights = [end.replace(second=0, microsecond=0) + _MINUTE]
    if not (at_home or is_tick(start)):
        midnights.append(end)  # a script sends two midnights, unless it names the schedule's own moments
    for end_offset in map(_offset_of_midnight, midnights):
        if start_offset is not None and end_offset is not None:
            clock_change = (end_offset - start_offset + _DAY / 2) % _DAY - _DAY / 2
            if abs(clock_change) <= _LARGEST_CLOCK_CHANGE:
                return (start + start_offset).date(), (end + start_offset + clock_change).date()
    zone = home if at_home else UTC
    return start.astimezone(zone).date(), end.astimezone(zone).date()


def _offset_of_midnight(moment: datetime) -> timedelta | None:
    """The offset of the zone in which this UTC moment is midnight, if there can be one."""
    if moment.minute % 15 or moment.second or moment.microsecond:
        return None
    offset = _DAY - timedelta(hours=moment.hour, minutes=moment.minute)
    return offset if offset <= _MOST_EASTERN_OFFSET else offset - _DAY
