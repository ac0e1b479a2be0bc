"""How many cores and how much memory this process may use, inside a container too."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from corpus_ops.basics.sizes import format_size
from corpus_ops.errors import SettingsError

DRIVER_BYTES = 80_000_000
WORKER_BYTES = 140_000_000  # Python, NumPy and Numba with the kernels loaded
SMALLEST_JOB_BYTES = 180_000_000
_DEFAULT_SHARE = 0.8  # the rest is for the page cache, and for Airflow beside us


def plan_workers(workers: int | None, memory: int | None) -> tuple[int, int]:
    """The number of workers, as far as memory allows, and what each one's job may hold."""
    memory = memory or int(machine_memory() * _DEFAULT_SHARE)
    affordable = (memory - DRIVER_BYTES) // (WORKER_BYTES + SMALLEST_JOB_BYTES)
    if affordable < 1:
        least = format_size(DRIVER_BYTES + WORKER_BYTES + SMALLEST_JOB_BYTES)
        raise SettingsError(f"memory is {format_size(memory)}, and a run needs at least {least}")
    workers = min(workers or machine_cores(), affordable)
    return workers, (memory - DRIVER_BYTES) // workers - WORKER_BYTES


def machine_memory() -> int:
    limits = [*_limits("memory", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *(limit[0] for limit in limits)])


def machine_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the named files, for each control group above this process that sets them."""
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        for folder in (Path(group), *Path(group).parents):
            paths = [Path("/sys/fs/cgroup", controllers, folder.relative_to("/"), name) for name in names]
            words = [word for path in paths if path.exists() for word in path.read_text().split()]
            if words and all(word.isdigit() for word in words):  # "max" and "-1" mean no limit
                yield [int(word) for word in words]
