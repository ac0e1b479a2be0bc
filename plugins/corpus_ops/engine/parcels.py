"""Jobs and results as they cross a Dask cluster: compressed pickles that only a worker and the run open.

So the scheduler needs neither this package nor the store, and a line that Dask logs about a task shows no secret.
"""

import functools
import hashlib
import pickle
import traceback
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from corpus_ops.basics.libraries import LIBRARIES, versions_of
from corpus_ops.engine.base import Context, Job
from corpus_ops.errors import CorpusError, SettingsError


class _Delivery(tuple[bytes, int, str]):
    """Unpickling it runs its job."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_job, tuple(self)


def parcel_of(job: Job[Any], memory: int) -> bytes:
    """Bytes for `pickle.loads` on a worker, which then returns the bytes for `outcome_of`."""
    return pickle.dumps(_Delivery((_pack(job), memory, code_version())))


def outcome_of(answer: bytes) -> tuple[Any, Exception | None]:
    result, error = _unpack(answer)
    return result, error


@functools.cache
def code_version() -> str:
    """The release and a hash of its source, since two checkouts can differ under one version number."""
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if path.parent.name != "dags":  # only a wheel holds them here
            source.update(path.read_bytes())
    libraries = ", ".join(f"{name} {number}" for name, number in versions_of(*LIBRARIES).items())
    return f"{version('corpus-ops')}+{source.hexdigest()[:8]} ({libraries})"


def other_version(worker: str, theirs: str, ours: str) -> SettingsError:
    return SettingsError(f"{worker} runs corpus-ops {theirs}, and this run has {ours}: install the same on both")


def _run_job(job: bytes, memory: int, expected_version: str) -> bytes:
    """Failures travel as values, which Dask does not log."""
    try:
        if code_version() != expected_version:
            raise other_version("a worker that joined later", code_version(), expected_version)
        return _pack((_unpack(job)(Context(memory, 1, lambda share: None)), None))
    except (CorpusError, OSError) as error:
        return _pack((None, error))
    except Exception:
        return _pack((None, RuntimeError(f"In the worker:\n{traceback.format_exc()}")))


def _pack(value: object) -> bytes:
    return zlib.compress(pickle.dumps(value), 1)


def _unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))
