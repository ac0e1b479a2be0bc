"""Trains a tiny language model on a snapshot, in NumPy: it predicts each token from the one before.

python examples/tiny_language_model.py STORE [--corpus NAME] [--steps 200]
"""

import argparse
from itertools import islice

import numpy as np

from corpus_ops import Snapshot

WIDTH = 32
LEARNING_RATE = 0.05
REPORTS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--corpus")
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    snapshot = Snapshot.open(arguments.store, corpus=arguments.corpus)
    print(snapshot)

    weights = np.random.default_rng(0).normal(0, 0.1, (2, snapshot.vocab_size, WIDTH)).astype(np.float32)
    squares, losses = np.zeros_like(weights), []
    batches = snapshot.batches(sequence_length=33, batch_size=8, cycle=True)
    for step, batch in enumerate(islice(batches, arguments.steps), 1):
        loss, gradient = loss_and_gradient(weights, batch[:, :-1].ravel(), batch[:, 1:].ravel())
        squares += gradient**2  # AdaGrad
        weights -= LEARNING_RATE * gradient / (np.sqrt(squares) + 1e-8)
        losses.append(loss)
        if len(losses) * REPORTS >= arguments.steps:
            print(f"step {step:4}: loss {np.mean(losses):.2f}")
            losses = []


def loss_and_gradient(weights: np.ndarray, tokens: np.ndarray, following: np.ndarray) -> tuple[float, np.ndarray]:
    embedding, output = weights
    hidden, rows = embedding[tokens], np.arange(len(tokens))
    logits = hidden @ output.T
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    loss = -np.log(chances[rows, following]).mean()

    chances[rows, following] -= 1  # now the gradient of the logits
    gradient = np.zeros_like(weights)
    np.add.at(gradient[0], tokens, chances @ output)
    gradient[1] = chances.T @ hidden
    return float(loss), gradient


if __name__ == "__main__":
    main()
