"""One side of a snapshot, training or holdout, as frames that know each row's source and length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpus_ops.engine.base import Context
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.store.global_order import Frame
from corpus_ops.store.outputs import Partition, PartitionSet, TokenFile, TokenSet
from corpus_ops.store.pages import LAST_KEY, PageReader
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store

T = TypeVar("T")
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True, kw_only=True)
class TokenizedPartition:
    partition: Partition
    tokens: TokenFile
    source_of_group: NDArray[np.intp]
    first_token: int  # the side's tokens before this partition, in the order of the files


class TokenizedFrame(Frame):
    def __init__(self, store: Store, tokenized: TokenizedPartition, page: int) -> None:
        super().__init__(store, tokenized.partition, page)
        self.tokenized = tokenized

    @cached_property
    def sources(self) -> NDArray[np.intp]:
        """Each row's number among `Side.sources`."""
        return self.tokenized.source_of_group[self.keys["group"]]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """Each row's tokens, with its end token."""
        page = PageReader(self.store, self.tokenized.tokens.lengths).read(self.page, self.page + 1)
        return page.view("<u4").astype(np.int64)

    def read_tokens(self) -> NDArray[np.uint8]:
        return PageReader(self.store, self.tokenized.tokens.file).read(self.page + 1, self.page + 2)


class Side:
    def __init__(self, store: Store, snapshot: SnapshotManifest, holdout: bool) -> None:
        self.is_holdout = holdout
        self.store = store
        self.layout = LAYOUTS[snapshot.token_format]
        self.dtype: np.dtype[Any] = self.layout.dtype(snapshot.tokenizer.vocab_size)
        self.sources = sorted({counts.source for counts in snapshot.counts})
        self.set_count = len(snapshot.outputs)
        self.partitions: list[TokenizedPartition] = []
        self.tokens = 0
        store.prefetch((output.partitions for output in snapshot.outputs), PartitionSet)
        store.prefetch((output.tokens for output in snapshot.outputs), TokenSet)
        # For each frame: its partition and page, and the keys between which its own lie.
        self._places: list[tuple[int, int]] = []
        lows: list[int] = []
        highs: list[int] = []
        for output in snapshot.outputs:
            first_keys = self._add(store.load(output.partitions, PartitionSet), output.tokens, holdout)
            lows += first_keys
            highs += [*first_keys, LAST_KEY][1:]
        self._lows = np.array(lows, np.uint64)
        self._highs = np.array(highs, np.uint64)

    def frames(self, low: int = 0, high: int = LAST_KEY) -> Iterator[TokenizedFrame]:
        """Those that may hold keys from `low` to `high`, both included, in the order of the files."""
        for number in np.flatnonzero((self._lows <= np.uint64(high)) & (self._highs >= np.uint64(low))).tolist():
            partition, page = self._places[number]
            yield TokenizedFrame(self.store, self.partitions[partition], page)

    def survey(self, look: Callable[[TokenizedFrame], T]) -> Iterator[T]:
        """What `look` says of each frame, in order. Several are asked at once where the store is remote."""
        threads = 1 if self.store.is_local else _REQUESTS_AT_ONCE
        context = Context(memory=0, threads=threads, advance=lambda share: None)
        return context.in_order(partial(look, frame) for frame in self.frames())

    def _add(self, partition_set: PartitionSet, token_set: str, holdout: bool) -> list[int]:
        """Returns the first key of each frame."""
        numbers = {source: number for number, source in enumerate(self.sources)}
        source_of_group = np.array([numbers[group.source] for group in partition_set.groups], np.intp)
        first_keys = []
        for number, partition in enumerate(partition_set.partitions):
            if partition.holdout != holdout or not partition.rows:
                continue
            tokens = self.store.load(token_set, TokenSet).file_of(number)
            keys = PageReader(self.store, partition.keys).keys.tolist()
            first_keys += keys
            self._places += [(len(self.partitions), page) for page in range(len(keys))]
            self.partitions.append(
                TokenizedPartition(
                    partition=partition, tokens=tokens, source_of_group=source_of_group, first_token=self.tokens
                )
            )
            self.tokens += tokens.tokens
        return first_keys
