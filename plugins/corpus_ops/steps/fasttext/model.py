"""A supervised fastText model, used in place in its file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_ops.steps.fasttext.embedding import Embedder
from corpus_ops.steps.fasttext.matrices import expand
from corpus_ops.steps.fasttext.model_file import HIERARCHICAL, SOFTMAX, damaged, read_model_file
from corpus_ops.steps.fasttext.scoring import BEST, FlatOutput, TreeOutput
from corpus_ops.texts import Texts

_VECTOR_BYTES = 1 << 20  # at a time


class FastTextModel:
    """Gives the library's labels and scores for documents whose line feeds are spaces. Threads may share one.

    `buffer` holds the file, and must stay open. With a memory map, all processes share one copy of the input matrix.
    `name` is for messages.
    """

    def __init__(self, buffer: Any, name: str) -> None:
        layout = read_model_file(buffer, name)
        file = np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)
        weights = expand(file, layout.output, layout.dimensions)
        self.labels = layout.labels
        self._name = name
        self._check_finite(weights)
        self._documents_at_once = max(1, _VECTOR_BYTES // (4 * layout.dimensions))
        self._embedder = Embedder(file, layout)
        self._output: TreeOutput | FlatOutput
        if layout.loss == HIERARCHICAL:
            self._output = TreeOutput(weights, layout.label_counts)
        else:
            self._output = FlatOutput(weights, softmax=layout.loss == SOFTMAX)

    def best(self, texts: Texts) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """For each document, the number of its likeliest label in `labels`, and that label's score."""
        return self._judge(texts, BEST)

    def score(self, texts: Texts, label_number: int) -> NDArray[np.float32]:
        if not 0 <= label_number < len(self.labels):
            raise IndexError(f"{self._name} has no label number {label_number}")
        return self._judge(texts, label_number)[1]

    def _judge(self, texts: Texts, label_number: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        labels = np.full(len(texts), label_number, np.int64)
        scores = np.empty(len(texts), np.float32)
        for start in range(0, len(texts), self._documents_at_once):
            stop = start + self._documents_at_once
            vectors = self._embedder.embed(texts.slice(start, stop))
            self._check_finite(vectors)
            self._output.judge(vectors, labels[start:stop], scores[start:stop])
        self._check_finite(scores)
        return labels, scores

    def _check_finite(self, values: NDArray[np.float32]) -> None:
        if not np.isfinite(values).all():
            raise damaged(self._name, "some of its weights are not finite numbers")
