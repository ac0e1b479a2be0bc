"""A published corpus, as Python sees it."""

import operator
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import SettingsError
from corpus_ops.snapshot import streams
from corpus_ops.snapshot.begin_token import begin_id_of
from corpus_ops.snapshot.dataset import SequenceDataset
from corpus_ops.snapshot.finding import SNAPSHOT_ID, existing_store, find_snapshot, snapshot_returned
from corpus_ops.snapshot.packing import pack
from corpus_ops.snapshot.sides import Side
from corpus_ops.store import layout
from corpus_ops.store.kinds import File
from corpus_ops.store.outputs import PartitionSet, TokenSet
from corpus_ops.store.pages import PageReader
from corpus_ops.store.snapshots import SnapshotManifest, describe, reasons_in_order
from corpus_ops.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

    from corpus_ops.tokenization import Tokenizer


class Snapshot:
    """It never changes, whatever happens to its tag. All that it reads is checked, but for the tokens of `dataset`."""

    def __init__(self, store: Store, artifact: str) -> None:
        self._store = store
        self._artifact = artifact
        self._manifest = store.load(artifact, SnapshotManifest)
        self.id: str = self._manifest.id
        self.corpus: str = self._manifest.corpus
        self.uri: str = store.url(artifact)
        self.vocab_size: int = self._manifest.tokenizer.vocab_size
        self.end_id: int = self._manifest.tokenizer.end_id

    @classmethod
    def open(
        cls, store: str | os.PathLike[str], tag: str = LATEST, *, corpus: str | None = None, conn_id: str | None = None
    ) -> Self:
        """Open a tag or a snapshot id of a store; or, given a snapshot's URI or what `PublishOperator` returned, that.

        `corpus` is needed where the store holds several.
        """
        root = os.fspath(store)
        if match := re.fullmatch(rf"(.+)/({layout.CORPORA}/[^/]+/runs/[^/]+\.json)", root):
            opened = existing_store(match[1], conn_id)
            return cls(opened, snapshot_returned(opened, match[2]))
        if match := re.fullmatch(rf"(.+)/{SnapshotManifest.folder}/({SNAPSHOT_ID})/?", root):
            root, tag = match.groups()
        opened = existing_store(root, conn_id)
        return cls(opened, find_snapshot(opened, corpus, tag))

    def __repr__(self) -> str:
        return f"<Snapshot {self.id} of {self.corpus}: {self.counts['kept']:,} documents, {self.tokens:,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        """For the worker processes of a data loader."""
        return type(self), (self._store, self._artifact)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The counts and files that `corpus-ops run --json` prints."""
        return describe(self._store, self._manifest)

    @property
    def counts(self) -> dict[str, Any]:
        return self.summary["documents"]

    @property
    def tokens(self) -> int:
        return self.summary["tokens"]

    @property
    def partitions(self) -> list[str]:
        return self.summary["partitions"]

    @property
    def token_files(self) -> list[str]:
        return self.summary["token_files"]

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from corpus_ops.tokenization import load_tokenizer

        file = self._manifest.tokenizer.file
        return load_tokenizer(self._store.read_file(file), self._store.url(file.path))

    def documents(
        self,
        *,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        cycle: bool = False,
        holdout: bool = False,
        with_source: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """`{"text", "meta"}` rows in the shuffle order of the whole corpus. `with_source` adds `"source"`.

        The ranks take rows in turn. To resume, pass as `start` how many this rank has had.
        """
        portion = streams.Portion(rank, world_size, start, cycle, holdout)
        return streams.documents(self._store, self._partition_sets, portion, with_source)

    def dataset(
        self,
        sequence_length: int,
        seed: int = 0,
        *,
        epoch: int = 0,
        epochs: int = 1,
        mix: Mapping[str, float] | None = None,
        tokens: str | float | None = None,
        begin_token: str | None = None,
        boundaries: bool = False,
        holdout: bool = False,
    ) -> SequenceDataset:
        """Sequences of `input_ids` and `labels` by index, shuffled across the corpus anew for each epoch.

        It holds `epochs` epochs in turn, from number `epoch` on. `mix`, `tokens` and `begin_token` mean what they do
        in an export. `boundaries` adds `position_ids`, which start again at each document.
        """
        side = Side(self._store, self._manifest, holdout)
        begin_id = begin_id_of(self._store, self._manifest.tokenizer, begin_token)
        return SequenceDataset(
            pack(side, end_id=self.end_id, mix=mix, tokens=tokens, begin_id=begin_id),
            sequence_length=sequence_length,
            seed=seed,
            epochs=range(epoch, epoch + epochs),
            boundary_id=self.end_id if boundaries else None,
        )

    def batches(
        self,
        sequence_length: int,
        batch_size: int = 1,
        *,
        rank: int = 0,
        world_size: int = 1,
        start: int = 0,
        cycle: bool = False,
        holdout: bool = False,
    ) -> Iterator[NDArray[np.int64]]:
        """Arrays of shape (batch_size, sequence_length), cut from the tokens of `documents()` with their end tokens.

        The ranks take batches in turn, and each gets as many. To resume, pass as `start` how many this rank has had.
        """
        sequence_length, batch_size = operator.index(sequence_length), operator.index(batch_size)
        if min(sequence_length, batch_size) < 1:
            raise SettingsError(f"sequence_length and batch_size must be positive, not {sequence_length}, {batch_size}")
        portion = streams.Portion(rank, world_size, start, cycle, holdout)
        return streams.batches(
            self._store, self._partition_sets, self._token_sets, (batch_size, sequence_length), portion
        )

    def token_arrays(self, *, holdout: bool = False) -> Sequence[NDArray[Any]]:
        """The ids of each token file as a read-only memory map. A file is checked, and mapped, when it is asked for."""
        files = [(file.file, each.dtype) for each in self._token_sets for file in each.files if file.holdout == holdout]
        return _TokenArrays(self._store, files)

    def stats(self) -> "pd.DataFrame":
        """A row for each drop and source."""
        import pandas as pd

        before = "drop", "source", "weight", "files", "read", "kept", "holdout"
        after = "repaired", "copies", "train_bytes", "holdout_bytes", "tokens", "holdout_tokens"
        reasons = reasons_in_order(step.name for step in self._manifest.steps)
        rows = [
            [
                *(getattr(counts, name) for name in before),
                *(counts.dropped.get(reason, 0) for reason in reasons),
                *(getattr(counts, name) for name in after),
            ]
            for counts in self._manifest.counts
        ]
        return pd.DataFrame(rows, columns=[*before, *reasons, *after])

    @property
    def _partition_sets(self) -> list[PartitionSet]:
        return [self._store.load(output.partitions, PartitionSet) for output in self._manifest.outputs]

    @property
    def _token_sets(self) -> list[TokenSet]:
        return [self._store.load(output.tokens, TokenSet) for output in self._manifest.outputs]


class _TokenArrays(Sequence[NDArray[Any]]):
    def __init__(self, store: Store, files: list[tuple[File, str]]) -> None:
        self._store = store
        self._files = files

    def __len__(self) -> int:
        return len(self._files)

    @overload
    def __getitem__(self, index: int) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> NDArray[Any] | Self:
        if isinstance(index, slice):
            return type(self)(self._store, self._files[index])
        file, dtype = self._files[index]
        header_bytes = PageReader(self._store, file).offset(1)
        with self._store.open_file(file) as opened:
            return np.memmap(opened, dtype, "r", header_bytes)
