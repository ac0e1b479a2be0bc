"""How much is read at a time, how large a row may be, and how much an archive may unpack to."""

from collections.abc import Iterator
from typing import NamedTuple

from corpus_ops.basics.sizes import format_size
from corpus_ops.errors import InputError

BLOCK_BYTES = 4 << 20
BATCH_ROWS = 1 << 16
MAX_ROW_BYTES = 1_000_000_000
MAX_DEPTH = 256
MAX_NESTED_ARCHIVES = 3
_MAX_UNPACK_RATIO = 200
_ALWAYS_UNPACKED = 1_000_000_000


class RowLimit(NamedTuple):
    memory: int
    copies: int = 3  # of a row, that its reader holds at once
    advice: str = "split it"  # what else helps in this format

    @property
    def size(self) -> int:
        return min(MAX_ROW_BYTES, max(self.memory // self.copies, 2 * BLOCK_BYTES))

    def check(self, size: int, row: str) -> None:
        """Call this while a row is still being gathered, so that a compression bomb is refused early."""
        if size > MAX_ROW_BYTES:
            raise InputError(f"{row} is over the limit of {format_size(MAX_ROW_BYTES)} for one row: {self.advice}")
        if size > self.size:
            raise InputError(
                f"{row} is over {format_size(self.size)}, the most that one row may take of a reader's"
                f" {format_size(self.memory)}: raise `memory`, lower `workers`, or {self.advice}"
            )


class UnpackLimit:
    """Counts what all the layers of one archive unpack to."""

    def __init__(self, archive_size: int) -> None:
        self.archive_size = archive_size
        self._most = max(_ALWAYS_UNPACKED, _MAX_UNPACK_RATIO * archive_size)
        self._used = 0

    def check(self, size: int) -> None:
        if self._used + size > self._most:
            raise InputError(
                f"it unpacks to over {format_size(self._most)}, the limit for an archive of"
                f" {format_size(self.archive_size)}: if you trust it, unpack it first"
            )

    def use(self, size: int) -> None:
        self.check(size)
        self._used += size

    def counted(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.use(len(chunk))
            yield chunk
