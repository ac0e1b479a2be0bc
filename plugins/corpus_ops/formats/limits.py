"""How much is read at a time, and how large a row may be."""

from corpus_ops.errors import InputError
from corpus_ops.naming import format_size

BLOCK_BYTES = 4 << 20
BATCH_ROWS = 1 << 16
MAX_ROW_BYTES = 1_000_000_000
MAX_DEPTH = 256
_COPIES_OF_A_ROW = 3


def largest_row(memory: int) -> int:
    return min(MAX_ROW_BYTES, max(memory // _COPIES_OF_A_ROW, 2 * BLOCK_BYTES))


def check_row_size(size: int, memory: int, row: str) -> None:
    """Call this while a row is still being gathered, so that a compression bomb is refused early."""
    if size > MAX_ROW_BYTES:
        raise InputError(f"{row} is over the limit of {format_size(MAX_ROW_BYTES)} for one row: check `format`")
    limit = largest_row(memory)
    if size > limit:
        raise InputError(
            f"{row} is over {format_size(limit)}, the most that one row may take of a reader's"
            f" {format_size(memory)}: raise `memory`, lower `workers`, or check `format`"
        )
