"""The plain form of a text and exact Jaccard similarity, written the obvious way."""

import string
import unicodedata

from corpus_ops.texts import Texts


def texts_of(strings):
    return Texts.of([text.encode() for text in strings])


def plain(text):
    kept = (c for c in text if c not in string.punctuation and not unicodedata.category(c).startswith("P"))
    return " ".join("".join(c.lower()[0] for c in kept).replace("ς", "σ").split())


def grams(text):
    text = plain(text)
    return {text[at : at + 13] for at in range(len(text) - 12)}


def jaccard(one, other):
    return len(one & other) / len(one | other)
