"""Finds the parts of a supervised fastText file (.bin or .ftz), and checks that they fit together.

In order, the file holds its settings, its words, its labels, the buckets that pruning kept, the input matrix and
the output matrix. Kernels trust every size and position that is checked here.
"""

import re
import struct
from dataclasses import dataclass
from typing import Any

from corpus_ops.errors import InputError

LABEL_PREFIX = b"__label__"
HIERARCHICAL, NEGATIVE_SAMPLING, SOFTMAX, ONE_VS_ALL = 1, 2, 3, 4
CENTROIDS = 256
MOST_ENTRIES = 2**25 - 1  # words and labels; fastText itself has room for 30 million
LONGEST_GRAM = 64  # in characters or words; it keeps the time linear

_MAGIC = struct.pack("<i", 793712314)
_WITHOUT_SUBWORDS, _NEWEST = 11, 12  # versions of the format
_SUPERVISED = 3
_LABEL = re.compile(rb"([^\0]*+)\0(.{8})\x01", re.DOTALL)


@dataclass(frozen=True)
class Dense:
    rows: int
    values_at: int


@dataclass(frozen=True)
class Quantized:
    """A row is cut into `parts` of `part_size` columns, the last perhaps shorter. A byte names each part's centroid."""

    rows: int
    parts: int
    part_size: int
    codes_at: int
    centroids_at: int
    norm_codes_at: int | None  # a byte for each row, followed by the norms that they name
    norms_at: int | None


@dataclass(frozen=True)
class ModelFile:
    dimensions: int
    loss: int
    buckets: int
    word_gram: int
    shortest_subword: int
    longest_subword: int
    words: int
    words_at: int
    labels: list[str]
    label_counts: list[int]
    kept_buckets: int | None  # None unless pruned
    kept_buckets_at: int
    input: Dense | Quantized
    output: Dense | Quantized


def read_model_file(buffer: Any, name: str) -> ModelFile:
    with memoryview(buffer) as view, view.cast("B") as data:
        if data[:4] != _MAGIC:
            raise InputError(f"{name} is not a fastText model (.bin or .ftz): it starts with {bytes(data[:24])!r}")
        return _Parser(data, name).model_file()


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is a damaged fastText model: {cause}")


class _Parser:
    def __init__(self, data: memoryview, name: str) -> None:
        self._data = data
        self._name = name
        self._at = len(_MAGIC)

    def model_file(self) -> ModelFile:
        (version,) = self._read("<i")
        if version not in (_WITHOUT_SUBWORDS, _NEWEST):
            raise InputError(f"{self._name} has version {version} of fastText's format; only 11 and 12 can be read")
        dimensions, word_gram, loss, kind, buckets, shortest, longest = self._read("<i16x6i12x")
        if kind != _SUPERVISED:
            raise InputError(f"{self._name} holds word vectors, not a classifier: it was not trained as supervised")
        longest = 0 if version == _WITHOUT_SUBWORDS else max(longest, 0)
        if max(longest, word_gram) > LONGEST_GRAM:
            raise InputError(f"{self._name} uses n-grams longer than {LONGEST_GRAM}, which is the limit")
        self._check(dimensions > 0 and HIERARCHICAL <= loss <= ONE_VS_ALL, "its settings are impossible")
        self._check(buckets >= (longest > 0 or word_gram > 1), "it has no buckets for its n-grams")

        entries, words, label_count, kept_buckets = self._read("<3i8xq")
        self._check(words >= 0 and label_count > 0, "it has no labels")
        self._check(
            entries == words + label_count <= MOST_ENTRIES and kept_buckets >= -1, "its dictionary's sizes disagree"
        )
        words_at = self._at
        self._match(re.compile(rb"(?:[^\0]*+\0.{8}\0){%d}+" % words, re.DOTALL))
        labels = [self._match(_LABEL) for _ in range(label_count)]
        kept_buckets_at = self._skip(8 * max(kept_buckets, 0))
        with self._data[kept_buckets_at : self._at] as pairs:
            fit = all(0 <= old < buckets and 0 <= new < kept_buckets for old, new in struct.iter_unpack("<2i", pairs))
        self._check(fit, "a pruned bucket is out of range")

        (quantized,) = self._read("<?")
        input_matrix = self._matrix(quantized, words + (buckets if kept_buckets < 0 else kept_buckets), dimensions)
        (quantized_output,) = self._read("<?")
        output_matrix = self._matrix(quantized and quantized_output, label_count, dimensions)
        return ModelFile(
            dimensions=dimensions,
            loss=loss,
            buckets=buckets,
            word_gram=max(word_gram, 1),
            shortest_subword=shortest,
            longest_subword=longest,
            words=words,
            words_at=words_at,
            labels=[label.removeprefix(LABEL_PREFIX).decode(errors="backslashreplace") for label, _ in labels],
            label_counts=[int.from_bytes(count, "little") for _, count in labels],
            kept_buckets=None if kept_buckets < 0 else kept_buckets,
            kept_buckets_at=kept_buckets_at,
            input=input_matrix,
            output=output_matrix,
        )

    def _matrix(self, quantized: bool, rows: int, columns: int) -> Dense | Quantized:
        has_norms = quantized and self._read("<?")[0]
        self._check(self._read("<2q") == (rows, columns), "a matrix does not fit the dictionary")
        if not quantized:
            return Dense(rows, self._skip(4 * rows * columns))
        (code_bytes,) = self._read("<I")
        codes_at = self._skip(code_bytes)
        parts, part_size, centroids_at = self._quantizer(columns)
        self._check(code_bytes == rows * parts, "a matrix does not fit its quantizer")
        norm_codes_at = self._skip(rows) if has_norms else None
        norms_at = self._quantizer(1)[2] if has_norms else None
        return Quantized(rows, parts, part_size, codes_at, centroids_at, norm_codes_at, norms_at)

    def _quantizer(self, columns: int) -> tuple[int, int, int]:
        total, parts, part_size, last_size = self._read("<4i")
        fits = parts > 0 and 0 < last_size <= part_size and (parts - 1) * part_size + last_size == total == columns
        self._check(fits, "a quantizer's sizes disagree")
        return parts, min(part_size, columns), self._skip(4 * CENTROIDS * columns)

    def _match(self, pattern: re.Pattern[bytes]) -> tuple[bytes, ...]:
        match = pattern.match(self._data, self._at)
        if match is None:
            raise damaged(self._name, "its dictionary is cut short or garbled")
        self._at = match.end()
        return match.groups()

    def _read(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self._data, self._skip(struct.calcsize(layout)))

    def _skip(self, size: int) -> int:
        """Returns where the skipped bytes start."""
        self._check(self._at + size <= len(self._data), f"it is cut short at {len(self._data):,} bytes")
        self._at += size
        return self._at - size

    def _check(self, holds: bool, cause: str) -> None:
        if not holds:
            raise damaged(self._name, cause)
