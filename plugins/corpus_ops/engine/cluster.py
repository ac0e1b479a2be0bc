"""Workers of a dask.distributed cluster. Only jobs and their receipts pass through the scheduler."""

import functools
import hashlib
import itertools
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from corpus_ops.engine.base import Context, Engine, Job
from corpus_ops.engine.limits import SMALLEST_JOB_BYTES, WORKER_BYTES, machine_memory
from corpus_ops.errors import CorpusError, SettingsError, TransientError
from corpus_ops.naming import format_size
from corpus_ops.progress import Display

_CONNECT_SECONDS = 15
_NO_WORKER_SECONDS = 60
_QUEUED_PER_WORKER = 4
_MEMORY_SHARE = 0.75  # Dask pauses a worker at 0.8 of its limit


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
        except ValueError as error:
            raise SettingsError(f"cluster {self._address!r} is not the address of a Dask scheduler: {error}") from None
        try:
            self._await_a_worker(client)
            self._check_workers(client)
        except BaseException:
            client.close()
            raise
        return client

    @functools.cached_property
    def _slots(self) -> list[int]:
        """The memory of each job that the cluster can run at once."""
        slots = []
        for worker in self._client.scheduler_info(n_workers=-1)["workers"].values():
            limit = int((worker["memory_limit"] or machine_memory()) * _MEMORY_SHARE)
            slots += [(min(limit, self._memory or limit) - WORKER_BYTES) // worker["nthreads"]] * worker["nthreads"]
        if not slots:
            raise TransientError(f"the cluster at {self._address} has lost its workers")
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
            client.close()

    def _run(self, jobs: list[Job[Any]], advance: Callable[[int, float], None], waiting: bool) -> list[Any]:
        from distributed import KilledWorker, wait

        pending, running, results = enumerate(jobs), {}, {}
        try:
            while len(results) < len(jobs):
                for number, job in itertools.islice(pending, self.workers * _QUEUED_PER_WORKER - len(running)):
                    running[self._client.submit(_run_job, job, self.job_memory, code_version(), pure=False)] = number
                try:
                    done = wait(list(running), timeout=5, return_when="FIRST_COMPLETED").done
                except TimeoutError:
                    self._await_a_worker(self._client)
                    continue
                for future in done:
                    # Its worker may die while it still holds the result; the job is then run again.
                    try:
                        result, error = future.result(timeout=_CONNECT_SECONDS)
                    except TimeoutError:
                        continue
                    if error:
                        raise _JobFailed(error)
                    results[running[future]] = result
                    advance(running.pop(future), 1)
        except _JobFailed as failure:
            raise failure.args[0] from None
        except KilledWorker:
            raise TransientError("workers died each time they ran one job; see the cluster's logs") from None
        except (OSError, *_cancellations()) as error:
            raise TransientError(f"lost the Dask scheduler at {self._address}: {error}") from None
        finally:
            for future in running:
                future.release()
        return [results[number] for number in range(len(jobs))]

    def _await_a_worker(self, client: Any) -> None:
        deadline = time.monotonic() + _NO_WORKER_SECONDS
        while not client.nthreads():
            if time.monotonic() > deadline:
                raise TransientError(f"the cluster at {self._address} has had no worker for {_NO_WORKER_SECONDS} s")
            time.sleep(0.2)

    def _check_workers(self, client: Any) -> None:
        # Made of built-ins alone, so that a worker without this package, or with any version of it, can answer.
        ask = "__import__('importlib').import_module('corpus_ops.engine.cluster').code_version()"
        for worker, answer in client.run(eval, ask, on_error="return").items():
            if isinstance(answer, ImportError):
                raise SettingsError(f"the worker {worker} cannot import corpus-ops: {answer}")
            if isinstance(answer, str) and answer != code_version():
                raise SettingsError(_other_version(f"the worker {worker}", answer, code_version()))
        for worker, answer in client.run(_run_job, self._check, 0, code_version(), on_error="return").items():
            if isinstance(answer, tuple) and answer[1]:
                kind = TransientError if isinstance(answer[1], TransientError) else SettingsError
                raise kind(f"the worker {worker} cannot use the store: {answer[1]}")


class _JobFailed(Exception):
    """Tells a job's own OSError from one of the connection."""


@functools.cache
def code_version() -> str:
    """The release and a hash of its source: two checkouts can differ under one version number."""
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if path.parent.name != "dags":  # only a wheel holds them here
            source.update(path.read_bytes())
    return f"{version('corpus-ops')}+{source.hexdigest()[:8]} with zstandard {version('zstandard')}"


def _run_job(job: Job[Any], memory: int, expected_version: str) -> tuple[Any, Exception | None]:
    """Expected failures travel as values: Dask would log a raised one with the job's arguments, and so its secrets."""
    if code_version() != expected_version:
        return None, SettingsError(_other_version("a worker that joined later", code_version(), expected_version))
    try:
        return job(Context(memory, 1, lambda share: None)), None
    except (CorpusError, OSError) as error:
        return None, error
    except Exception as error:
        import traceback

        return None, RuntimeError("".join(traceback.format_exception(error)))


def _other_version(worker: str, theirs: str, ours: str) -> str:
    return f"{worker} runs corpus-ops {theirs}, and this run has {ours}: install the same on both"


def _cancellations() -> tuple[type[BaseException], ...]:
    import asyncio
    import concurrent.futures

    return asyncio.CancelledError, concurrent.futures.CancelledError
