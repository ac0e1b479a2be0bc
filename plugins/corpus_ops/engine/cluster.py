"""Workers of a dask.distributed cluster. Only jobs and their receipts pass through the scheduler."""

import functools
import itertools
import logging
import pickle
import queue
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from typing import Any

from corpus_ops.basics.progress import Display
from corpus_ops.basics.sizes import format_size
from corpus_ops.engine.base import Engine, Job
from corpus_ops.engine.machine import SMALLEST_JOB_BYTES, WORKER_BYTES, machine_memory
from corpus_ops.engine.parcels import code_version, other_version, outcome_of, parcel_of
from corpus_ops.errors import SettingsError, TransientError

_CONNECT_SECONDS = 15
_NO_WORKER_SECONDS = 60
_LOOK_SECONDS = 5  # how often the workers are counted
_QUEUED_PER_WORKER = 4
_MEMORY_SHARE = 0.75  # Dask pauses a worker at 0.8 of its limit
# Made of built-ins alone, so that a worker without this package, or with any version of it, can answer.
_ASK_VERSION = "__import__('importlib').import_module('corpus_ops.engine.parcels').code_version()"


class ClusterEngine(Engine):
    def __init__(self, address: str, memory: int | None, display: Display, check: Job[object]) -> None:
        super().__init__(display)
        self._address, self._memory, self._check = address, memory, check

    @functools.cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise SettingsError("the cluster setting needs the extra `cluster` of corpus-ops") from None
        try:
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise TransientError(f"cannot reach the Dask scheduler at {self._address}: {error}") from None
        except (ValueError, TypeError) as error:
            raise SettingsError(f"cluster {self._address!r} is not the address of a Dask scheduler: {error}") from None
        try:
            self._check_workers(client)
        except BaseException:
            _close(client)
            raise
        return client

    @functools.cached_property
    def _slots(self) -> list[int]:
        """The memory of each job that the cluster can run at once."""
        slots = []
        for worker in self._await_workers(self._client).values():
            limit = int((worker["memory_limit"] or machine_memory()) * _MEMORY_SHARE)
            slots += [(min(limit, self._memory or limit) - WORKER_BYTES) // worker["nthreads"]] * worker["nthreads"]
        if min(slots) < SMALLEST_JOB_BYTES:
            raise SettingsError(
                f"a worker leaves a job {format_size(max(0, min(slots)))}, and a job needs "
                f"{format_size(SMALLEST_JOB_BYTES)}: raise `memory` or the worker's --memory-limit, or use --nthreads 1"
            )
        return slots

    @property
    def workers(self) -> int:
        return len(self._slots)

    @property
    def job_memory(self) -> int:
        return min(self._slots)

    @property
    def lone_job_memory(self) -> int:
        return self.job_memory

    def warm_up(self, job: Job[object]) -> None:
        """A cluster's workers stay loaded between runs."""

    def close(self) -> None:
        if client := self.__dict__.pop("_client", None):
            _close(client)

    def _run(self, jobs: list[Job[Any]], advance: Callable[[int, float], None], waiting: bool) -> list[Any]:
        results = {}
        with closing(self._answers(jobs)) as answers:
            for number, answer in answers:
                results[number], error = outcome_of(answer)
                if error:
                    raise error
                advance(number, 1)
        return [results[number] for number in range(len(jobs))]

    def _answers(self, jobs: list[Job[Any]]) -> Generator[tuple[int, bytes]]:
        """Each job's number and answer, as they come. Few are submitted at a time, so the scheduler stays small."""
        client, memory, slots = self._client, self.job_memory, self.workers
        pending, running, looked = enumerate(jobs), dict[Any, int](), time.monotonic()
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            with self._reaching_scheduler():
                while True:
                    for number, job in itertools.islice(pending, max(0, slots * _QUEUED_PER_WORKER - len(running))):
                        future = client.submit(pickle.loads, parcel_of(job, memory), pure=False)
                        running[future] = number
                        future.add_done_callback(finished.put)
                    if not running:
                        return
                    if time.monotonic() > looked + _LOOK_SECONDS:  # workers come and go
                        slots = sum(worker["nthreads"] for worker in self._await_workers(client).values())
                        looked = time.monotonic()
                    with suppress(queue.Empty):
                        future = finished.get(timeout=_LOOK_SECONDS)
                        try:
                            answer = future.result(timeout=_LOOK_SECONDS)
                        except TimeoutError:  # its worker died with the answer, so Dask runs the job again
                            future.add_done_callback(finished.put)
                        else:
                            yield running.pop(future), answer
        finally:
            for future in running:
                future.release()

    @contextmanager
    def _reaching_scheduler(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError

        try:
            yield
        except KilledWorker:
            raise TransientError("workers died each time they ran one job; see the cluster's logs") from None
        except ImportError as error:
            raise SettingsError(f"a worker that joined later cannot import corpus-ops: {error}") from None
        except (CancelledError, ClosedClientError):
            raise TransientError(f"lost the Dask scheduler at {self._address}: it closed the connection") from None
        except OSError as error:
            raise TransientError(f"lost the Dask scheduler at {self._address}: {error}") from None

    def _await_workers(self, client: Any) -> dict[str, Any]:
        deadline = time.monotonic() + _NO_WORKER_SECONDS
        with self._reaching_scheduler():
            while not (workers := self._workers_now(client)):
                if time.monotonic() > deadline:
                    raise TransientError(f"the cluster at {self._address} has had no worker for {_NO_WORKER_SECONDS} s")
                time.sleep(0.2)
        return workers

    @staticmethod
    def _workers_now(client: Any) -> dict[str, Any]:
        """Asked of the scheduler itself: `scheduler_info` answers from its memory when the scheduler is gone."""
        if client.status != "running":
            raise ConnectionError("the connection is closed")
        return dict(client.sync(client.scheduler.identity, n_workers=-1)["workers"])

    def _check_workers(self, client: Any) -> None:
        """A worker that dies meanwhile answers with an OSError, and is passed over."""
        self._await_workers(client)
        with self._reaching_scheduler():
            for worker, answer in client.run(eval, _ASK_VERSION, on_error="return").items():
                if isinstance(answer, str) and answer != code_version():
                    raise other_version(f"the worker {worker}", answer, code_version())
                if not isinstance(answer, str | OSError):
                    raise SettingsError(f"the worker {worker} cannot import corpus-ops {code_version()}: {answer}")
            for worker, answer in client.run(pickle.loads, parcel_of(self._check, 0), on_error="return").items():
                if isinstance(answer, bytes) and (error := outcome_of(answer)[1]):
                    kind = TransientError if isinstance(error, TransientError) else SettingsError
                    raise kind(f"the worker {worker} cannot use the store: {error}")


def _close(client: Any) -> None:
    """Closing a client that has lost its scheduler logs a traceback, which would bury the cause."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = was_disabled
