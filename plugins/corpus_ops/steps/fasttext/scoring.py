"""From documents' vectors to scores. As in fastText, each probability has 1e-5 added, so a score can pass 1."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.jit import helper, kernel
from corpus_ops.jit.intrinsics import load, store

BEST = -1  # in place of a label's number
_FLOOR = 1e-5
_SIGMOID_REACH, _SIGMOID_STEPS = np.float32(8), np.float32(32)  # fastText's table: from -8 to 8, 32 steps to a unit


class FlatOutput:
    """A row of weights for each label: softmax, or else a sigmoid for each."""

    def __init__(self, weights: NDArray[np.float32], softmax: bool) -> None:
        self._by_column = np.ascontiguousarray(weights.T)
        self._softmax = softmax

    def judge(self, vectors: NDArray[np.float32], labels: NDArray[np.int64], scores: NDArray[np.float32]) -> None:
        """Score each vector's label, after replacing BEST with the likeliest."""
        values = np.empty(self._by_column.shape[1], np.float32)
        _judge_flat(vectors, self._by_column, self._softmax, values, labels, scores)


class TreeOutput:
    """Hierarchical softmax. The labels are the leaves of a Huffman tree, and each fork has a row of weights."""

    def __init__(self, weights: NDArray[np.float32], counts: list[int]) -> None:
        self._weights = weights
        self._children = _huffman_tree(counts)
        self._parents = np.empty(self._children.size, np.int64)
        self._parents[self._children.ravel()] = len(counts) + np.arange(self._children.size) // 2

    def judge(self, vectors: NDArray[np.float32], labels: NDArray[np.int64], scores: NDArray[np.float32]) -> None:
        stack = np.empty(len(self._weights), np.int64), np.empty(len(self._weights), np.float64)
        _judge_tree(vectors, self._weights, self._children, self._parents, *stack, labels, scores)


def _huffman_tree(label_counts: list[int]) -> NDArray[np.int64]:
    """The left and right child of each fork. Labels come by falling count, and forks are numbered after them."""
    counts = list(label_counts)
    leaf, fork = len(counts) - 1, len(counts)
    children = []
    for _ in label_counts[1:]:
        for _side in range(2):
            if leaf >= 0 and (fork == len(counts) or counts[leaf] < counts[fork]):
                children.append(leaf)
                leaf -= 1
            else:
                children.append(fork)
                fork += 1
        counts.append(counts[children[-2]] + counts[children[-1]])
    return np.array(children, np.int64).reshape(-1, 2)


@helper
def _sigmoid(value: Any) -> float:
    return 1 / (1 + math.exp(-np.float64(value)))


@helper
def _stepped_sigmoid(value: Any) -> float:
    if abs(value) > _SIGMOID_REACH:
        return 1.0 if value > 0 else 0.0
    return _sigmoid(np.floor((value + _SIGMOID_REACH) * _SIGMOID_STEPS) / _SIGMOID_STEPS - _SIGMOID_REACH)


@helper
def _softmax(values: Any) -> None:
    highest = values[0]
    for value in values:
        highest = max(highest, value)
    total = 0.0
    for label in range(len(values)):
        values[label] = math.exp(values[label] - highest)
        total += values[label]
    for label in range(len(values)):
        values[label] /= total


@kernel
def _judge_flat(vectors: Any, by_column: Any, softmax: bool, values: Any, labels: Any, scores: Any) -> None:
    for document in range(len(vectors)):
        for label in range(len(values)):
            store(values, label, 0)
        for column in range(len(by_column)):
            factor, weights = vectors[document, column], by_column[column]
            for label in range(len(values)):
                store(values, label, load(values, label) + factor * load(weights, label))
        if softmax:
            _softmax(values)
        else:
            for label in range(len(values)):
                values[label] = _stepped_sigmoid(values[label])
        if labels[document] == BEST:
            labels[document] = 0
            for label in range(len(values)):
                if values[label] >= values[labels[document]]:  # fastText gives a tie to the later label
                    labels[document] = label
        scores[document] = values[labels[document]] + _FLOOR


@helper
def _chance_of_right(vector: Any, weights: Any) -> float:
    product = np.float32(0)
    for column in range(len(vector)):
        product += load(vector, column) * load(weights, column)
    return _sigmoid(product)


@helper
def _likeliest_leaf(vector: Any, weights: Any, children: Any, nodes: Any, chances: Any) -> int:
    """Depth first and left first, passing over whatever is already less likely than the best leaf."""
    leaves = len(weights)
    best, best_chance = 0, 0.0
    nodes[0], chances[0] = 2 * leaves - 2, 1.0
    waiting = 1
    while waiting:
        waiting -= 1
        node, chance = nodes[waiting], chances[waiting]
        if chance < max(best_chance, _FLOOR / leaves):
            continue
        if node < leaves:
            best, best_chance = node, chance
        else:
            right = _chance_of_right(vector, weights[node - leaves])
            nodes[waiting], chances[waiting] = children[node - leaves, 1], chance * (right + _FLOOR)
            nodes[waiting + 1], chances[waiting + 1] = children[node - leaves, 0], chance * (1 - right + _FLOOR)
            waiting += 2
    return best


@kernel
def _judge_tree(
    vectors: Any, weights: Any, children: Any, parents: Any, nodes: Any, chances: Any, labels: Any, scores: Any
) -> None:
    for document in range(len(vectors)):
        vector = vectors[document]
        if labels[document] == BEST:
            labels[document] = _likeliest_leaf(vector, weights, children, nodes, chances)
        node, chance = labels[document], 1.0
        while node < len(parents):  # the root is the last node, and has no parent
            fork = parents[node] - len(weights)
            right = _chance_of_right(vector, weights[fork])
            chance *= (right if children[fork, 1] == node else 1 - right) + _FLOOR
            node = parents[node]
        scores[document] = chance
