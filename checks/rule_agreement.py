"""Measures how often the four rule sets keep or remove the same real pages as datatrove 0.10.1.

    python checks/rule_agreement.py CRAWL PEER_ENV [--verdicts FILE]

CRAWL holds dated folders of .warc.gz files, and PEER_ENV is a virtual environment with datatrove and spaCy.
datatrove's verdicts take minutes: they are kept in FILE, and read from there the next time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from corpus_ops.steps.quality import limits, line_filter, line_statistics, repetition, word_statistics
from corpus_ops.texts import Texts

TARGET = 0.98


def passes(rules: tuple[limits.Limit, ...], columns: tuple[str, ...], values: np.ndarray) -> np.ndarray:
    return ~np.any([rule.fails(values[:, columns.index(rule.column)], rule.default) for rule in rules], axis=0)


def passes_fineweb(texts: Texts) -> np.ndarray:
    return passes(limits.FINEWEB, line_statistics.COLUMNS, line_statistics.measure(texts, limits.SHORT_LINE_LENGTH))


def our_verdicts(texts: Texts) -> tuple[dict[str, np.ndarray], Texts]:
    word_values = word_statistics.measure(texts, limits.STOP_WORDS)
    rewritten, line_values = line_filter.rewrite(texts, limits.LineOptions())
    kept = {
        "gopher_repetition": passes(limits.GOPHER_REPETITION, repetition.COLUMNS, repetition.measure(texts)),
        "gopher_quality": passes(limits.GOPHER_QUALITY, word_statistics.COLUMNS, word_values),
        "c4": passes(limits.C4, line_filter.COLUMNS, line_values),
        "fineweb": passes_fineweb(texts),
    }
    kept["all four"] = kept["gopher_repetition"] & kept["gopher_quality"] & kept["c4"] & passes_fineweb(rewritten)
    return kept, rewritten


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("peer_env", type=Path)
    parser.add_argument("--verdicts", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        verdicts = args.verdicts or Path(folder, "verdicts.jsonl")
        if not verdicts.exists():
            script = Path(__file__).with_name("datatrove_verdicts.py")
            subprocess.run([args.peer_env / "bin/python", script, args.crawl, verdicts], check=True)
        pages = [json.loads(line) for line in verdicts.read_bytes().splitlines()]
    kept, rewritten = our_verdicts(Texts.of([page["text"].encode() for page in pages]))
    agreements = []
    for name, ours in kept.items():
        theirs = np.array([page["kept"][name] for page in pages])
        agreements.append(np.mean(ours == theirs))
        print(f"{name}: {agreements[-1]:.2%} of {len(pages):,} pages; we keep {ours.sum()}, datatrove {theirs.sum()}")
    same = [rewritten[index].decode() == page["rewritten"] for index, page in enumerate(pages) if page["kept"]["c4"]]
    print(f"c4 gives the same text for {sum(same):,} of the {len(same):,} pages that datatrove keeps")
    if min(agreements) < TARGET:
        sys.exit(f"the target is {TARGET:.0%}")


if __name__ == "__main__":
    main()
