"""Times the four rule sets and masking beside datatrove's, on prose, code and CJK from a corpus.

    python benchmarks/rules.py CORPUS PEER_ENV [--megabytes 16] [--peer-megabytes 1]

PEER_ENV is a virtual environment with datatrove 0.10.1 and spaCy. Rates are MB of text per CPU second, on one thread.
datatrove gets a smaller sample of the same documents. On both sides each rule set sees every document. datatrove
leaves a rule set at the first rule that fails, while our kernels measure for all of its rules.
"""

import argparse
import json
import random
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from measuring import documents

from corpus_ops.steps.masking import DEFAULT_KINDS, KINDS, mask
from corpus_ops.steps.quality import limits, line_filter, line_statistics, repetition, word_statistics
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import in_batches

RULE_SETS = {
    "gopher_repetition": repetition.measure,
    "gopher_quality": lambda texts: word_statistics.measure(texts, limits.STOP_WORDS),
    "c4": lambda texts: line_filter.rewrite(texts, limits.LineOptions()),
    "fineweb": lambda texts: line_statistics.measure(texts, limits.SHORT_LINE_LENGTH),
}
THEIRS = """
import json, sys, time
from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.pipeline.formatters import PIIFormatter
rule_sets = [filters.GopherRepetitionFilter(), filters.GopherQualityFilter(),
             filters.C4QualityFilter(filter_no_terminal_punct=False), filters.FineWebQualityFilter()]
def judge(text):
    document = Document(text, id="")
    return [rule_set.filter(document) for rule_set in rule_sets]
def seconds(work):
    work("This loads spaCy.")
    started = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - started
texts = json.load(sys.stdin)
print(json.dumps([seconds(judge), seconds(PIIFormatter().format)]))
"""
CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
LONGEST_DOCUMENT = 100_000  # so that no one file makes up datatrove's sample


def genre(text: str) -> str:
    if len(CJK.findall(text[:2000])) > len(text[:2000]) / 10:
        return "CJK"
    return "code" if "#include " in text or "#define " in text else "prose"


def sample(texts: list[str], megabytes: float) -> list[str]:
    taken, size = [], 0
    for text in texts:
        if size >= megabytes * 1e6:
            break
        taken.append(text)
        size += len(text.encode())
    return taken


def seconds(work: Callable[[Texts], object], batches: list[Texts]) -> float:
    work(batches[0])  # compiles the kernels
    started = time.process_time()
    for batch in batches:
        work(batch)
    return time.process_time() - started


def compare(name: str, texts: list[str], peer_texts: list[str], peer_env: Path) -> None:
    batches = list(in_batches([text.encode() for text in texts], bytes))
    megabytes = sum(batch.nbytes for batch in batches) / 1e6
    laps = {rule_set: seconds(work, batches) for rule_set, work in RULE_SETS.items()}
    rules = megabytes / sum(laps.values())
    addresses = megabytes / seconds(lambda batch: mask(batch, DEFAULT_KINDS), batches)
    all_kinds = megabytes / seconds(lambda batch: mask(batch, KINDS), batches)
    output = subprocess.check_output([peer_env / "bin/python", "-c", THEIRS], input=json.dumps(peer_texts).encode())
    their_rules, their_addresses = (len("".join(peer_texts).encode()) / 1e6 / lap for lap in json.loads(output))
    print(f"{name}, {megabytes:.0f} MB: " + ", ".join(f"{key} {megabytes / lap:.0f}" for key, lap in laps.items()))
    print(
        f"  the four rule sets {rules:.0f} MB/s, datatrove {their_rules:.2f}: {rules / their_rules:.0f}x (target 300)"
    )
    print(f"  masking {addresses:.0f} MB/s, datatrove {their_addresses:.1f}: {addresses / their_addresses:.0f}x")
    print(f"  masking all kinds {all_kinds:.0f} MB/s: {all_kinds / rules:.1f}x the four rule sets (target 1)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer_env", type=Path)
    parser.add_argument("--megabytes", type=float, default=16)
    parser.add_argument("--peer-megabytes", type=float, default=1)
    args = parser.parse_args()
    genres: dict[str, list[str]] = {"prose": [], "code": [], "CJK": []}
    for text in documents(args.corpus):
        if len(text) <= LONGEST_DOCUMENT:
            genres[genre(text)].append(text)
    for name, texts in genres.items():
        random.Random(0).shuffle(texts)
        if texts:
            compare(name, sample(texts, args.megabytes), sample(texts, args.peer_megabytes), args.peer_env)


if __name__ == "__main__":
    main()
