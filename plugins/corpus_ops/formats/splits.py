"""Finds a data set's test and validation files by their names.

A split's word counts only as a whole word, and only beside a name that is marked as the train split in the same way.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from corpus_ops.formats.detection import format_of, suffixes_of

_SPLIT_BY_WORD = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
_ANY_SPLIT_WORD = re.compile("train|val|dev|test", re.IGNORECASE)
_WORD = re.compile(r"[0-9a-f]{8,}(?![a-z])|([^\W\d_]+)")  # a hash is no word
_GLUED_SPLIT = re.compile(f"({'|'.join(_SPLIT_BY_WORD)})(?=set|data|split)")
_HUB_SHARD = re.compile(r"-\d{5}-of-\d{5}")
_FILLER = {"of", "part", "shard", "chunk", "split", "set", "data", "dataset", "v", "snappy"}
_CODE = re.compile(r"\.(py|ipynb|sh|[jt]sx?|java|kt|scala|go|rs|rb|php|lua|cs|cc|cpp|cu|hpp|[chr])$", re.IGNORECASE)
_NO_SPLIT = re.compile(r"\.(md|rst|html|log|ya?ml|toml|cfg|ini|png|jpg|pdf)$", re.IGNORECASE)


class _Mark(NamedTuple):
    """What the name of a file or folder says of its split."""

    split: str
    before: tuple[str, ...]  # the name's other words
    after: tuple[str, ...]
    holds_rows: bool  # the name of a text file may be a title, and that of a folder a topic

    @property
    def is_bare(self) -> bool:
        return not self.before and not self.after


def other_splits(paths: Iterable[str]) -> dict[str, str]:
    """Those of the relative `paths` that belong to a test or validation split beside a train split, with reasons."""
    marked = [path for path in paths if _ANY_SPLIT_WORD.search(path)]
    places = {path: list(_marks_in(path)) for path in marked}
    code_folders = _code_folders(places)
    trains: defaultdict[str, dict[_Mark, str]] = defaultdict(dict)
    others = []
    for path in sorted(marked):
        for place, mark in places[path]:
            if mark.split == "train" and place not in code_folders:
                trains[place.rpartition("/")[0]].setdefault(mark, place)
            elif place not in code_folders:
                others.append((path, place, mark))
    reasons: dict[str, str] = {}
    for path, place, mark in others:
        if path not in reasons and (train := _train_beside(place, mark, trains)):
            reasons[path] = f"the {mark.split} split, beside {train}"
    return reasons


def may_be_other_split(path: str) -> bool:
    """False if `other_splits` never gives this path, whatever lies beside it."""
    return any(mark.split != "train" for _, mark in _marks_in(path))


def _marks_in(path: str) -> Iterator[tuple[str, _Mark]]:
    """Each folder or file along `path` whose name holds one split."""
    names = path.split("/")
    for depth, name in enumerate(names, 1):
        if _ANY_SPLIT_WORD.search(name) and (mark := _mark_of(name, is_file=depth == len(names))):
            yield "/".join(names[:depth]), mark


def _mark_of(name: str, is_file: bool) -> _Mark | None:
    kind = format_of(name) if is_file else None
    if is_file:
        if _CODE.search(name) or _NO_SPLIT.search(name):
            return None
        format_suffix, compression_suffix = suffixes_of(name)
        name = name.lower().removesuffix(compression_suffix)
        if kind:
            name = name.removesuffix(format_suffix) if name.endswith(format_suffix) else name.rpartition(".")[0]
    spaced = _GLUED_SPLIT.sub(r"\1 ", name.lower())
    words = [word for word in _WORD.findall(spaced) if word and word not in _FILLER]
    found = [at for at, word in enumerate(words) if word in _SPLIT_BY_WORD]
    if len({_SPLIT_BY_WORD[words[at]] == "train" for at in found}) != 1:
        return None
    first = found[0]
    if first == 0 and _HUB_SHARD.search(name):  # as in test_gen-00000-of-00001, whatever follows names the split
        words = words[:1]
    after = tuple(word for word in words[first:] if word not in _SPLIT_BY_WORD)
    return _Mark(_SPLIT_BY_WORD[words[first]], tuple(words[:first]), after, kind not in (None, "text"))


def _code_folders(places: dict[str, list[tuple[str, _Mark]]]) -> set[str]:
    """The marked folders in which most files are source code."""
    lead: Counter[str] = Counter()
    for path, marks in places.items():
        for place, _ in marks:
            lead[place] += 1 if _CODE.search(path) else -1
    return {place for place, count in lead.items() if count > 0}


def _train_beside(place: str, mark: _Mark, trains: defaultdict[str, dict[_Mark, str]]) -> str | None:
    folder = place.rpartition("/")[0]
    beside = trains[folder]
    alike = mark._replace(split="train")
    if found := beside.get(alike) or beside.get(alike._replace(holds_rows=not mark.holds_rows)):
        return found
    if found := next((name for train, name in beside.items() if _belong_together(mark, train)), None):
        return found
    # A file such as `test.jsonl` is plain enough to count further down, too.
    while folder and mark.is_bare and mark.holds_rows:
        folder = folder.rpartition("/")[0]
        if found := next((name for train, name in trains[folder].items() if train.is_bare), None):
            return found
    return None


def _belong_together(other: _Mark, train: _Mark) -> bool:
    """For names that differ in more than the split, such as `validation_matched` and `train`."""
    if other.holds_rows and (train.is_bare or (other.is_bare and train.holds_rows)):
        return True
    if other.before != train.before:
        # As in Stories-valid beside StoriesV2-GPT4-train.
        is_version = other.before and "".join(train.before).startswith("".join(other.before))
        return bool(is_version) and not other.after and not train.after
    return (other.holds_rows and bool(other.before)) or (not train.after and len(other.after) == 1)
