"""Learns BPE merges from counted words: the most frequent pair wins, and among equals the smallest (left, right).

Training goes in rounds. Each lists the places of the most frequent pairs, as many as fit in a fixed budget, and merges
until that space is used up or a pair without a list might be the best. Neither budget nor rounds change the result.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.errors import SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization.tokenizer_json import BYTE_ORDER, bytes_of
from corpus_ops.tokenization.training_cells import Row, Words
from corpus_ops.tokenization.training_loop import CANDIDATE, MERGE, NEIGHBOUR, STATE, merge_until
from corpus_ops.tokenization.training_pairs import NO_LIST, count_pairs, list_places, pairs_in, table_of

Progress = Callable[[int, int], None]

MAX_WORD_BYTES = 4096
_MERGES_PER_REPORT = 1024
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
    merges = learn_merges(counted, len(spellings), vocab_size, reserved, on_progress)
    pairs = list(zip(merges["left"].tolist(), merges["right"].tolist(), strict=True))
    for (left, right), result in zip(pairs, merges["result"].tolist(), strict=True):
        if result == len(spellings):
            spellings.append(spellings[left] + spellings[right])
    return spellings[len(special_tokens) :], pairs


def training_bytes(word_count: int, word_bytes: int) -> int:
    """An upper estimate of the memory that training adds to that of the words and their counts."""
    return (64 << 20) + 32 * word_count + 8 * word_bytes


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
        self.row, self.id_limit = row, id_limit
        self.merges = np.zeros(id_limit, MERGE)
        self.neighbours = np.zeros(2 * (id_limit + 1), NEIGHBOUR)
        self.seen = np.zeros(len(self.neighbours) + 1, np.uint32)
        self.states = np.zeros(1, STATE)
        self.state = self.states[0]
        self.state["next_symbol"], self.state["floor"] = first_id + 1, floor
        self.lists = np.empty(int(len(row.cells) * _LIST_ENTRIES_PER_CELL), np.uint32)
        self.table: NDArray[Any] | None = None

    @property
    def next_id(self) -> int:
        return int(self.state["next_symbol"]) - 1

    def start_round(self) -> bool:
        """List the best pairs anew. False if training is over."""
        row, state = self.row, self.state
        if self.next_id == self.id_limit:
            return False
        if self.table is None:
            pairs = count_pairs(row.cells, row.block_weights(), int(state["floor"]))
        else:
            pairs, self.table = pairs_in(self.table, int(state["floor"])), None
            row.shrink()
        if not len(pairs):
            return False
        listed = _best_pairs(pairs, len(self.lists) // 2)
        ends = NO_LIST + 1 + np.cumsum(listed["places"], dtype=np.int64)
        listed["cursor"] = ends - listed["places"]
        if len(self.lists) < (least := ends[-1] + 2 * int(listed["places"].max())):
            self.lists = np.empty(least, np.uint32)
        list_places(row.cells, listed, self.lists)

        room = min(8 * self.id_limit, 2 * len(row.cells)) + len(pairs) // 2
        self.heap = np.empty(len(listed) + room, CANDIDATE)
        head = self.heap[: len(listed)]  # sorted, and so a heap
        head["total"], head["key"], head["start"], head["end"] = listed["total"], listed["key"], listed["cursor"], ends
        self.table = table_of(pairs, 2 * (len(pairs) + room))
        self.weights = row.block_weights()
        state["list_floor"] = listed["total"][-1] if len(listed) < len(pairs) else state["floor"]
        state["table_used"], state["heap_used"], state["lists_used"] = len(pairs), len(listed), ends[-1]
        state["reserved_end"] = row.group_sizes[0]
        return True

    def merge_some(self) -> bool:
        """False if the round is over."""
        symbol_limit = min(self.next_id + _MERGES_PER_REPORT, self.id_limit) + 1
        row = self.row.cells, self.row.widths, self.weights
        index = self.table, self.heap, self.lists
        return bool(merge_until(*row, *index, self.neighbours, self.seen, self.merges, self.states, symbol_limit))

    def result(self) -> NDArray[Any]:
        merges = self.merges[: self.state["merges"]]
        for field in ("left", "right", "result"):
            merges[field] -= 1  # from symbols to ids
        return merges


def _best_pairs(pairs: NDArray[Any], place_budget: int) -> NDArray[Any]:
    """The best pairs in order, until their places reach the budget; then all that count as much as the last."""
    by_total = np.argsort(-pairs["total"])
    last = min(int(np.searchsorted(np.cumsum(pairs["places"][by_total]), place_budget)), len(pairs) - 1)
    best = pairs[pairs["total"] >= pairs["total"][by_total[last]]]
    return best[np.lexsort((best["key"], -best["total"]))]
