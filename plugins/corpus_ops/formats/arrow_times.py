"""Dates and times that Arrow cannot spell or hold: those far from our own."""

import datetime
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_DAY = 86_400
_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats
_EPOCH = datetime.date(1970, 1, 1)
_TEXT = pa.large_string()


def time_texts(array: pa.Array) -> pa.Array:
    """Timestamps, dates or times of day in ISO 8601. A timestamp with a time zone is given in UTC, without a Z."""
    kind = array.type
    if types.is_timestamp(kind):
        array = array.cast(pa.timestamp(kind.unit))
    texts = array.cast(_TEXT)
    is_refused = pc.starts_with(texts, "<")  # Arrow writes its complaint in place of the value
    if pc.any(is_refused).as_py():
        ticks = array.filter(is_refused).view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
        texts = pc.replace_with_mask(texts, is_refused, pa.array(map(_speller(kind), ticks), _TEXT))
    return pc.replace_substring(texts, " ", "T", max_replacements=1) if types.is_timestamp(kind) else texts


def with_far_times(fine: pa.Array, coarse: pa.Array) -> pa.Array | None:
    """`fine` with its INT96 times as exact strings; None if none of them has wrapped around.

    `coarse` is the same column read in milliseconds, which do not wrap.
    """
    kind = fine.type
    if kind == coarse.type:
        return None
    if types.is_timestamp(kind):
        return _unwrapped(fine, coarse)
    if types.is_struct(kind):
        children = _children_with_far_times(fine.flatten(), coarse.flatten())
        return children and pa.StructArray.from_arrays(children, [field.name for field in kind], mask=fine.is_null())
    if types.is_map(kind):
        children = _children_with_far_times([fine.keys, fine.items], [coarse.keys, coarse.items])
        return children and pa.MapArray.from_arrays(fine.offsets, *children, mask=fine.is_null())
    fine, coarse = (lists.cast(pa.large_list(lists.type.value_field)) for lists in (fine, coarse))
    items = with_far_times(fine.values, coarse.values)
    return None if items is None else pa.LargeListArray.from_arrays(fine.offsets, items, mask=fine.is_null())


def _children_with_far_times(fine: list[pa.Array], coarse: list[pa.Array]) -> list[pa.Array] | None:
    exact = list(map(with_far_times, fine, coarse))
    if all(child is None for child in exact):
        return None
    return [old if new is None else new for old, new in zip(fine, exact, strict=True)]


def _unwrapped(fine: pa.Array, coarse: pa.Array) -> pa.Array | None:
    bounds = pc.min_max(coarse.view(pa.int64())).as_py()
    if max(abs(bounds["min"] or 0), abs(bounds["max"] or 0)) < 2**63 // 10**6:
        return None
    texts: list[str | None] = []
    pairs = zip(fine.view(pa.int64()).to_pylist(), coarse.view(pa.int64()).to_pylist(), strict=True)
    for wrapped, milliseconds in pairs:
        if milliseconds is None:
            texts.append(None)
        else:
            nanoseconds = milliseconds * 10**6 + (wrapped - milliseconds * 10**6) % 2**64
            texts.append(_timestamp(nanoseconds, "ns").replace(" ", "T") + ("Z" if fine.type.tz else ""))
    return pa.array(texts, _TEXT)


def _speller(kind: pa.DataType) -> Callable[[int], str]:
    if types.is_timestamp(kind):
        return lambda ticks: _timestamp(ticks, kind.unit)
    if types.is_time(kind):
        return lambda ticks: _time(ticks, kind.unit)
    return _date if types.is_date32(kind) else lambda milliseconds: _date(milliseconds // (1000 * _DAY))


def _timestamp(ticks: int, unit: str) -> str:
    days, rest = divmod(ticks, _DAY * 10 ** FRACTION_DIGITS[unit])
    return f"{_date(days)} {_time(rest, unit)}"


def _date(days: int) -> str:
    cycles, rest = divmod(days, _DAYS_IN_400_YEARS)
    date = _EPOCH + datetime.timedelta(rest)
    year = date.year + 400 * cycles
    return f"{'-' if year < 0 else ''}{abs(year):04}-{date.month:02}-{date.day:02}"


def _time(ticks: int, unit: str) -> str:
    digits = FRACTION_DIGITS[unit]
    seconds, fraction = divmod(abs(ticks), 10**digits)
    clock = f"{'-' if ticks < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{fraction:0{digits}}" if digits else clock
