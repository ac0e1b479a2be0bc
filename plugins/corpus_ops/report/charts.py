"""Where the marks of each chart go. Positions are percentages, so charts stretch while their text keeps its size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from corpus_ops.report.totals import Total
from corpus_ops.report.wording import brief, counted, drop_name, percent

_MOST_COLUMNS = 60
_WIDEST_COLUMN = 16
_MOST_WRITTEN_VALUES = 7


class Mark(NamedTuple):
    """A column, or without a width a dot. `y` counts from the top."""

    style: str
    title: str
    x: float
    y: float
    width: float = 0
    height: float = 0
    value: str = ""  # written beside the mark


class Label(NamedTuple):
    position: float
    text: str
    anchor: str = "middle"


class Chart(NamedTuple):
    marks: list[Mark]
    x_labels: list[Label]
    y_labels: list[Label]
    reference: float | None = None  # the height of a dashed line
    drops_per_column: int = 1


class _Axis:
    """From zero to a round number."""

    def __init__(self, largest: float, least_step: float = 1) -> None:
        rough = max(largest / 4, least_step)
        power = 10 ** math.floor(math.log10(rough))
        self._step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        self._steps = max(1, math.ceil(largest / self._step))

    def y(self, value: float) -> float:
        return round(100 - 100 * value / (self._step * self._steps), 2)

    def labels(self, spell: Callable[[float], str] = brief) -> list[Label]:
        return [Label(self.y(n * self._step), spell(n * self._step)) for n in range(self._steps + 1)]

    def column(self, style: str, title: str, index: int, count: int, low: float, high: float) -> Mark:
        width = min(80 / count, _WIDEST_COLUMN)
        height = max(self.y(low) - self.y(high), 0.6 * (high > low))  # what is there stays visible
        x, y = _centre(index, count) - width / 2, max(0, self.y(low) - height)
        return Mark(style, title, round(x, 2), round(y, 2), round(width, 2), round(height, 2))


def growth(drops: Sequence[Total]) -> Chart | None:
    """The corpus's tokens after each drop, with what that drop added on top."""
    if not (tokens := sum(drop.tokens for drop in drops)):
        return None
    size = math.ceil(len(drops) / _MOST_COLUMNS)
    groups = [drops[start : start + size] for start in range(0, len(drops), size)]
    axis, marks, before = _Axis(tokens), [], 0
    for index, group in enumerate(groups):
        after = before + sum(drop.tokens for drop in group)
        dates = " to ".join(dict.fromkeys(drop_name(drop.name) for drop in (group[0], group[-1])))
        title = f"{dates}: {counted(after - before, 'token')} added, {after:,} in all"
        marks.append(axis.column("faint", title, index, len(groups), 0, before))
        added = axis.column("main", title, index, len(groups), before, after)
        marks.append(added._replace(value=brief(after)) if len(groups) <= _MOST_WRITTEN_VALUES else added)
        before = after
    return Chart(marks, _date_labels(drops), axis.labels(), drops_per_column=size)


def lengths(histogram: Sequence[int]) -> Chart | None:
    """Entry i of `histogram` counts the documents of 2**i up to 2**(i + 1) bytes."""
    if not (filled := [power for power, count in enumerate(histogram) if count]):
        return None
    powers = range(filled[0], filled[-1] + 1)
    axis, marks = _Axis(max(histogram)), []
    for index, power in enumerate(powers):
        count, span = histogram[power], f"{_power_of_two(power)} to {_power_of_two(power + 1)}"
        title = f"{span}: {counted(count, 'document')} ({percent(count, sum(histogram))})"
        marks.append(axis.column("main", title, index, len(powers), 0, count))
    edges = range(0, len(powers) + 1, math.ceil(len(powers) / 4))
    anchors = {0: "start", len(powers): "end"}
    labels = [
        Label(round(100 * edge / len(powers), 2), _power_of_two(powers[0] + edge), anchors.get(edge, "middle"))
        for edge in edges
    ]
    return Chart(marks, labels, axis.labels())


def fit(drops: Sequence[Total], sample_drops: Sequence[str], sample_ratio: float | None) -> Chart | None:
    """A dot for every drop, however many: an average would hide the one night in another language."""
    ratios = {index: ratio for index, drop in enumerate(drops) if (ratio := drop.bytes_per_token)}
    if not ratios:
        return None
    axis, learned = _Axis(1.08 * max(*ratios.values(), sample_ratio or 0), least_step=0.5), set(sample_drops)
    marks = [
        Mark(
            "second" if drops[index].name in learned else "main",
            f"{drop_name(drops[index].name)}: {ratio:.2f} bytes per token",
            _centre(index, len(drops)),
            axis.y(ratio),
            value=f"{ratio:.2f}" if len(drops) <= _MOST_WRITTEN_VALUES else "",
        )
        for index, ratio in ratios.items()
    ]
    marks.sort(key=lambda mark: mark.style)  # the few that it learned from lie on top
    return Chart(marks, _date_labels(drops), axis.labels("{:g}".format), sample_ratio and axis.y(sample_ratio))


def _centre(index: int, count: int) -> float:
    return round(100 * (index + 0.5) / count, 2)


def _date_labels(drops: Sequence[Total]) -> list[Label]:
    names = [drop_name(drop.name) for drop in drops]
    if len(names) <= 3:
        return [Label(_centre(index, len(names)), name) for index, name in enumerate(names)]
    middle = len(names) // 2
    return [
        Label(0, names[0], "start"),
        Label(_centre(middle, len(names)), names[middle]),
        Label(100, names[-1], "end"),
    ]


def _power_of_two(power: int) -> str:
    return f"{2 ** (power % 10)} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB')[power // 10]}"
