"""What every reader gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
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
    repaired: int = 0  # documents in which a lone surrogate became `?`
    format: str = ""  # the format that was read
    member: str = ""  # the path inside an archive; lines count within it
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # members of an archive, each with the reason
    meta_corrected: bool = False  # it holds an INT96 time that nanoseconds cannot, which older stores have wrong


Parser = Callable[[], Batch]
