"""A model's matrices, and the sum of the rows that some features name.

A feature is a word's number, or the count of words plus the bucket of an n-gram.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import count_ones, load, store
from corpus_ops.steps.fasttext.lanes import LANES, add_lanes
from corpus_ops.steps.fasttext.model_file import CENTROIDS, Dense, ModelFile, Quantized

EXPANDED_BYTES = 32 << 20  # a quantized matrix up to this size is decoded once, in each worker
_ROWS_AT_ONCE = 64  # enough to wait for memory side by side, and few enough to stay in the cache
_CACHE_LINE = 64


class Pruning(NamedTuple):
    """The n-th feature that pruning kept has the row `rows[n]`. All three are empty if nothing was pruned."""

    kept: NDArray[np.uint64]  # a bit for each feature
    kept_before: NDArray[np.int32]  # for each 64 features
    rows: NDArray[np.int32]


class InputMatrix(NamedTuple):
    """Rows of float32, or of codes if there are centroids. LANES values may be read from any place in a row."""

    data: NDArray[np.uint8]
    row_bytes: int
    columns: int
    part_size: int
    centroids: NDArray[np.float32]  # a row for each code, with its centroid of every part
    norm_codes: NDArray[np.uint8]  # empty if the rows are not scaled
    norms: NDArray[np.float32]


def read_pruning(file: NDArray[np.uint8], layout: ModelFile) -> Pruning:
    if layout.kept_buckets is None:
        return Pruning(np.empty(0, np.uint64), np.empty(0, np.int32), np.empty(0, np.int32))
    pairs = np.frombuffer(file, "<i4", 2 * layout.kept_buckets, layout.kept_buckets_at).reshape(-1, 2)
    buckets, places = np.unique(pairs[:, 0], return_index=True)
    features = np.concatenate([np.arange(layout.words), layout.words + buckets.astype(np.int64)])
    rows = np.concatenate([np.arange(layout.words), layout.words + pairs[places, 1]])
    kept = np.zeros((layout.words + layout.buckets) // 64 + 1, np.uint64)
    np.bitwise_or.at(kept, features // 64, np.uint64(1) << (features % 64).astype(np.uint64))
    counts = np.bitwise_count(kept)
    return Pruning(kept, np.cumsum(counts, dtype=np.int32) - counts, rows.astype(np.int32))


def read_input(file: NDArray[np.uint8], stored: Dense | Quantized, columns: int) -> InputMatrix:
    size = 4 * stored.rows * columns
    if isinstance(stored, Quantized) and size > EXPANDED_BYTES:
        codes = file[stored.codes_at :]
        return InputMatrix(codes, stored.parts, columns, stored.part_size, *_code_book(file, stored, columns))
    if isinstance(stored, Dense) and stored.values_at + size + 4 * LANES <= len(file):
        data = file[stored.values_at :]
    else:
        room = np.zeros(size + 4 * LANES + _CACHE_LINE, np.uint8)
        data = room[-room.ctypes.data % _CACHE_LINE :]
        data[:size] = expand(file, stored, columns).view(np.uint8).ravel()
        data.flags.writeable = False  # like the file, so that the kernel is compiled once
    return InputMatrix(data, 4 * columns, columns, 0, np.empty((0, 0), np.float32), file[:0], np.empty(0, np.float32))


def expand(file: NDArray[np.uint8], stored: Dense | Quantized, columns: int) -> NDArray[np.float32]:
    if isinstance(stored, Dense):
        return _floats(file, stored.values_at, stored.rows * columns).reshape(-1, columns)
    centroids, norm_codes, norms = _code_book(file, stored, columns)
    codes = np.frombuffer(file, np.uint8, stored.rows * stored.parts, stored.codes_at).reshape(-1, stored.parts)
    values = np.ascontiguousarray(centroids[codes[:, np.arange(columns) // stored.part_size], np.arange(columns)])
    if len(norm_codes):
        with np.errstate(all="ignore"):  # a weight that is not finite is reported when it reaches a score
            values *= norms[norm_codes, None]
    return values


def _floats(file: NDArray[np.uint8], at: int, count: int) -> NDArray[np.float32]:
    return np.frombuffer(file, np.float32, count, at).copy()


def _code_book(
    file: NDArray[np.uint8], stored: Quantized, columns: int
) -> tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.float32]]:
    values = _floats(file, stored.centroids_at, CENTROIDS * columns)
    parts = np.split(values, CENTROIDS * np.arange(stored.part_size, columns, stored.part_size))
    centroids = np.hstack([part.reshape(CENTROIDS, -1) for part in parts])
    if stored.norm_codes_at is None or stored.norms_at is None:
        return centroids, file[:0], np.empty(0, np.float32)
    return centroids, file[stored.norm_codes_at :][: stored.rows], _floats(file, stored.norms_at, CENTROIDS)


@helper
def _to_rows(features: Any, count: int, pruning: Any) -> int:
    """Replace the features by their rows, and drop those that have none."""
    left: Any = 0
    for index in range(count):
        feature = load(features, index)
        store(features, left, feature)
        left += np.int64(load(pruning.kept, feature >> 6) >> np.uint64(feature & 63)) & 1
    for index in range(left):
        feature = load(features, index)
        earlier = load(pruning.kept, feature >> 6) & (np.uint64(1) << np.uint64(feature & 63)) - np.uint64(1)
        store(features, index, load(pruning.rows, load(pruning.kept_before, feature >> 6) + count_ones(earlier)))
    return left


@helper
def _add_dense(rows: Any, count: int, matrix: Any, total: Any) -> None:
    for index in range(count):
        store(rows, index, load(rows, index) * matrix.row_bytes)
    for first in range(0, count, _ROWS_AT_ONCE):
        for column in range(0, matrix.columns, LANES):
            add_lanes(total, column, matrix.data, rows, first, min(first + _ROWS_AT_ONCE, count))


@helper
def _add_quantized(rows: Any, count: int, matrix: Any, total: Any) -> None:
    for index in range(count):
        row = load(rows, index)
        norm = load(matrix.norms, load(matrix.norm_codes, row)) if len(matrix.norms) else np.float32(1)
        column = 0
        for part in range(matrix.row_bytes):
            centroid = load(matrix.data, row * matrix.row_bytes + part) * matrix.columns
            stop = min(column + matrix.part_size, matrix.columns)
            while column < stop:
                store(total, column, load(total, column) + norm * load(matrix.centroids, centroid + column))
                column += 1


@helper
def add_features(features: Any, count: int, pruning: Any, matrix: Any, total: Any) -> int:
    """Add the rows of `features[:count]` to `total` in order, and count them. This overwrites the features."""
    if len(pruning.kept):
        count = _to_rows(features, count, pruning)
    if len(matrix.centroids):
        _add_quantized(features, count, matrix, total)
    else:
        _add_dense(features, count, matrix, total)
    return count
