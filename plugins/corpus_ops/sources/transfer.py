"""What every transport shares: the body of a file, and patience with passing faults."""

import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from msgspec import Struct

from corpus_ops.errors import CorpusError, InputError, TransientError

CHUNK_SIZE = 1 << 20
Result = TypeVar("Result")
_MOST_DOUBLINGS = 3
_MOST_CHANGES = 4
_PAUSE_AFTER_CHANGE = 0.3


class Missing(InputError):
    """The file is not there: a 404, or a file that vanished after it was listed."""


class StillChanging(InputError):
    """The file changed during each of several readings, so someone is still writing it."""


class Interrupted(TransientError):
    """One attempt failed, and the next may work, after at least `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Busy(Interrupted):
    """The service works but asks for fewer requests, which is routine under load. It gets twice the attempts."""


class Changed(Interrupted):
    """The file changed while one attempt read it."""

    def __init__(self) -> None:
        super().__init__("it is still being written: it changes while it is read")


class Patience(Struct, frozen=True):
    """Times are in seconds."""

    attempts: int = 5  # in a row without progress
    first_pause: float = 0.5  # doubles with each attempt, up to eight times as long
    stall: float = 60
    longest_retry_after: float = 300


PATIENCE = Patience()


class ByteRange(NamedTuple):
    """Asks for a part of a file. A transport that cannot give it gives the whole file."""

    offset: int
    stop: int | None = None  # by default, the file's end
    token: str | None = None  # only if the file is still the one that this `resume_token` stands for

    @property
    def range_header(self) -> str:
        last = "" if self.stop is None else self.stop - 1
        return f"bytes={self.offset}-{last}"


class Body(NamedTuple):
    """A file's bytes as they arrive. A fault in `chunks` is a CorpusError, never a library's."""

    chunks: Iterator[bytes]
    version: str | None
    size: int | None  # of the whole file, in its content encoding
    offset: int = 0
    resume_token: str | None = None
    content_encoding: str = ""
    content_type: str | None = None  # from web servers only
    is_part: bool = False  # it is the part that was asked for, and not the whole file

    def checked_chunks(self) -> Iterator[bytes]:
        """The chunks of a body that must reach the end of its file."""
        position = self.offset
        for chunk in self.chunks:
            position += len(chunk)
            yield chunk
        if self.size is not None and position != self.size:
            raise Interrupted(f"{position:,} of {self.size:,} bytes arrived")


def persist(
    attempt: Callable[[], Result], what: str, patience: Patience, progress: Callable[[], int] = lambda: 0
) -> Result:
    """Repeat `attempt` while it is interrupted. Errors get `what` in front, and lose their chain and its secrets."""
    failures = 0
    changes = 0
    furthest = 0
    while True:
        try:
            return attempt()
        except Changed as change:
            changes += 1
            if changes == _MOST_CHANGES:
                raise StillChanging(f"{what}: {change}") from None
            time.sleep(min(patience.first_pause, _PAUSE_AFTER_CHANGE))
            continue
        except Interrupted as fault:
            cause = str(fault)
            wait = fault.wait
            attempts = patience.attempts * (2 if isinstance(fault, Busy) else 1)
        except CorpusError as error:
            failure = type(error)(f"{what}: {error}")
            break
        failures = 1 if progress() > furthest else failures + 1
        furthest = max(furthest, progress())
        if wait > patience.longest_retry_after:
            raise TransientError(f"{what}: {cause}, and asks for a pause of {wait:.0f} s")
        if failures >= attempts:
            raise TransientError(f"{what}: {cause} ({failures} attempts)")
        pause = patience.first_pause * 2 ** min(failures - 1, _MOST_DOUBLINGS)
        time.sleep(max(wait, pause * random.uniform(0.75, 1.25)))
    raise failure
