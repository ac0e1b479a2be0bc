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


class Skipped(NamedTuple):
    """A web page that gives no document, for one of the reasons in web/reasons.py."""

    line: int
    reason: str
    meta: bytes


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of one file. Each is a document, rejected, empty or skipped; lines and rows count from 1."""

    documents: Documents
    lines: NDArray[np.int64]
    rejected: list[Rejected]
    empty_lines: NDArray[np.int64]
    repaired: int = 0  # documents in which a lone surrogate became `?`
    format: str = ""  # the format that was read
    member: str = ""  # the path inside an archive; lines count within it
    passed_over: list[tuple[str, str]] = field(default_factory=list)  # members of an archive, each with the reason
    meta_corrected: bool = False  # it holds an INT96 time that nanoseconds cannot, which older stores have wrong
    skipped: list[Skipped] = field(default_factory=list)
    is_html: bool = False  # its texts are whole pages, whose main text is still to be extracted
    html_bytes: int = 0  # of the pages that its texts were extracted from


Parser = Callable[[], Batch]
