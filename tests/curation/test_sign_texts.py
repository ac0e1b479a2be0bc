import hashlib
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.jit import kernel
from corpus_ops.similarity.minhash import signatures
from corpus_ops.similarity.near import NearMatcher
from corpus_ops.similarity.plain_forms import lower_cases
from corpus_ops.similarity.sign_grams import SIGN_BLOCK, Workspace, next_sign_grams
from corpus_ops.similarity.sign_texts import made_of_signs
from support.drawings import MAKERS, grid
from support.plain_text import texts_of

SENTENCE = "this picture was drawn by hand, and shows what the artist saw from her window one morning."
ORDINARY = [
    '"Well -- is it true?!" she asked (twice). "Yes... and no," he said; it cost $4.50, or 12% more.',
    "Release notes\n=============\n\n* The reader is faster, and needs less memory.\n* Errors name the file.\n",
    "| option | meaning |\n| --- | --- |\n| `--store` | where the corpus is kept |\n| `--json` | prints JSON |\n",
    'def mean(rows):\n    """Of all rows."""\n    if not rows:\n        return 0.0\n    return sum(rows) / len(rows)\n',
    "for (int i = 0; i < count; i++) {\n    if (items[i] != NULL) {\n        free(items[i]->name);\n    }\n}\n",
    "function last(list){return list.length?list[list.length-1]:null}module.exports={last:last};",
    '{"name": "corpus", "sources": [{"uri": "drops/*.jsonl", "weight": 2.5}], "holdout": 0.01}',
    '<ul class="menu">\n\t<li><a href="/home">Home</a></li>\n\t<li><a href="/about">About us</a></li>\n</ul>',
    "Home" + "\n\t\t  \n" * 40 + "A page whose markup has been taken out, and whose whitespace has stayed.",
    "2024-01-05,17.5,3\n2024-01-06,18.25,4\n2024-01-07,-2.0,0\n",
    "«Это правда?» — спросила она. — Да, но не совсем…",
    "「今日は、いい天気ですね。」と彼は言った。他说：“你好，世界！”",
    "What a lovely day at the beach with all of you 😀😀🎉 #summer",
]


@kernel
def first_grams(data, lower, space, grams):
    return next_sign_grams(data, 0, len(data), lower, 0, space, grams)[1]


def fast_grams(text):
    grams = np.empty(SIGN_BLOCK, np.uint64)
    return set(grams[: first_grams(texts_of([text]).data, lower_cases(), Workspace.empty(), grams)].tolist())


def slow_grams(text):
    text = "\n".join(line.rstrip(" \t") for line in text.lower().replace("\r", "").split("\n")).strip("\n")
    found = set()
    for end in range(13, len(text) + 1):
        length = 13
        while length <= end:
            occurrences = Counter(text[at : at + length] for at in range(len(text) - length + 1))
            if occurrences[text[end - length : end]] == 1:
                break
            length += length // 2
        found.add(text[max(end - length, 0) : end])
    return found


def caption(size):
    return " ".join(random.Random(0).choices(SENTENCE.split(), k=size))[:size] + "\n"


def winners_of(strings):
    rows = signatures(texts_of(strings))
    matcher = NearMatcher(rows, np.arange(len(rows)))
    matcher.compare(rows, np.arange(len(rows)))
    return matcher.winners


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("caption_share", [0, 0.05, 0.5])
def test_different_texts_under_one_caption_all_stay(kind, caption_share):
    chance = random.Random(0)
    head = caption(int(len(MAKERS[kind](chance)) * caption_share / (1 - caption_share)))
    assert set(winners_of([head + MAKERS[kind](chance) for _ in range(200)])) == {-1}


@pytest.mark.parametrize("kind", MAKERS)
def test_near_copies_are_found(kind):
    chance = random.Random(0)
    originals = [caption(60) + MAKERS[kind](chance) for _ in range(50)]
    resaved = ["\n" + text.replace("\n", "  \r\n").upper() + "\r\n" for text in originals]
    assert winners_of(originals + resaved)[50:].tolist() == list(range(50))
    signed = [text + "\n(by a friend)" for text in originals]
    assert winners_of(originals + signed)[50:].tolist() == list(range(50))
    if kind != "a star on each line":  # there, one star is a large part
        places = [chance.randrange(len(text)) for text in originals]
        smudged = [text[:at] + "@" + text[at + 1 :] for text, at in zip(originals, places, strict=True)]
        assert np.mean(winners_of(originals + smudged)[50:] == np.arange(50)) >= 0.9


def test_texts_of_many_blocks():
    chance = random.Random(0)
    one, other = (grid(chance, "#.", width=500, height=600) for _ in range(2))
    texts = [one, other, "A title\n" + one[:-900], "-" * 200_000, " " * 70_000 + "-+"]
    assert winners_of(texts).tolist() == [-1, -1, 0, -1, -1]


@given(st.lists(st.sampled_from([*".#A█ \t\n\r", "." * 9, ".#" * 5]), max_size=40).map("".join), st.integers(0, 60))
def test_grams_equal_the_oracles(text, cut):
    other = text[:cut] + "#" + text[cut:]
    assert len(fast_grams(text)) == len(slow_grams(text))
    assert len(fast_grams(text) & fast_grams(other)) == len(slow_grams(text) & slow_grams(other))


@given(st.lists(st.lists(st.sampled_from(["word ", "あ", "。", "é", "-+" * 9, " " * 9, "😀"])).map("".join)))
def test_the_kind_of_a_text_does_not_depend_on_its_neighbours(strings):
    assert made_of_signs(texts_of(strings)).tolist() == [made_of_signs(texts_of([text]))[0] for text in strings]


def test_prose_and_code_are_compared_without_their_signs_as_they_always_were():
    texts = texts_of([*ORDINARY, *(text * 99 for text in ORDINARY)])
    assert not made_of_signs(texts).any()
    assert hashlib.sha256(signatures(texts).tobytes()).hexdigest()[:16] == "08db172901c25d08"


def test_signatures_of_sign_texts_never_change():
    rows = signatures(
        texts_of(["+--+  " * 30 + "\n|  |█", "Look:\n" + " ".join(map(bin, range(9000))).translate({48: ".", 49: "-"})])
    )
    assert hashlib.sha256(rows.tobytes()).hexdigest()[:16] == "647ce2818a42bc92"


def test_the_estimate_needs_no_numba():
    script = "import sys, corpus_ops.similarity.signature; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
