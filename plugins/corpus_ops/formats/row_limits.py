"""How much is read at a time, and how large a row may be."""

from typing import NamedTuple

from corpus_ops.basics.sizes import format_size
from corpus_ops.errors import InputError

BLOCK_BYTES = 4 << 20
BATCH_ROWS = 1 << 16
MAX_ROW_BYTES = 1_000_000_000
MAX_DEPTH = 256


class RowLimit(NamedTuple):
    memory: int
    copies: int = 3  # of a row, that its reader holds at once

    @property
    def size(self) -> int:
        return min(MAX_ROW_BYTES, max(self.memory // self.copies, 2 * BLOCK_BYTES))

    def check(self, size: int, row: str) -> None:
        """Call this while a row is still being gathered, so that a compression bomb is refused early."""
        if size > MAX_ROW_BYTES:
            raise InputError(f"{row} is over the limit of {format_size(MAX_ROW_BYTES)} for one row: check `format`")
        if size > self.size:
            raise InputError(
                f"{row} is over {format_size(self.size)}, the most that one row may take of a reader's"
                f" {format_size(self.memory)}: raise `memory`, lower `workers`, or check `format`"
            )
