"""Keeps runs and `gc` apart. Each announces itself and then looks for the other, so at least one of them yields."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from corpus_ops.errors import CorpusError, DamagedError
from corpus_ops.store import layout
from corpus_ops.store.store import Store, seal

GC = "gc"
_RENEW_SECONDS = 30
_HELD_SECONDS = 180
_RELEASE_SECONDS = 10  # a store that does not answer must not hold up the error
_BETWEEN_TASKS_SECONDS = 1800


class Lease(Struct, frozen=True):
    activity: str
    machine: str
    pid: int | None  # None between two tasks of a DAG run
    until: float

    @property
    def is_live(self) -> bool:
        if self.pid is not None and self.machine == _machine():
            import psutil

            try:
                process = psutil.Process(self.pid)
                return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < self.until
            except psutil.NoSuchProcess:
                return False
        return time.time() < self.until


@contextmanager
def holding(store: Store, holder: str, activity: str) -> Iterator[str]:
    path, done = layout.lease(f"{holder} {os.urandom(8).hex()}"), threading.Event()

    def renew() -> None:
        lease = Lease(activity, _machine(), os.getpid(), time.time() + _HELD_SECONDS)
        store.backend.write(path, seal(lease), durable=False)

    def keep() -> None:
        while not done.wait(_RENEW_SECONDS):
            with suppress(OSError, CorpusError):  # the work itself meets and reports the same fault
                renew()
        # On this thread, so that no renewal comes after it.
        with suppress(OSError, CorpusError):  # it expires anyway
            store.backend.delete([path])

    renew()
    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield path
    finally:
        done.set()
        keeper.join(_RELEASE_SECONDS)


def expect_next_task(store: Store, holder: str, activity: str, expected: bool) -> None:
    """Bridge the wait between two tasks of a DAG run, or end the bridge."""
    if expected:
        lease = Lease(activity, _machine(), None, time.time() + _BETWEEN_TASKS_SECONDS)
        store.backend.write(layout.lease(holder), seal(lease), durable=False)
    else:
        store.backend.delete([layout.lease(holder)])


def read_leases(store: Store) -> dict[str, Lease]:
    leases = {}
    for name in store.backend.children(layout.LEASES):
        with suppress(DamagedError):  # torn by a power cut, so its holder is gone
            if lease := store.read(f"{layout.LEASES}/{name}", Lease):
                leases[f"{layout.LEASES}/{name}"] = lease
    return leases


def _machine() -> str:
    """Where process ids mean the same: containers on one host differ by their namespace."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.exists() else ''}".strip()
