"""Sequences by index, for any data loader. It imports no torch."""

import operator

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.snapshot.packing import PackedFiles, PackedSelection
from corpus_ops.snapshot.permutation import Permutation

IGNORED_LABEL = -100  # what PyTorch's cross entropy skips


class SequenceDataset:
    """`dataset[i]` follows from the snapshot, the arguments and `i` alone. `Snapshot.dataset` makes one.

    It has no `set_epoch`: a loader's running workers would not see the change, and Hugging Face's Trainer calls such
    a method only when it resumes, which would give the resumed job other sequences.
    """

    def __init__(
        self,
        packed: PackedFiles | PackedSelection,
        *,
        sequence_length: int,
        seed: int,
        epochs: range,
        boundary_id: int | None,
    ) -> None:
        self._packed = packed
        self._sequence_length = operator.index(sequence_length)
        self._seed = operator.index(seed)
        self._epochs = epochs
        self._boundary_id = boundary_id
        if min(self._sequence_length, len(epochs)) < 1:
            raise SettingsError("sequence_length and epochs must be positive")
        self._per_epoch = packed.tokens // self._sequence_length
        if not self._per_epoch:
            raise SettingsError(f"there are {packed.tokens:,} tokens, too few for a sequence of {sequence_length:,}")
        self._orders: dict[int, Permutation] = {}

    def __len__(self) -> int:
        return self._per_epoch * len(self._epochs)

    def __getitem__(self, index: int) -> dict[str, NDArray[np.int64]]:
        index, length = operator.index(index), len(self)
        if not -length <= index < length:
            raise IndexError(f"there is no sequence {index:,} among {length:,}")
        epoch, place = divmod(index % length, self._per_epoch)
        epoch += self._epochs.start
        if epoch not in self._orders:
            self._orders[epoch] = Permutation(self._per_epoch, self._seed, epoch)
        start = self._orders[epoch][place] * self._sequence_length
        pieces: list[bytes | bytearray] = []
        self._packed.read(start, start + self._sequence_length, pieces)
        ids = np.frombuffer(b"".join(pieces), self._packed.dtype).astype(np.int64)
        item = {"input_ids": ids, "labels": ids.copy()}
        if self._boundary_id is not None:
            firsts = (ids[:-1] == self._boundary_id).nonzero()[0] + 1
            item["labels"][firsts] = IGNORED_LABEL  # nothing that the model may see foretells them
            item["position_ids"] = _positions(len(ids), firsts)
        return item


def _positions(length: int, firsts: NDArray[np.intp]) -> NDArray[np.int64]:
    starts = np.zeros(length, np.int64)
    starts[firsts] = firsts
    return np.arange(length) - np.maximum.accumulate(starts)
