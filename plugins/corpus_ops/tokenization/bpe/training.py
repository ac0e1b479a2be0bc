"""Learns BPE merges from counted words: the most frequent pair wins, and among equals the smallest (left, right).

Training goes in rounds, so that its memory is bounded. Only the best pairs are kept count of, and the places of the
best among those are listed. A round ends when its space is used up or a pair without a list might be the best; if one
without a count might be, all pairs are counted again. Neither budgets nor rounds change the result.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.bpe.training_cells import Row, Words
from corpus_ops.tokenization.bpe.training_loop import CANDIDATE, MERGE, NEIGHBOUR, STATE, merge_until
from corpus_ops.tokenization.bpe.training_pairs import (
    LAST_KEY,
    NO_LIST,
    PAIR,
    Bar,
    best_of,
    count_pairs,
    list_places,
    pairs_in,
    table_of,
)
from corpus_ops.tokenization.tokenizer_json import BYTE_ORDER, bytes_of

Progress = Callable[[int, int], None]

MAX_WORD_BYTES = 4096
_MERGES_PER_REPORT = 1024
_PAIRS_PER_MERGE = 4  # counted at the start of a round; as many again may join them
_LIST_ENTRIES_PER_CELL = 1.25  # real text then takes two rounds


def learn_byte_merges(
    words: Texts,
    counts: NDArray[np.int64],
    vocab_size: int,
    special_tokens: Sequence[str],
    on_progress: Progress | None = None,
) -> tuple[list[bytes], list[tuple[int, int]]]:
    """The tokens and merges that `tokenizers` 0.23 learns from these distinct words.

    Ids go to the special tokens, then to `tokens` in turn; merges are pairs of such ids. As in that library, a byte or
    a merge that spells a special token takes its id, and is then not among `tokens`.
    """
    spellings = [bytes_of(token) or b"" for token in special_tokens]
    spellings += [single for byte in BYTE_ORDER if (single := bytes([byte])) not in spellings]
    if vocab_size < len(spellings):
        raise SettingsError(f"vocab_size must be at least {len(spellings)}: 256 bytes and the special tokens")
    id_of = {spelling: id_ for id_, spelling in enumerate(spellings)}
    alphabet = [id_of[bytes([byte])] for byte in range(256)]
    reserved = [[alphabet[byte] for byte in spelling] for spelling in spellings[: len(special_tokens)]]
    counts = np.where(words.sizes > MAX_WORD_BYTES, 0, counts)
    counted = Words(words.data, words.offsets, counts, np.array(alphabet))
    merges = learn_merges(
        counted, first_id=len(spellings), vocab_size=vocab_size, reserved=reserved, on_progress=on_progress
    )
    pairs = list(zip(merges["left"].tolist(), merges["right"].tolist(), strict=True))
    for (left, right), result in zip(pairs, merges["result"].tolist(), strict=True):
        if result == len(spellings):
            spellings.append(spellings[left] + spellings[right])
    return spellings[len(special_tokens) :], pairs


def training_bytes(word_count: int, word_bytes: int, vocab_size: int = 32768) -> int:
    """An upper estimate of the memory that training adds to that of the words and their counts."""
    return (16 << 20) + 24 * word_count + (10 if vocab_size < 1 << 16 else 12) * word_bytes + 1200 * vocab_size


def learn_merges(
    words: Words,
    first_id: int,
    vocab_size: int,
    reserved: Sequence[Sequence[int]] = (),
    on_progress: Progress | None = None,
) -> NDArray[Any]:
    """The merges, as MERGE records of ids, until the ids reach `vocab_size` or no pair is left.

    Results count up from `first_id`, except that a merge which spells the word `reserved[i]` gets the id i.
    """
    # Each merge removes a letter, which bounds the arrays however large a vocabulary is asked for.
    id_limit = min(vocab_size, first_id + int(words.offsets[-1] - words.offsets[0]))
    floor = _least_final_count(words, id_limit - first_id + len(reserved))
    trainer = _Trainer(Row.of(words, reserved, id_limit), first_id, id_limit, floor)
    while trainer.start_round():
        while trainer.merge_some():
            if on_progress:
                on_progress(trainer.next_id - first_id, vocab_size - first_id)
            if trainer.next_id == id_limit:
                break
    if on_progress:
        on_progress(vocab_size - first_id, vocab_size - first_id)
    return trainer.result()


def _least_final_count(words: Words, merge_count: int) -> int:
    """No merge will count less than this.

    A merge completes one word at most. So one of the `merge_count` most frequent words has a pair left until the end.
    """
    counts = words.counts[(words.counts > 1) & (words.offsets[1:] - words.offsets[:-1] > 1)]
    if not 0 < merge_count <= len(counts):
        return 1
    return int(np.partition(counts, -merge_count)[-merge_count])


class _Trainer:
    def __init__(self, row: Row, first_id: int, id_limit: int, floor: int) -> None:
        self.row = row
        self.id_limit = id_limit
        self.floor = floor
        self.merges = np.zeros(id_limit, MERGE)
        self.neighbours = np.zeros(2 * (id_limit + 1), NEIGHBOUR)
        self.seen = np.zeros(len(self.neighbours) + 1, np.uint32)
        self.states = np.zeros(1, STATE)
        self.state = self.states[0]
        self.state["next_symbol"] = first_id + 1
        self.lists = np.empty(int(len(row.cells) * _LIST_ENTRIES_PER_CELL), np.uint32)
        self.table = np.zeros(0, PAIR)
        self.heap = np.zeros(0, CANDIDATE)

    @property
    def next_id(self) -> int:
        return int(self.state["next_symbol"]) - 1

    def start_round(self) -> bool:
        """False if training is over."""
        if self.next_id == self.id_limit:
            return False
        if self.state["merges"]:
            self.row.shrink()
        self.weights = self.row.block_weights()
        self.state["reserved_end"] = self.row.group_sizes[0]
        pairs, bar = self._best_pairs()
        if not len(pairs):
            return False
        room = _PAIRS_PER_MERGE * self.id_limit
        self._list(pairs, bar, room)
        self.table = table_of(pairs, 2 * (len(pairs) + room))
        self.state["table_used"] = len(pairs)
        self.state["table_total"], self.state["table_key"] = bar
        return True

    def _best_pairs(self) -> tuple[NDArray[Any], Bar]:
        """The pairs to keep count of, best first, and the bar that they reach."""
        most = _PAIRS_PER_MERGE * (self.id_limit - self.next_id + 4)
        bar = int(self.state["table_total"]), int(self.state["table_key"])
        pairs = pairs_in(self.table, bar)
        del self.table, self.heap
        if len(pairs):
            pairs, bar = best_of(pairs, most, bar)
        else:
            pairs, bar = count_pairs(
                self.row.cells, self.weights, symbols=self.next_id + 1, most=most, bar=(self.floor, LAST_KEY)
            )
        return pairs.take(np.lexsort((pairs["key"], -pairs["total"]))), bar

    def _list(self, pairs: NDArray[Any], bar: Bar, room: int) -> None:
        """Fill half of `lists` with the places of the first pairs, and put those in the heap."""
        ends = NO_LIST + 1 + np.cumsum(pairs["places"], dtype=np.int64)
        count = int(np.searchsorted(ends, len(self.lists) // 2)) + 1
        if count < len(pairs):
            pairs = pairs[:count]
            ends = ends[:count]
            bar = pairs["total"][-1], pairs["key"][-1]
        if len(self.lists) < (least := ends[-1] + min(2 * int(pairs["places"][0]), len(self.row.cells))):
            del self.lists
            self.lists = np.empty(least, np.uint32)
        pairs["cursor"] = ends - pairs["places"]
        list_places(self.row.cells, pairs, self.lists)
        self.heap = np.empty(len(pairs) + room, CANDIDATE)
        head = self.heap[: len(pairs)]  # sorted, and so a heap
        head["total"] = pairs["total"]
        head["key"] = pairs["key"]
        head["start"] = pairs["cursor"]
        head["end"] = ends
        self.state["heap_used"] = len(pairs)
        self.state["heap_total"], self.state["heap_key"] = bar
        self.state["lists_used"] = ends[-1]

    def merge_some(self) -> bool:
        """False if the round is over."""
        symbol_limit = min(self.next_id + _MERGES_PER_REPORT, self.id_limit) + 1
        return merge_until(
            cells=self.row.cells,
            widths=self.row.widths,
            weights=self.weights,
            table=self.table,
            heap=self.heap,
            lists=self.lists,
            neighbours=self.neighbours,
            seen=self.seen,
            merges=self.merges,
            states=self.states,
            symbol_limit=symbol_limit,
        )

    def result(self) -> NDArray[Any]:
        merges = self.merges[: self.state["merges"]]
        for field in ("left", "right", "result"):
            merges[field] -= 1  # from symbols to ids
        return merges
