"""Cuts words into units by longest match: the longest unit found anywhere, the leftmost among equals, and so on.

Given single characters as its units, it also spells words for merging and for training.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store
from corpus_ops.texts import Texts
from corpus_ops.tokenization.arrays import Ids, Offsets
from corpus_ops.tokenization.bpe.training_pairs import PAIR, find, key_of, table_of
from corpus_ops.tokenization.characters import SEPARATOR, character_kinds
from corpus_ops.tokenization.splitting.rules import character
from corpus_ops.tokenization.word_bpe.units import END

# A node of the trie over the units' bytes knows the longest unit that its path starts with, and the node of the next
# shorter one. Node b + 1 is byte b; unless that is a unit, it has the byte's own id and a length of 0 characters.
_NODE = np.dtype([("id", np.int32), ("length", np.int32), ("width", np.int32), ("shorter", np.int32)])
_END_BYTE = ord(END)
_COVERED = 0  # in place of a node, for a byte within a chosen unit; its first byte has the negated node


class UnitMatcher:
    """What no unit matches is spelled in bytes, which have the ids from `first_byte_id` on."""

    def __init__(self, unit_ids: Mapping[str, int], first_byte_id: int) -> None:
        nodes = [(0, 0, 0, 0), *((first_byte_id + byte, 0, 1, 0) for byte in range(256))]
        edges: dict[tuple[int, int], int] = {}
        for unit in sorted(unit_ids):  # a unit comes before those that start with it
            path = unit.encode()
            node = shorter = path[0] + 1
            for byte in path[1:]:
                shorter = node
                node = edges.setdefault((shorter, byte), len(nodes))
                if node == len(nodes):
                    nodes.append(nodes[shorter])
            nodes[node] = unit_ids[unit], len(unit), len(path), shorter
        pairs = np.zeros(len(edges), PAIR)
        pairs["key"] = [node << 32 | byte for node, byte in edges]
        pairs["cursor"] = list(edges.values())
        self._edges = table_of(pairs, 4 * len(pairs) + 1)
        self._nodes = np.array(nodes, _NODE)

    def __call__(self, words: Texts) -> tuple[Ids, Offsets]:
        """The ids of each word with its end mark, and their offsets. A run of whitespace gets none."""
        ids = np.empty(words.nbytes + len(words), np.int32)
        offsets = np.zeros(len(words) + 1, np.int64)
        _match(
            words.data,
            words.offsets,
            kinds=character_kinds(),
            edges=self._edges,
            nodes=self._nodes,
            ids=ids,
            offsets=offsets,
        )
        return ids[: offsets[-1]], offsets


@helper
def _deepest(data: Any, at: int, end: int, edges: Any) -> Any:
    """How far the word leads into the trie from `at` on. The end mark stands at `end`."""
    node = np.int64(load(data, at) if at < end else _END_BYTE) + 1
    while at < end:
        at += 1
        edge = find(edges, key_of(node, load(data, at) if at < end else _END_BYTE))
        if not edge.key:
            break
        node = np.int64(edge.cursor)
    return node


@helper
def _choose(nodes: Any, found: Any, start: int, stop: int, length: int) -> int:
    """Take the matches of `length` characters that are still free. Returns the next length to try."""
    next_length = 0
    for at in range(start, stop):
        number = load(found, at)
        if number <= _COVERED:
            continue
        node = nodes[number]
        if node.length == length:
            # What was taken before is no shorter, so it cannot hide between this unit's first and last byte.
            if load(found, at + node.width - 1) > _COVERED:
                for inside in range(at + 1, at + node.width):
                    store(found, inside, _COVERED)
                store(found, at, -number)
                continue
            store(found, at, node.shorter)
            node = nodes[node.shorter]
        next_length = max(next_length, node.length)
    return next_length


@kernel
def _match(data: Any, bounds: Any, kinds: Any, edges: Any, nodes: Any, ids: Any, offsets: Any) -> None:
    count = 0
    for word in range(len(bounds) - 1):
        start, end = bounds[word], bounds[word + 1]
        if start < end and not character(data, start, end, kinds)[0] & SEPARATOR:
            # Until the word is done, its place in `ids` holds a node for each of its bytes.
            first = count
            stop = count + end - start + 1
            length = 0
            for at in range(start, end + 1):
                node = _deepest(data, at, end, edges)
                store(ids, first + at - start, node)
                length = max(length, nodes[node].length)
            while length > 1:
                length = _choose(nodes, ids, first, stop, length)
            at = first
            while at < stop:
                unit = nodes[abs(load(ids, at))]
                store(ids, count, unit.id)
                count += 1
                at = at + unit.width
        offsets[word + 1] = count
