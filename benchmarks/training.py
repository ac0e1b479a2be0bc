"""Times `BPETokenizer.train` against gigabpe, in turn and as whole processes, on a corpus's distinct documents.

    python benchmarks/training.py CORPUS PEER_ENV [--vocab-size 32768] [--repeats 3]

PEER_ENV is a virtual environment with gigabpe==0.1.0. Both read the same plain file and use the GPT-2 split.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import documents, measure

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
            ratios.append(their.seconds / our.seconds)
            print(f"ours {our.seconds:.2f} s, {our.peak_bytes / 1e6:.0f} MB", end="; ")
            print(f"gigabpe {their.seconds:.2f} s, {their.peak_bytes / 1e6:.0f} MB")
        our_tokens, their_tokens = (json.loads(path.read_bytes())["model"]["vocab"].keys() for path in (ours, theirs))
        print(f"{len(our_tokens & their_tokens)} of our {len(our_tokens)} tokens are gigabpe's too")
        print(f"median ratio {statistics.median(ratios):.2f} (target 2.5)")


if __name__ == "__main__":
    main()
