"""Starting and stopping the embedded Airflow's processes."""

import contextlib
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

import psutil


def start_module(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only us; `-P` keeps the user's folder off the import path."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stderr=subprocess.STDOUT, start_new_session=True, **options)


def stop_trees(roots: Iterable[subprocess.Popen[bytes]], grace: float) -> None:
    """Ask the processes and all their descendants to end, and kill those that are left after `grace` seconds."""
    running = [psutil.Process(root.pid) for root in roots if root.poll() is None]
    asked = _with_descendants(running)
    try:
        for process in asked:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(running, timeout=grace)
    finally:
        left = _with_descendants(asked)
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=0.5)


def _with_descendants(processes: list[psutil.Process]) -> list[psutil.Process]:
    found = list(processes)
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found += process.children(recursive=True)
    return found
