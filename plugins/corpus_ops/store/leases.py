"""Keeps runs and `gc` apart. Each announces itself and then looks for the other, so at least one of them yields."""

import os
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from corpus_ops.errors import CorpusError, DamagedError
from corpus_ops.store import layout
from corpus_ops.store.keys import key_of
from corpus_ops.store.sealing import seal
from corpus_ops.store.store import Store

GC = "gc"
_GC_PATH = re.compile(rf"{layout.LEASES}/(?P<machine>{layout.KEY})-(?P<pid>\d+)-{layout.KEY}\.gc")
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


def holding(store: Store, activity: str) -> AbstractContextManager[str]:
    """Announce an activity while it lasts. Gives the path of its lease."""
    path = layout.lease(os.urandom(16).hex())

    def renew() -> None:
        lease = Lease(activity, _machine(), os.getpid(), time.time() + _HELD_SECONDS)
        store.backend.write(path, seal(lease), durable=False)

    return _renewing(store, path, renew)


def holding_for_gc(store: Store) -> AbstractContextManager[str]:
    """This lease is an empty file whose name says it all, since gc must work on a full disk."""
    path = f"{layout.LEASES}/{_machine()}-{os.getpid()}-{os.urandom(12).hex()}.gc"
    return _renewing(store, path, partial(store.backend.touch, path))


def expect_next_task(store: Store, holder: str, activity: str, expected: bool) -> None:
    """Bridge the wait between two tasks of a DAG run, or end the bridge."""
    if expected:
        lease = Lease(activity, _machine(), None, time.time() + _BETWEEN_TASKS_SECONDS)
        store.backend.write(layout.lease(holder), seal(lease), durable=False)
    else:
        store.backend.delete([layout.lease(holder)])


def live_activities(store: Store, but: str = "") -> list[str]:
    """What is going on in the store, but for the lease at the path `but`."""
    leases = []
    for path, stat in store.backend.walk(layout.LEASES).items():
        if path == but:
            continue
        if match := _GC_PATH.fullmatch(path):
            leases.append(Lease(GC, match["machine"], int(match["pid"]), stat.modified + _HELD_SECONDS))
            continue
        with suppress(DamagedError):  # torn by a power cut, so its holder is gone
            if lease := store.read(path, Lease):
                leases.append(lease)
    return [lease.activity for lease in leases if lease.is_live]


@contextmanager
def _renewing(store: Store, path: str, renew: Callable[[], None]) -> Iterator[str]:
    done = threading.Event()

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


def _machine() -> str:
    """Where process ids mean the same: containers on one host differ by their namespace."""
    namespace = Path("/proc/self/ns/pid")
    return key_of(socket.gethostname(), str(namespace.readlink()) if namespace.exists() else "")
