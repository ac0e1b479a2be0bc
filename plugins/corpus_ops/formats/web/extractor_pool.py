"""Runs the extractors in processes of their own: they hold the GIL, and a page can crash them.

Each thread that extracts borrows a process, so a job's threads use as many cores. A process ends with its input.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corpus_ops.errors import TransientError

_PROGRAM = Path(__file__).with_name("extractors.py")
_CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGILL, -signal.SIGFPE, -signal.SIGTRAP}
_IDLE_SECONDS = 0.5
_ENDED = (EOFError, BrokenPipeError, pickle.UnpicklingError)


class _Process:
    def __init__(self, extractor: str) -> None:
        self.extractor = extractor
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-W", "ignore", _PROGRAM, extractor],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": "0"},  # the order of a set must not reach the text
        )
        assert self._process.stdin and self._process.stdout
        self._requests = self._process.stdin
        self._answers = self._process.stdout
        try:
            pickle.load(self._answers)
        except _ENDED:
            raise TransientError(f"{extractor} does not start: it ended with status {self.end()}") from None

    def texts(self, pages: list[bytes]) -> Iterator[bytes | None]:
        """Fewer than `pages` if the process ends."""
        with suppress(*_ENDED):
            pickle.dump(pages, self._requests)
            self._requests.flush()
            for _ in pages:
                yield pickle.load(self._answers)

    def end(self) -> int:
        for pipe in self._requests, self._answers:
            with suppress(BrokenPipeError):
                pipe.close()
        return self._process.wait()


class _Idle:
    """The processes that no thread has. They end soon, so that their memory is free for the later stages."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._since: dict[_Process, float] = {}
        self._is_watched = False

    def borrow(self, extractor: str) -> _Process:
        with self._lock:
            for process in reversed(self._since):
                if process.extractor == extractor:
                    del self._since[process]
                    return process
        return _Process(extractor)

    def give_back(self, process: _Process) -> None:
        with self._lock:
            self._since[process] = time.monotonic()
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, daemon=True).start()

    def end(self, idle_seconds: float = 0) -> bool:
        """Return whether any is left."""
        with self._lock:
            for process, since in list(self._since.items()):
                if time.monotonic() - since >= idle_seconds:
                    del self._since[process]
                    process.end()
            if idle_seconds:
                self._is_watched = bool(self._since)
            return bool(self._since)

    def _watch(self) -> None:
        while self.end(_IDLE_SECONDS):
            time.sleep(_IDLE_SECONDS / 2)


_idle = _Idle()
end_idle_processes = atexit.register(_idle.end)


def main_texts(pages: list[bytes], extractor: str) -> list[bytes | None]:
    """The text of each page, which is UTF-8. None for a page on which the extractor crashes."""
    texts: list[bytes | None] = []
    while len(texts) < len(pages):
        process = _idle.borrow(extractor)
        texts += process.texts(pages[len(texts) :])
        if len(texts) == len(pages):
            _idle.give_back(process)
        else:
            process.end()
            texts.append(_alone(pages[len(texts)], extractor))
    return texts


def _alone(page: bytes, extractor: str) -> bytes | None:
    """Only a crash in a new process is the page's own doing."""
    process = _Process(extractor)
    if texts := list(process.texts([page])):
        _idle.give_back(process)
        return texts[0]
    if (status := process.end()) not in _CRASHES:
        raise TransientError(f"{extractor} ended with status {status}; if memory ran out, set `workers` lower")
    return None
