"""Times `corpus-ops run` and its peers in turn, as whole processes on all cores, each into a fresh folder.

    python benchmarks/pipeline.py CORPUS... --peers FOLDER --assembled-env ENV [--usual-env ENV] [--repeats 3]

FOLDER holds assembled.py and usual.py, and each ENV is a virtual environment with what that peer needs.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import zstandard
from measuring import Measured, corpus_files, laps, lines_of, measure, run_ours

LIKE_PEERS = "tokenizer.split=gpt2", "shuffle.scope=corpus"
# Label, the slower side, the faster side, and the least ratio of their times that meets the target.
TARGETS = [
    ("whole pipeline, against assembled.py", "assembled", "ours", 2),
    ("whole pipeline, against usual.py", "usual", "ours", 25),
    ("tokenizer given, against assembled.py", "assembled, given", "ours, given", 1.5),
    ("gpt2 and scope=corpus, against the default recipe", "ours", "ours, default", 1 / 1.15),
    ("two workers, against one", "ours, one worker", "ours, two workers", 1.8),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--assembled-env", type=Path, required=True)
    parser.add_argument("--usual-env", type=Path, help="usual.py is slow, and runs once, on the first corpus")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            compare(corpus, Path(scratch), arguments)
        arguments.usual_env = None


def compare(corpus: Path, scratch: Path, arguments: argparse.Namespace) -> None:
    out, given = scratch / "out", scratch / "given.json"
    for settings in (), LIKE_PEERS:  # compiles the kernels
        shutil.rmtree(out, ignore_errors=True)
        shutil.copy(run_ours(corpus, out, *settings).result["tokenizer"], given)

    def peer(name: str, environment: Path, *more: Path) -> Measured:
        return measure(environment / "bin/python", arguments.peers / f"{name}.py", corpus, out, *more)

    contenders: dict[str, Callable[[], Measured]] = {
        "ours": lambda: run_ours(corpus, out, *LIKE_PEERS),
        "assembled": lambda: peer("assembled", arguments.assembled_env),
        "ours, given": lambda: run_ours(corpus, out, *LIKE_PEERS, f"tokenizer.pretrained={given}"),
        "assembled, given": lambda: peer("assembled", arguments.assembled_env, given),
        "ours, default": lambda: run_ours(corpus, out),
        "ours, one worker": lambda: run_ours(corpus, out, *LIKE_PEERS, "--workers", 1),
        "ours, two workers": lambda: run_ours(corpus, out, *LIKE_PEERS, "--workers", 2),
    }
    if arguments.usual_env:
        contenders["usual"] = lambda: peer("usual", arguments.usual_env)
    runs: dict[str, list[Measured]] = {name: [] for name in contenders}
    contents = {}
    for repeat in range(arguments.repeats):
        for name, contender in contenders.items():
            if repeat and name == "usual":
                continue
            shutil.rmtree(out)
            runs[name].append(contender())
            if not repeat and name.endswith("given"):
                contents[name] = _contents(runs[name][0].result, out)
    _require_agreement(runs, contents)
    _report(corpus, runs)
    print(f"  floor: {_floor(corpus, scratch, runs['ours'][0].result['tokens']):.2f} s")


def _contents(result: dict, out: Path) -> tuple[set[bytes], list[int]]:
    """Which texts were written, and how often each token: the two sides shuffle differently."""
    rows = lines_of(*result.get("partitions") or out.glob("*.jsonl.zst"))
    texts = {hashlib.sha256(msgspec.json.decode(row)["text"].encode()).digest() for row in rows}
    files = result.get("token_files") or out.glob("*.bin")
    return texts, sum(np.bincount(np.fromfile(path, np.uint16), minlength=1 << 16) for path in files).tolist()


def _require_agreement(runs: dict[str, list[Measured]], contents: dict[str, object]) -> None:
    ours, theirs = runs["ours"][0].result, runs["assembled"][0].result
    checks = {
        "with one tokenizer, the texts or the tokens differ": contents["ours, given"] == contents["assembled, given"],
        "the documents kept differ": ours["documents"]["kept"] == theirs["documents"],
        # gigabpe learns line by line, and so no token that spans lines.
        "our tokenizer packs the text worse": ours["tokens"] <= 1.01 * theirs["tokens"],
        "our runs differ": all(
            run.result["snapshot_id"] == ours["snapshot_id"]
            for name in ("ours", "ours, one worker", "ours, two workers")
            for run in runs[name]
        ),
    }
    if failed := [what for what, passed in checks.items() if not passed]:
        sys.exit("; ".join(failed))


def _report(corpus: Path, runs: dict[str, list[Measured]]) -> None:
    kept = runs["ours"][0].result["documents"]
    print(f"{corpus.name}: the results agree; {kept['kept']:,} of {kept['read']:,} documents kept")
    for name, measured in runs.items():
        middle = sorted(measured, key=lambda run: run.seconds)[len(measured) // 2]
        peak = max(run.peak_bytes for run in measured)
        print(f"  {name:<18}{middle.seconds:7.2f} s {peak / 1e6:6.0f} MB   {laps(middle)}")
    for label, slower, faster, target in TARGETS:
        if slower in runs:
            ratios = [a.seconds / b.seconds for a, b in zip(runs[slower], runs[faster], strict=False)]
            ratio = statistics.median(ratios)
            verdict = "met" if ratio >= target else "MISSED"
            print(
                f"  {label:<52}{ratio:6.2f}x ({min(ratios):.2f} to {max(ratios):.2f}; target {target:.3g}x {verdict})"
            )
    peaks = [max(run.peak_bytes for run in runs[name]) for name in ("ours", "assembled")]
    print(f"  {'peak memory, as a share of assembled.py':<52}{peaks[0] / peaks[1]:6.2f}")


def _floor(corpus: Path, scratch: Path, tokens: int) -> float:
    """The CPU seconds of unpacking, hashing, packing and writing alone, spread evenly over all cores."""
    compressor, started = zstandard.ZstdCompressor(level=1), time.process_time()
    with (scratch / "floor").open("wb") as out:
        for path in corpus_files(corpus):
            with zstandard.open(path) as file:
                while block := file.read(4 << 20):
                    hashlib.sha256(block)
                    out.write(compressor.compress(block))
        for _ in range(2 * tokens >> 22):
            out.write(bytes(4 << 20))
    return (time.process_time() - started) / len(os.sched_getaffinity(0))


if __name__ == "__main__":
    main()
