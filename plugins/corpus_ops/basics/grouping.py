"""Cuts a sequence into groups of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def grouped(items: Iterable[T], size_of: Callable[[T], float], limit: float) -> Iterator[list[T]]:
    """Consecutive items, as many as fit in `limit`. One that is larger stands alone."""
    group: list[T] = []
    total = 0.0
    for item in items:
        size = size_of(item)
        if group and total + size > limit:
            yield group
            group, total = [], 0.0
        group.append(item)
        total += size
    if group:
        yield group
