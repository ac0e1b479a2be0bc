"""Keeps a large file among small ones from being left to one core."""

from collections.abc import Sequence
from typing import TypeVar

from corpus_ops.engine import Job
from corpus_ops.stages.run import Run

T = TypeVar("T")
_LEAST_LARGE_BYTES = 16 << 20


def map_large_first(run: Run, activity: str, jobs: Sequence[Job[T]], sizes: Sequence[float]) -> list[T]:
    """Jobs of more than a worker's share run by themselves, and so have all cores for their threads."""
    if not jobs or run.recipe.cluster:  # where a job has one thread anyway
        return run.engine.map(activity, jobs, sizes)
    large = max(_LEAST_LARGE_BYTES, 1.25 * sum(sizes) / run.engine.workers)
    results: dict[int, T] = {}
    for are_large in (True, False):
        numbers = [number for number, size in enumerate(sizes) if (size > large) == are_large]
        done = run.engine.map(activity, [jobs[number] for number in numbers], [sizes[number] for number in numbers])
        results |= zip(numbers, done, strict=True)
    return [results[number] for number in range(len(jobs))]
