"""The units of word BPE, and the two files that hold them.

In memory a unit that ends a word ends with END, a blank, which no word can hold. Files write that as `_`; there a unit
that ends with a literal underscore is followed by a blank instead.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import msgspec

from corpus_ops.errors import InputError
from corpus_ops.tokenization.own_files import number_special_tokens, read_file, write_file

KIND = "word-bpe"
END = " "
END_MARK = "_"
_SPELLING = r"[^\s\ud800-\udfff]+(?:(?<=_) )?"
_UNIT_LINE = re.compile(rf"({_SPELLING})\t([0-9]{{1,18}}) *")
_Count = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Ids go to the special tokens, then to the 256 bytes that spell other characters, then to the units."""

    special_tokens: tuple[str, ...]
    frequencies: dict[str, int]  # of the units, in the order of their ids; END is one of them
    merges: list[tuple[str, str]] | None  # a units file has none
    merge_count: int

    def unit_ids(self) -> dict[str, int]:
        return {unit: id_ for id_, unit in enumerate(self.frequencies, len(self.special_tokens) + 256)}

    def matched_units(self) -> list[str]:
        """What a units file lists: training drops the units that later merges used up."""
        return [unit for unit, frequency in self.frequencies.items() if frequency or self.merges is None]


class _File(msgspec.Struct):
    special_tokens: list[str]
    merge_count: _Count
    units: list[tuple[Annotated[str, msgspec.Meta(pattern=rf"\A{_SPELLING}\Z")], _Count]]
    merges: list[tuple[str, str]] | None


def spelling_of(unit: str) -> str:
    return unit + " " if unit.endswith(END_MARK) else unit.replace(END, END_MARK)


def unit_of(spelling: str) -> str:
    return spelling[:-1] + END if spelling.endswith(END_MARK) else spelling.removesuffix(" ")


def write_json(vocabulary: Vocabulary) -> bytes:
    units = [(spelling_of(unit), frequency) for unit, frequency in vocabulary.frequencies.items()]
    merges = vocabulary.merges and [(spelling_of(left), spelling_of(right)) for left, right in vocabulary.merges]
    return write_file(KIND, _File(list(vocabulary.special_tokens), vocabulary.merge_count, units, merges))


def read_json(data: bytes, name: str) -> Vocabulary:
    file = read_file(data, name, KIND, _File)
    frequencies: dict[str, int] = {}
    merges = file.merges and [(unit_of(left), unit_of(right)) for left, right in file.merges]
    try:
        number_special_tokens(file.special_tokens)
        for spelling, frequency in file.units:
            _add_unit(frequencies, spelling, frequency)
        if END not in frequencies:
            raise ValueError(f"the unit {END_MARK!r} is missing")
        for index, (left, right) in enumerate(merges or ()):
            if not frequencies.keys() >= {left, right, left + right}:
                raise ValueError(f"a part or the result of this merge is no unit - at `$.merges[{index}]`")
        if merges is not None and len(merges) != file.merge_count:
            raise ValueError(f"it has {len(merges)} merges, not {file.merge_count}")
    except ValueError as error:
        raise InputError(f"{name} is damaged: {error}") from None
    return Vocabulary(tuple(file.special_tokens), frequencies, merges, file.merge_count)


def write_units(vocabulary: Vocabulary) -> bytes:
    frequencies = vocabulary.frequencies
    units = sorted(vocabulary.matched_units(), key=lambda unit: (-frequencies[unit], -len(unit)))
    lines = [f"n_iters={vocabulary.merge_count}", f"max_length={max(map(len, units), default=1)}"]
    lines += [f"{spelling_of(unit)}\t{frequencies[unit]}" for unit in units]
    return "".join(f"{line}\n" for line in lines).encode()


def read_units(data: bytes, name: str, special_tokens: Sequence[str]) -> Vocabulary:
    lines = data.splitlines()
    frequencies = dict[str, int]()
    number = 1
    try:
        merge_count = _setting("n_iters", lines[:1])
        number = 2
        max_length = _setting("max_length", lines[1:2])
        for line in lines[2:]:
            number += 1
            if not line.strip():
                continue
            if not (match := _UNIT_LINE.fullmatch(line.decode())):
                raise ValueError(f"expected a unit, a tab and a frequency, not {line.decode()[:40]!r}")
            if len(unit_of(match[1])) > max_length:
                raise ValueError(f"the unit is longer than max_length={max_length}")
            _add_unit(frequencies, match[1], int(match[2]))
    except ValueError as error:
        raise InputError(f"{name}, line {number}: {error}") from None
    frequencies.setdefault(END, 0)
    return Vocabulary(tuple(number_special_tokens(special_tokens)), frequencies, None, merge_count)


def _setting(key: str, line: list[bytes]) -> int:
    if not (match := re.fullmatch(rf"{key}=([0-9]{{1,18}}) *", b"".join(line).decode("utf-8-sig"))):
        raise ValueError(f"expected {key}=NUMBER")
    return int(match[1])


def _add_unit(frequencies: dict[str, int], spelling: str, frequency: int) -> None:
    if unit_of(spelling) in frequencies:
        raise ValueError(f"the unit {spelling!r} is listed twice")
    frequencies[unit_of(spelling)] = frequency
