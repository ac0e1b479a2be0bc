"""Times `BPETokenizer.train` against gigabpe, in turn and as whole processes, on a corpus's distinct documents.

    python benchmarks/training.py CORPUS PEER_ENV [--vocab-size 32768] [--repeats 3]

PEER_ENV is a virtual environment with gigabpe==0.1.0. Both read the same plain file and use the GPT-2 split.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import zstandard

# gigabpe splits each line by itself, and we split whole passages, so the merges differ where words span lines.
OURS = """
import sys
from corpus_ops.tokenization import BPETokenizer
with open(sys.argv[1], "rb") as file:
    passages = iter(lambda: file.read(1 << 20) + file.readline(), b"")
    BPETokenizer.train(passages, vocab_size=int(sys.argv[3]), split="gpt2").save(sys.argv[2])
"""
THEIRS = """
import sys, gigabpe
gigabpe.train_tokenizer(
    [sys.argv[1]], vocab_size=int(sys.argv[3]), output=sys.argv[2], pretokenizer="bytelevel",
    special_tokens=["<|endoftext|>"],
)
"""


def documents(corpus: Path) -> Iterator[str]:
    seen = set()
    for path in sorted(corpus.glob("*/*.jsonl.zst")):
        with io.BufferedReader(zstandard.open(path, "rb")) as file:
            for line in file:
                text = msgspec.json.decode(line)["text"]
                if hash(text) not in seen:
                    seen.add(hash(text))
                    yield text


def measure(*command: object) -> tuple[float, int]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss // 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer_env", type=Path)
    parser.add_argument("--vocab-size", type=int, default=32768)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        plain, sample, ours, theirs = (Path(folder, name) for name in ("plain", "sample", "ours.json", "theirs.json"))
        with plain.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{text}\n" for text in documents(args.corpus))
        with plain.open("rb") as file:
            sample.write_bytes(b"".join(file.readlines(1 << 20)))
        measure(sys.executable, "-c", OURS, sample, ours, args.vocab_size)  # compiles the kernels
        ratios = []
        for _ in range(args.repeats):
            our = measure(sys.executable, "-c", OURS, plain, ours, args.vocab_size)
            their = measure(args.peer_env / "bin/python", "-c", THEIRS, plain, theirs, args.vocab_size)
            ratios.append(their[0] / our[0])
            print(f"ours {our[0]:.2f} s, {our[1]} MB; gigabpe {their[0]:.2f} s, {their[1]} MB")
        our_tokens, their_tokens = (json.loads(path.read_bytes())["model"]["vocab"].keys() for path in (ours, theirs))
        print(f"{len(our_tokens & their_tokens)} of our {len(our_tokens)} tokens are gigabpe's too")
        print(f"median ratio {statistics.median(ratios):.2f} (target 2.5)")


if __name__ == "__main__":
    main()
