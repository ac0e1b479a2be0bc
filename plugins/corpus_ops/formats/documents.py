"""What every reader gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.texts import Texts


@dataclass(frozen=True, slots=True)
class Documents:
    text: Texts  # valid UTF-8, unescaped
    meta: Texts  # JSON on one line; `{}` where there is none

    def __len__(self) -> int:
        return len(self.text)


class Rejected(NamedTuple):
    """A row that is no document, kept whole."""

    line: int
    reason: str
    raw: bytes


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of one file. Each row is a document, rejected or empty; lines and rows count from 1."""

    documents: Documents
    lines: NDArray[np.int64]
    rejected: list[Rejected]
    empty_lines: NDArray[np.int64]
    repaired: int  # documents in which a lone surrogate became `?`
