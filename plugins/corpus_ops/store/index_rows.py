"""The rows of the store's index files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.similarity.signature import SIGNATURE_BYTES
from corpus_ops.store.manifests import Segment
from corpus_ops.store.pages import PageReader
from corpus_ops.store.store import Store

Table = NDArray[Any]

# A row of a source file. One without a document has a made-up prefix and an empty digest.
ROW = np.dtype(
    {
        "names": ["prefix", "digest", "row", "file", "line", "text_size", "meta_size", "reason"],
        "formats": ["<u8", ("<u8", 4), "<u4", "<u4", "<u4", "<u4", "<u4", "<u4"],
        "offsets": [0, 0, 32, 36, 40, 44, 48, 52],
    }
)
# The low byte of `reason` is a Reason. Above it stands the number of the rule that removed the row.
RULE_SHIFT = 8
# The digest that a document had before the steps rewrote it.
ORIGINAL = np.dtype(
    {"names": ["prefix", "digest", "row"], "formats": ["<u8", ("<u8", 4), "<u8"], "offsets": [0, 0, 32]}
)
# A position counts the rows of a whole corpus in the order in which the first copy wins.
DUPLICATE_ROW = np.dtype([("position", "<u8"), ("winner", "<u8")])
VERDICT = np.dtype([("reason", "u1"), ("winner", "<i8")])
# A row of a partition. `group` numbers the groups of its set, and `row` is the row of that group's scan.
KEY = np.dtype(
    [
        ("key", "<u8"),
        ("tie", "<u8"),
        ("group", "<u4"),
        ("row", "<u4"),
        ("text_size", "<u4"),
        ("meta_size", "<u4"),
        ("copy", "<u4"),
    ]
)


def take(table: Table, selection: NDArray[Any]) -> Table:
    """`table[selection]`, several times faster: NumPy copies structured rows field by field."""
    plain = table.view(f"V{table.itemsize}")
    return (plain.compress(selection) if selection.dtype == bool else plain.take(selection)).view(table.dtype)


def join(tables: list[Table], dtype: np.dtype[Any]) -> Table:
    return np.concatenate([np.empty(0, np.uint8), *(table.view(np.uint8) for table in tables)]).view(dtype)


def rows_in_order(store: Store, segment: Segment) -> Table:
    table = PageReader(store, segment.table).read().view(ROW)
    order = np.empty(len(table), np.intp)
    order[table["row"] - segment.first_row] = np.arange(len(table))
    return take(table, order)


def reasons_of(rows: Table) -> NDArray[np.uint8]:
    return rows["reason"].astype(np.uint8)


def read_signatures(store: Store, segment: Segment) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """The rows of a segment that may be kept, and the signature of each."""
    assert segment.signatures
    reader = PageReader(store, segment.signatures)
    return reader.read(0, 1).view("<u4"), reader.read(1, 2).reshape(-1, SIGNATURE_BYTES)


def digest_strings(digests: NDArray[np.uint64]) -> NDArray[np.bytes_]:
    """Digests in a form that NumPy sorts and searches."""
    return np.ascontiguousarray(digests).view("S32").ravel()


def is_among(values: NDArray[Any], sorted_values: NDArray[Any]) -> NDArray[np.bool_]:
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    return sorted_values.take(sorted_values.searchsorted(values), mode="clip") == values
