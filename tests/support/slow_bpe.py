"""BPE as slowly and plainly as it can be written: the oracle for the kernels."""

from collections import Counter
from itertools import pairwise

PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
OTHERS = [byte for byte in range(256) if byte not in PRINTABLE]
CHARACTER_OF = {byte: chr(byte) for byte in PRINTABLE} | {byte: chr(256 + n) for n, byte in enumerate(OTHERS)}
BYTE_OF = {character: byte for byte, character in CHARACTER_OF.items()}


def spell(token):
    """Bytes as a tokenizer.json writes them."""
    return "".join(CHARACTER_OF[byte] for byte in token)


def merge(word, pair, result):
    merged = []
    for symbol in word:
        if merged and (merged[-1], symbol) == pair:
            merged[-1] = result
        else:
            merged.append(symbol)
    return merged


def best_pair(words):
    """Of (ids, count) words: the most frequent pair, the smallest among equals, or None."""
    totals = Counter()
    for word, count in words:
        for pair in pairwise(word):
            totals[pair] += count
    return min(totals, key=lambda pair: (-totals[pair], pair), default=None)


def train(word_counts, vocab_size, special_tokens=()):
    """The tokens that follow the special ones, and the merges as pairs of ids."""
    vocab = list(dict.fromkeys([*special_tokens, *CHARACTER_OF.values()]))
    words = [([vocab.index(c) for c in spell(word)], count) for word, count in word_counts.items() if len(word) <= 4096]
    merges = []
    while len(vocab) < vocab_size and (pair := best_pair(words)):
        token = vocab[pair[0]] + vocab[pair[1]]
        if token not in vocab:
            vocab.append(token)
        merges.append(pair)
        words = [(merge(word, pair, vocab.index(token)), count) for word, count in words]
    return [bytes(BYTE_OF[c] for c in token) for token in vocab[len(special_tokens) :]], merges


def encode(word, tokens, merges, special_tokens=()):
    """The ids of one word's bytes, under what `train` returned."""
    vocab = [*special_tokens, *map(spell, tokens)]
    ids = [vocab.index(character) for character in spell(word)]
    for left, right in merges:
        ids = merge(ids, (left, right), vocab.index(vocab[left] + vocab[right]))
    return ids
