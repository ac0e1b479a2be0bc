"""Times counting, and encoding from a cold cache against gigatoken, in turn, on a corpus's distinct documents.

    python benchmarks/encoding.py CORPUS PEER_ENV [--splits gpt2 llama3 o200k] [--vocab-size 32768] [--repeats 3]

PEER_ENV is a virtual environment with gigatoken==0.10.0. Each run is a fresh process on one thread, which starts from
lists of bytes. Rates are MB of text per CPU second. The ids must agree.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import documents

from corpus_ops.texts import offsets_of
from corpus_ops.tokenization import BPETokenizer
from corpus_ops.tokenization.base import in_batches
from corpus_ops.tokenization.splitting.counting import WordCounter

OURS = """
from corpus_ops.texts import Texts
from corpus_ops.tokenization import BPETokenizer
load, batch_bytes = BPETokenizer.load, 4 << 20
encode = lambda tokenizer, batch: tokenizer.encode_texts(Texts.of(batch))[0]
flat = lambda ids: ids
"""
THEIRS = """
import awkward, gigatoken
load, batch_bytes = gigatoken.Tokenizer, 32 << 20
encode = lambda tokenizer, batch: tokenizer.encode_batch(batch, parallel=False)
flat = lambda ids: awkward.to_numpy(awkward.flatten(ids))
"""
MEASURE = """
import itertools, json, sys, time, timeit, zlib, numpy as np
folder, short = sys.argv[1], "The quick brown fox jumps over the lazy dog."
encode(load(folder + "/tokenizer.json"), [short.encode()])  # loads the code, and leaves the next cache cold
tokenizer, offsets, seconds, checksum = load(folder + "/tokenizer.json"), np.load(folder + "/offsets.npy"), 0, 0
with open(folder + "/text", "rb") as file:
    for _, group in itertools.groupby(zip(offsets.tolist(), np.diff(offsets).tolist()), lambda d: d[0] // batch_bytes):
        batch = [file.read(size) for _, size in group]
        started = time.process_time()
        ids = encode(tokenizer, batch)
        seconds += time.process_time() - started
        checksum = zlib.crc32(flat(ids).astype(np.uint32), checksum)
microseconds = min(timeit.repeat(lambda: tokenizer.encode(short), number=1000)) * 1000
print(json.dumps([offsets[-1] / 1e6 / seconds, microseconds, checksum]))
"""


def train(texts: list[bytes], split: str, vocab_size: int) -> tuple[BPETokenizer, float]:
    """A tokenizer, and the CPU seconds that counting took."""
    counter = WordCounter(split)
    seconds = 0.0
    for batch in in_batches(texts, bytes):
        started = time.process_time()
        counter.add(batch)
        seconds += time.process_time() - started
    return BPETokenizer.from_counts(*counter.result(), vocab_size=vocab_size, split=split, special_tokens=()), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer_env", type=Path)
    parser.add_argument("--splits", nargs="+", default=["gpt2", "llama3", "o200k"])
    parser.add_argument("--vocab-size", type=int, default=32768)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    texts = [text.encode() for text in documents(args.corpus)]
    random.Random(0).shuffle(texts)  # as in the pipeline
    offsets = offsets_of(np.array([len(text) for text in texts]))
    train(texts[:500], "gpt2", 300)  # compiles the kernels
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "offsets.npy"), offsets)
        with Path(folder, "text").open("wb") as file:
            file.writelines(texts)
        for split in args.splits:
            tokenizer, seconds = train(texts, split, args.vocab_size)
            tokenizer.save(Path(folder, "tokenizer.json"))
            print(f"{split}: counting {offsets[-1] / 1e6 / seconds:.0f} MB/s")
            ratios = []
            for _ in range(args.repeats):
                ours, theirs = (
                    json.loads(subprocess.check_output([python, "-c", script + MEASURE, folder]))
                    for python, script in ((sys.executable, OURS), (args.peer_env / "bin/python", THEIRS))
                )
                if ours[2] != theirs[2]:
                    sys.exit("the ids differ")
                ratios.append(ours[0] / theirs[0])
                print(f"  encoding {ours[0]:.0f} MB/s, gigatoken {theirs[0]:.0f}", end="; ")
                print(f"one short text {ours[1]:.1f} µs, gigatoken {theirs[1]:.1f}")
            print(f"  median ratio {statistics.median(ratios):.2f} (target 1.25)")


if __name__ == "__main__":
    main()
