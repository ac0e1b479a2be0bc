"""What every transport shares: the body of a file, and patience with passing faults."""

import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from msgspec import Struct

from corpus_ops.errors import CorpusError, InputError, TransientError

CHUNK_SIZE = 1 << 20
Result = TypeVar("Result")


class Missing(InputError):
    """The file is not there: a 404, or a file that vanished after it was listed."""


class Interrupted(TransientError):
    """One attempt failed, and the next may work, after at least `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Patience(Struct, frozen=True):
    """Times are in seconds."""

    attempts: int = 5  # in a row without progress
    first_pause: float = 0.5  # doubles with each attempt
    stall: float = 60
    longest_retry_after: float = 300


PATIENCE = Patience()


class Resume(NamedTuple):
    """Asks for a file from `offset` on, if it is still the one that `token` stands for."""

    offset: int
    token: str


class Body(NamedTuple):
    """A file's bytes as they arrive. A fault in `chunks` is a CorpusError, never a library's."""

    chunks: Iterator[bytes]
    version: str | None
    size: int | None  # of the whole file, in its content encoding
    offset: int = 0
    resume_token: str | None = None
    content_encoding: str = ""
    content_type: str | None = None  # from web servers only


def persist(
    attempt: Callable[[], Result], what: str, patience: Patience, progress: Callable[[], int] = lambda: 0
) -> Result:
    """Repeat `attempt` while it is interrupted. Errors get `what` in front, and lose their chain and its secrets."""
    failures = furthest = 0
    while True:
        try:
            return attempt()
        except Interrupted as fault:
            cause, wait = str(fault), fault.wait
        except CorpusError as error:
            failure = type(error)(f"{what}: {error}")
            break
        failures = 1 if progress() > furthest else failures + 1
        furthest = max(furthest, progress())
        if wait > patience.longest_retry_after:
            raise TransientError(f"{what}: {cause}, and asks for a pause of {wait:.0f} s")
        if failures >= patience.attempts:
            raise TransientError(f"{what}: {cause} ({failures} attempts)")
        time.sleep(max(wait, patience.first_pause * 2 ** (failures - 1) * random.uniform(0.75, 1.25)))
    raise failure
