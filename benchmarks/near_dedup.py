"""Times near-duplicate detection against rensa and datatrove, and the matcher on its hardest inputs.

    python benchmarks/near_dedup.py CORPUS PEER_ENV [--only signatures|matcher|pipeline]

PEER_ENV is a virtual environment with rensa, datatrove[processing], spacy, orjson and zstandard.
"""

import argparse
import json
import pickle
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import documents

from corpus_ops.similarity.minhash import signatures
from corpus_ops.similarity.near import NearMatcher
from corpus_ops.similarity.signature import SIGNATURE_BYTES
from corpus_ops.texts import Texts

# rensa takes the 13-grams from its caller, so making them is part of its time. It prints both parts.
RENSA = """
import pickle, string, sys, time
from rensa import RMinHash
texts, punctuation = pickle.load(open(sys.argv[1], "rb")), str.maketrans("", "", string.punctuation)
started, hashing = time.perf_counter(), 0
for text in texts:
    plain = " ".join(text.lower().translate(punctuation).split())
    grams = [plain[at : at + 13] for at in range(len(plain) - 12)]
    before = time.perf_counter()
    RMinHash.digest_matrix_from_token_sets([grams], 128, 42)
    hashing += time.perf_counter() - before
print(time.perf_counter() - started, hashing)
"""
DATATROVE = """
import os, sys, time
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader

if __name__ == "__main__":
    corpus, out = sys.argv[1:]
    cores, reader = os.cpu_count(), JsonlReader(corpus, glob_pattern="*/*.jsonl.zst")
    stages = [
        ([reader, minhash.MinhashDedupSignature(f"{out}/signatures")], cores),
        ([minhash.MinhashDedupBuckets(f"{out}/signatures", f"{out}/buckets")], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(f"{out}/buckets", f"{out}/remove")], 1),
        ([reader, minhash.MinhashDedupFilter(f"{out}/remove")], cores),
    ]
    started = time.perf_counter()
    for number, (steps, tasks) in enumerate(stages):
        stats = LocalPipelineExecutor(steps, tasks, min(tasks, cores), f"{out}/logs-{number}").run()
    print(time.perf_counter() - started, stats.stats[-1]["dropped"].total)
"""


def sign(texts: list[str]) -> np.ndarray:
    return signatures(Texts.of([text.encode() for text in texts]))


def time_signatures(corpus: Path, python: Path, folder: Path) -> None:
    texts = list(documents(corpus))
    (folder / "texts").write_bytes(pickle.dumps(texts))
    sign(texts[:1])
    started = time.perf_counter()
    sign(texts)
    ours = time.perf_counter() - started
    theirs, hashing = map(float, subprocess.check_output([python, "-c", RENSA, folder / "texts"]).split())
    print(f"signatures: ours {ours:.2f} s; rensa {theirs:.2f} s, of which {hashing:.2f} s inside it")
    print(f"  ratio {theirs / ours:.1f} (target 2); {hashing / ours:.1f} against its time inside alone")


def time_matcher() -> None:
    def report(name: str, rows: np.ndarray, judged: int) -> None:
        positions = np.arange(len(rows))
        started = time.perf_counter()
        matcher = NearMatcher(rows[-judged:], positions[-judged:])
        matcher.compare(rows, positions)
        print(f"{name}: {time.perf_counter() - started:.2f} s, {np.sum(matcher.winners >= 0)} dropped")

    rng = random.Random(0)
    page = rng.randbytes(380).hex()
    distinct = np.random.default_rng(0).integers(0, 256, (2_000_000, SIGNATURE_BYTES), np.uint8)
    NearMatcher(distinct[:1], np.arange(1)).compare(distinct[:1], np.arange(1))
    report("2,000,000 documents past 10,000", distinct, 10_000)
    report("2,000,000 documents past 500,000", distinct, 500_000)
    for count in (100_000, 200_000):
        report(f"{count:,} near-copies", sign([f"{page} {number}" for number in range(count)]), count)
        pages = [page + rng.randbytes(125).hex() for _ in range(count)]
        report(f"{count:,} pages with boilerplate (similarity 0.6)", sign(pages), count)


def time_pipeline(corpus: Path, python: Path, folder: Path) -> None:
    run = [Path(sys.executable).with_name("corpus-ops"), "run", corpus, "--set", "dedup.near=true", "--json"]
    for store in ("compiling", "timed"):
        summary = json.loads(subprocess.check_output([*run, "--store", folder / store], stderr=subprocess.DEVNULL))
    ours = summary["seconds"]["curate"] + summary["seconds"]["dedup"]
    dropped = sum(summary["documents"]["dropped"].values())
    (folder / "peer.py").write_text(DATATROVE)
    printed = subprocess.check_output([python, folder / "peer.py", corpus, folder], stderr=subprocess.DEVNULL)
    theirs, their_dropped = map(float, printed.split()[-2:])
    print(f"dedup: ours {ours:.2f} s, {dropped} dropped; datatrove {theirs:.1f} s, {their_dropped:.0f} dropped")
    print(f"  ratio {theirs / ours:.1f} (target 20)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer_env", type=Path)
    parser.add_argument("--only", choices=["signatures", "matcher", "pipeline"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        places = args.corpus.absolute(), args.peer_env / "bin/python", Path(folder)
        if args.only in (None, "signatures"):
            time_signatures(*places)
        if args.only in (None, "matcher"):
            time_matcher()
        if args.only in (None, "pipeline"):
            time_pipeline(*places)


if __name__ == "__main__":
    main()
