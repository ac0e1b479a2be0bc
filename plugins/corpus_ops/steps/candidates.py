"""The documents that a step is given: those that the steps before it have kept."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import ujson
from numpy.typing import NDArray

from corpus_ops.texts import Texts

Scores = dict[str, NDArray[np.object_]]  # by field, with None for a document that was given none

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_encode = msgspec.json.Encoder().encode


class DocumentFailure(Exception):
    """A step failed on the document `row` of those that it was given."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause


@dataclass(frozen=True)
class Candidates:
    text: Texts
    meta: Texts  # JSON, without the scores
    scores: Scores = field(default_factory=dict)  # kept apart, so that only the documents that stay pay for JSON

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: NDArray[np.intp]) -> "Candidates":
        if len(rows) == len(self):
            return self
        scores = {name: column[rows] for name, column in self.scores.items()}
        return Candidates(self.text.take(rows), self.meta.take(rows), scores)

    def values_of(self, name: str) -> list[Any]:
        """Each document's score or metadata field of that name, or None. Dots lead into nested objects."""
        values = self.scores[name].tolist() if name in self.scores else [None] * len(self)
        for row in (row for row, value in enumerate(values) if value is None):
            try:
                values[row] = _look_up(parse_meta(self.meta[row]), name)
            except ValueError as error:
                raise DocumentFailure(row, f"cannot read the metadata: {str(error).partition(';')[0]}") from None
        return values

    def with_scores_in_meta(self) -> "Candidates":
        if not self.scores:
            return self
        columns = {name: column.tolist() for name, column in self.scores.items()}
        metas = [
            _merged(self.meta[row], {name: column[row] for name, column in columns.items() if column[row] is not None})
            for row in range(len(self))
        ]
        return Candidates(self.text, Texts.of(metas))


def parse_meta(meta: bytes) -> Any:
    """Metadata is kept as it was written, and ujson also reads its NaN and lone surrogates."""
    return ujson.loads(meta)


def members_of(meta: bytes) -> dict[str, msgspec.Raw]:
    """Each as it was written. There are none unless `meta` is an object in strict JSON."""
    try:
        return _members(meta)
    except msgspec.DecodeError:
        return {}


def _look_up(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    head, dot, rest = name.partition(".")
    if dot and head in value:
        return _look_up(value[head], rest)
    if head == "meta":  # a row's `meta` becomes the metadata itself when it has no other field
        return _look_up(value, rest) if dot else None
    return _look_up(value.get("meta"), name)


def _merged(meta: bytes, scores: dict[str, Any]) -> bytes:
    if not scores:
        return meta
    meta = meta.strip()
    if not meta.startswith(b"{"):
        return _encode({"meta": msgspec.Raw(meta), **scores})
    if any(_encode(name) in meta for name in scores):
        if members := members_of(meta):
            return _encode(_with_scores(members, {name: msgspec.Raw(_encode(each)) for name, each in scores.items()}))
        return ujson.dumps(_with_scores(parse_meta(meta), scores)).encode()
    inner = meta[1:-1].strip()
    return b"{" + inner + (b"," if inner else b"") + _encode(scores)[1:]


def _with_scores(members: dict[str, Any], scores: dict[str, Any]) -> dict[str, Any]:
    """A value that a score replaces stays under another name."""
    for name, score in scores.items():
        if name in members and members[name] != score:
            free = name
            while free in members:
                free = f"original_{free}"
            members[free] = members[name]
    return members | scores
