"""A position counts the rows of a whole corpus, in the order in which the first copy wins."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.store.index_rows import DUPLICATE_ROW
from corpus_ops.store.kinds import File
from corpus_ops.store.manifests import Group
from corpus_ops.store.pages import write_table
from corpus_ops.store.store import Store


class PlacedScan(NamedTuple):
    group: Group
    position: int  # of its first row
    rows: int
    judged: bool  # or it already has its verdicts, and only wins against later rows


def write_duplicates(store: Store, path: str, positions: NDArray[np.integer], winners: NDArray[np.integer]) -> File:
    order = np.argsort(positions)
    duplicates = np.empty(len(order), DUPLICATE_ROW)
    duplicates["position"] = positions[order]
    duplicates["winner"] = winners[order]
    return write_table(store, path, duplicates, duplicates["position"])
