"""Workers on this machine.

They are `python -m` subprocesses, because a multiprocessing pool would import the caller's script again, which under
Airflow is Airflow itself. Each ends when its standard input closes, so none outlives a killed parent.
"""

import os
import queue
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from typing import Any

from corpus_ops.basics.progress import Display, log
from corpus_ops.engine.base import Context, Engine, Job
from corpus_ops.engine.machine import plan_workers
from corpus_ops.errors import TransientError

_TRANSFERS = 8
_MOST_DEATHS = 3
_STDERR = 2
_WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
    # Fresh pages are dear on virtual machines: let glibc keep freed buffers for the next batch.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_ARENA_MAX": "1",
}


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        # Airflow finds a plugins folder through sys.path alone, which a child does not inherit.
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), _package_parent()]))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "corpus_ops.engine.worker", str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=_STDERR,  # what a user's step prints must not mix with our results
            pass_fds=[theirs.fileno()],
            env={**_WORKER_ENVIRONMENT, **os.environ, **({"PYTHONPATH": path} if path else {})},
            start_new_session=True,  # Ctrl-C reaches the parent alone
        )
        theirs.close()

    def end(self) -> int:
        self.process.kill()
        self.process.communicate()
        self.connection.close()
        return self.process.returncode


class LocalEngine(Engine):
    def __init__(self, workers: int | None, memory: int | None, display: Display) -> None:
        super().__init__(display)
        self._count, self._job_memory = plan_workers(workers, memory)
        self._pool: list[_Worker] = []

    @property
    def workers(self) -> int:
        return self._count

    @property
    def job_memory(self) -> int:
        return self._job_memory

    @property
    def lone_job_memory(self) -> int:
        return self._job_memory * self._count

    def warm_up(self, job: Job[object]) -> None:
        while len(self._pool) < self._count:
            self._pool.append(_Worker())
            with suppress(ConnectionError):  # a dead worker is replaced when it is given a job
                self._pool[-1].connection.send(("warm up", job, self._job_memory, 1))

    def close(self) -> None:
        for worker in self._pool:
            worker.process.kill()
        while self._pool:
            self._pool.pop().end()

    def _run(self, jobs: list[Job[Any]], advance: Callable[[int, float], None], waiting: bool) -> list[Any]:
        if waiting:
            return self._run_on_threads(jobs, advance)
        try:
            return self._run_on_workers(jobs, advance)
        except BaseException:
            self.close()
            raise

    def _run_on_workers(self, jobs: list[Job[Any]], advance: Callable[[int, float], None]) -> list[Any]:
        threads = max(1, self._count // len(jobs))
        pending, results = deque(range(len(jobs))), {}
        running: dict[Any, tuple[_Worker, int]] = {}
        deaths: Counter[int] = Counter()

        def replace(worker: _Worker, number: int) -> None:
            self._pool.remove(worker)
            code = worker.end()
            cause = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            deaths[number] += 1
            if deaths[number] == _MOST_DEATHS:
                raise TransientError(
                    f"a worker {cause} each time it ran one job; if memory ran out, set `memory` lower"
                )
            log.warning("A worker %s; its job runs again.", cause)
            pending.appendleft(number)

        while pending or running:
            while pending and len(running) < self._count:
                if len(self._pool) == len(running):
                    self._pool.append(_Worker())
                worker = next(worker for worker in self._pool if worker.connection not in running)
                number = pending.popleft()
                try:
                    worker.connection.send(("run", jobs[number], self._job_memory * threads, threads))
                    running[worker.connection] = worker, number
                except ConnectionError:
                    replace(worker, number)
            for connection in wait(list(running)):
                worker, number = running[connection]
                try:
                    kind, value = worker.connection.recv()
                except (EOFError, OSError):
                    replace(*running.pop(connection))
                    continue
                if kind == "error":
                    raise value
                advance(number, value if kind == "progress" else 1)
                if kind == "result":
                    results[number] = value
                    del running[connection]
        return [results[number] for number in range(len(jobs))]

    def _run_on_threads(self, jobs: list[Job[Any]], advance: Callable[[int, float], None]) -> list[Any]:
        pending, results = deque(enumerate(jobs)), dict[int, Any]()
        finished: queue.SimpleQueue[tuple[int, Any, Exception | None]] = queue.SimpleQueue()
        abandoned = threading.Event()

        def report(number: int, share: float) -> None:
            if abandoned.is_set():
                raise InterruptedError
            advance(number, share)

        def work() -> None:
            while not abandoned.is_set():
                try:
                    number, job = pending.popleft()
                except IndexError:
                    return
                try:
                    finished.put((number, job(Context(self._job_memory, 1, partial(report, number))), None))
                except Exception as error:
                    finished.put((number, None, error))

        # Daemon threads, so that a stalled transfer cannot hold up a timeout or Ctrl-C.
        for _ in range(min(_TRANSFERS, len(jobs))):
            threading.Thread(target=work, daemon=True).start()
        try:
            while len(results) < len(jobs):
                number, results[number], error = finished.get()
                if error:
                    raise error
                advance(number, 1)
        finally:
            abandoned.set()
        return [results[number] for number in range(len(jobs))]


def _package_parent() -> str | None:
    parent = Path(__file__).parents[2]
    return None if parent.name in ("site-packages", "dist-packages") else str(parent)
