"""What stages ask of an engine, and what an engine gives a job."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from corpus_ops.basics.progress import Advance, Display

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    memory: int  # bytes that the job may hold, beyond the process itself
    threads: int  # over 1 when there are fewer jobs than workers
    advance: Advance  # adds a share of this job

    def in_order(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        """The results of `calls`, which run on the job's threads a few steps ahead of the caller."""
        if self.threads == 1:
            yield from (call() for call in calls)
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        with ThreadPoolExecutor(self.threads) as pool:
            running: deque[Future[T]] = deque()
            for call in calls:
                running.append(pool.submit(call))
                if len(running) > self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


Job = Callable[[Context], T]


class Engine(ABC):
    def __init__(self, display: Display) -> None:
        self._display = display

    @property
    @abstractmethod
    def workers(self) -> int: ...

    @property
    @abstractmethod
    def job_memory(self) -> int:
        """What each of `workers` simultaneous jobs may hold."""

    @property
    @abstractmethod
    def lone_job_memory(self) -> int:
        """What a job may hold when it is the only one."""

    def map(
        self, activity: str, jobs: Sequence[Job[T]], sizes: Sequence[float] | None = None, *, waiting: bool = False
    ) -> list[T]:
        """Run the jobs, the largest first. `waiting` jobs spend their time on transfers, not on a core."""
        if not jobs:
            return []
        weights = [max(size, 1) for size in sizes or [1] * len(jobs)]
        order = sorted(range(len(jobs)), key=lambda number: -weights[number])
        total, done = sum(weights), [0.0] * len(jobs)
        with self._display(activity) as advance:

            def advance_job(position: int, share: float) -> None:
                number = order[position]
                share = min(share, 1 - done[number])
                done[number] += share
                advance(share * weights[number] / total)

            results = self._run([jobs[number] for number in order], advance_job, waiting)
        by_number = dict(zip(order, results, strict=True))
        return [by_number[number] for number in range(len(jobs))]

    @abstractmethod
    def _run(self, jobs: list[Job[Any]], advance: Callable[[int, float], None], waiting: bool) -> list[Any]: ...

    @abstractmethod
    def warm_up(self, job: Job[object]) -> None:
        """A hint that work is coming, with a job that loads what it will need."""

    @abstractmethod
    def close(self) -> None:
        """End all work at once."""
