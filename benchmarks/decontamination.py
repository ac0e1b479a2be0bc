"""Measures what the search for benchmark items finds, what it removes wrongly, and its speed with 100,000 items.

    python benchmarks/decontamination.py CORPUS [FILE:FIELD...] [--items 100000] [--megabytes 16]

Each FILE is a benchmark in JSON Lines, perhaps gzipped, as in gsm8k.jsonl:question or HumanEval.jsonl.gz:prompt. Short
trivia questions are made up here, and so are the items that fill the index. CORPUS must not hold any of the items.
Rates are MB of text per CPU second.
"""

import argparse
import gzip
import itertools
import json
import random
import textwrap
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from measuring import documents
from text_kinds import texts_by_kind

from corpus_ops.steps.quotes.building import build_index
from corpus_ops.steps.quotes.index import NO_ITEM, Index
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import in_batches

QUESTIONS = [
    "What is the capital of {}?",
    "Who first ruled over {}?",
    "Which river runs through {}?",
    "How many people live in {}?",
    "when did {} become independent",
    "What's {}'s best-known dish?",
]
COUNTRIES = ["Peru", "Chad", "Fiji", "Nepal", "Côte d'Ivoire", "Spain", "Laos", "Guinea-Bissau", "Mali", "Cuba"]
UNSPACED_QUESTIONS = ["{}的首都是哪里？", "{}有多少人口？", "{}の首都はどこですか？"]
UNSPACED_COUNTRIES = ["法国", "秘鲁", "日本", "蒙古"]
TYPOGRAPHY = str.maketrans({"'": "’", '"': "”", "-": "–"})
DISGUISES = {
    "as it is": lambda text: text,
    "in capitals": str.upper,
    "wrapped": lambda text: textwrap.fill(text, 18).replace(" ", "\u00a0 "),
    "typeset": lambda text: f"“{text.translate(TYPOGRAPHY)}”",
}
LONG = 300  # characters


def read_benchmark(argument: str) -> tuple[str, list[str]]:
    path, field = argument.rsplit(":", 1)
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        return f"{Path(path).name}:{field}", [json.loads(line)[field] for line in file]


def trivia() -> list[str]:
    pairs = [*itertools.product(QUESTIONS, COUNTRIES), *itertools.product(UNSPACED_QUESTIONS, UNSPACED_COUNTRIES)]
    return [question.format(country) for question, country in pairs]


def made_up_items(texts: list[str], count: int, rng: random.Random) -> list[str]:
    """Each word follows the one before somewhere in the texts, so that near misses are as common as with real items."""
    words = [word for text in texts for word in text.split() if word.isalpha() and len(word) < 16]
    followers = defaultdict(set)
    for word, follower in itertools.pairwise([*words, words[0]]):
        followers[word].add(follower)
    choices = {word: sorted(found) for word, found in followers.items()}
    items = []
    for _ in range(count):
        item = [rng.choice(words)]
        for _ in range(rng.randint(10, 70)):
            item.append(rng.choice(choices[item[-1]] if len(item) % 3 else words))
        items.append(" ".join(item) + "?")
    return items


def find(index: Index, texts: list[str]) -> np.ndarray:
    return np.concatenate([index.find(batch) for batch in in_batches(texts)])


def share_found(index: Index, quotes: list[str], pages: list[str], rng: random.Random) -> str:
    planted = []
    for quote in quotes:
        words = rng.choice(pages)[:3000].split(" ")
        words.insert(rng.randint(0, len(words)), quote)
        planted.append(" ".join(words))
    return f"{np.mean(find(index, planted) != NO_ITEM):.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("benchmarks", nargs="*", metavar="FILE:FIELD")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--megabytes", type=float, default=16, help="of each kind of text")
    args = parser.parse_args()
    rng, kinds = random.Random(0), texts_by_kind(args.corpus, args.megabytes)
    benchmarks = dict(map(read_benchmark, args.benchmarks)) | {"trivia": trivia()}
    items = [item for benchmark in benchmarks.values() for item in benchmark]
    real = len(items)
    items += made_up_items(kinds["prose"], args.items - real, rng)
    find(Index(build_index(Texts.of([item.encode() for item in items[:100]]))), ["Loads the code."])
    started = time.process_time()
    packed = build_index(Texts.of([item.encode() for item in items]))
    print(f"{len(items):,} items: indexed in {time.process_time() - started:.1f} s, {len(packed) / 1e6:.0f} MB")
    index = Index(packed)
    print(f"  too short or too plain: {np.sum(index.skipped < real)} of the {real:,} in the benchmarks")

    for kind, texts in kinds.items():
        batches = list(in_batches(texts))
        started = time.process_time()
        for batch in batches:
            index.find(batch)
        rate = sum(batch.nbytes for batch in batches) / 1e6 / (time.process_time() - started)
        print(f"{kind}: {rate:.0f} MB/s (target 60)")

    found = find(index, list(documents(args.corpus)))
    print(f"clean documents removed: {np.sum(found != NO_ITEM)} of {len(found):,} (target 0)")
    for number in np.unique(found[found != NO_ITEM])[:10]:
        print(f"  for item {number}: {items[number][:200]!r}")
    pages = [page for page, item in zip(kinds["prose"], find(index, kinds["prose"]), strict=True) if item == NO_ITEM]
    for name, benchmark in benchmarks.items():
        quotes = {how: list(map(disguise, benchmark)) for how, disguise in DISGUISES.items()}
        quotes["half of a long one"] = [
            item[len(item) // 4 : -len(item) // 4] for item in benchmark if len(item) > LONG
        ]
        shares = [f"{share_found(index, each, pages, rng)} {how}" for how, each in quotes.items() if each]
        print(f"{name}, {len(benchmark):,} items found (target 99%): {', '.join(shares)}")


if __name__ == "__main__":
    main()
