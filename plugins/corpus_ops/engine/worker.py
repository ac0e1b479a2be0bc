"""A local worker process: runs the jobs that arrive on a connection."""

import contextlib
import ctypes
import gc
import os
import pickle
import sys
import threading
import traceback
from multiprocessing.connection import Connection

from corpus_ops.engine.base import Context
from corpus_ops.errors import CorpusError

_IDLE_SECONDS = 0.2
_LEAST_PROGRESS = 0.005  # of a job, for one message


def serve(connection: Connection) -> None:
    sending, unreported = threading.Lock(), 0.0

    def send(kind: str, value: object) -> None:
        with sending:
            connection.send((kind, value))

    def advance(share: float) -> None:
        nonlocal unreported
        unreported += share
        if unreported >= _LEAST_PROGRESS:
            share, unreported = unreported, 0.0
            send("progress", share)

    while True:
        if not connection.poll(_IDLE_SECONDS):
            _release_memory()
        purpose, job, memory, threads = connection.recv()
        context, unreported = Context(memory, threads, advance), 0.0
        if purpose == "warm up":
            with contextlib.suppress(Exception):  # the first real job meets the same fault, and reports it
                job(context)
            gc.freeze()
            continue
        try:
            send("result", job(context))
        except Exception as error:
            send("error", _portable(error))


def _portable(error: Exception) -> Exception:
    if not isinstance(error, CorpusError | OSError):
        error.add_note(f"In the worker:\n{traceback.format_exc()}")
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(traceback.format_exc())


def _release_memory() -> None:
    """An idle worker's share belongs to the job that runs alone."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(100_000)  # importing Numba makes many objects and no garbage
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
