"""Progress of long work: periodic log lines, unless the caller brings a display of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
# Takes what is being done, and gives a function that adds a share of the whole.
Display = Callable[[str], AbstractContextManager[Advance]]

log = logging.getLogger("corpus_ops")
_LINE_SECONDS = 10


@contextmanager
def log_lines(activity: str) -> Iterator[Advance]:
    started, finished, shares = time.monotonic(), threading.Event(), [0.0]

    def advance(share: float) -> None:
        shares[0] += share

    def report() -> None:
        while not finished.wait(_LINE_SECONDS):
            log.info("%s: %d%% after %d s", activity, min(shares[0], 1) * 100, time.monotonic() - started)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield advance
    finally:
        finished.set()
    log.info("%s: done in %.1f s", activity, time.monotonic() - started)
