"""Times a crawl's way to tokens against two peers, as whole processes on all cores, each into a fresh folder.

    python benchmarks/crawl.py CRAWL --model LID --peers FOLDER --assembled-env ENV [--usual-env ENV] [--repeats 3]

CRAWL holds dated folders of .warc.gz files, and LID is lid.176.ftz. FOLDER holds crawl_assembled.py and crawl_usual.py,
and each ENV is a virtual environment with what that peer needs. crawl_usual.py and trafilatura are slow, and run once.
"""

import argparse
import compileall
import json
import resource
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measuring import Measured, laps, lines_of, measure

import corpus_ops

STEPS = ("gopher_repetition", "gopher_quality", "c4", "fineweb", "pii")
# The peer, our extractor, and the least ratio of their times that meets the target.
TARGETS = [("assembled", "resiliparse", 1.3), ("usual", "resiliparse", 20), ("usual", "trafilatura", 2)]
PEERS = ("assembled", "usual")
SLOW = ("usual", "trafilatura")


class Timed(NamedTuple):
    run: Measured
    cpu_seconds: float
    urls: set[str]  # of the pages that were kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crawl", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--assembled-env", type=Path, required=True)
    parser.add_argument("--usual-env", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--slow-drops", type=int, help="compare with crawl_usual.py on only so many of the drops")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments)
        bench.compare(arguments.crawl, ["resiliparse", "assembled"])
        if arguments.usual_env:
            part = Path(folder, f"{arguments.crawl.name}, {arguments.slow_drops or 'all'} of its drops")
            for drop in sorted(arguments.crawl.iterdir())[: arguments.slow_drops]:
                shutil.copytree(drop, part / drop.name)
            bench.compare(part, ["resiliparse", "trafilatura", "usual"])


class Bench:
    def __init__(self, scratch: Path, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._out = scratch / "out"
        self._recipe = scratch / "recipe.toml"
        self._tokenizer = scratch / "given.json"
        compileall.compile_dir(Path(corpus_ops.__file__).parent, quiet=1)  # as installing it does
        first_drop = min(arguments.crawl.iterdir())
        trained = self._ours(first_drop, "resiliparse", tokenizer="split = 'gpt2'")  # also compiles the kernels
        shutil.copy(trained.run.result["tokenizer"], self._tokenizer)
        self._ours(min(first_drop.iterdir()), "resiliparse")

    def compare(self, crawl: Path, names: list[str]) -> None:
        runs: dict[str, list[Timed]] = {name: [] for name in names}
        for repeat in range(self._arguments.repeats):
            for name in (name for name in names if not repeat or name not in SLOW):
                runs[name].append((self._peer if name in PEERS else self._ours)(crawl, name))
        print(f"{crawl.name}:")
        seconds = {name: statistics.median(each.run.seconds for each in timed) for name, timed in runs.items()}
        for name, (first, *_) in runs.items():
            spent = f"{seconds[name]:7.2f} s {first.run.peak_bytes / 1e6:6.0f} MB"
            more = "" if name in PEERS else f"{first.cpu_seconds:.1f} s of CPU  {laps(first.run)}"
            print(f"  {name:<12}{spent} {len(first.urls):7,} pages kept   {more}")
        for peer, ours, target in TARGETS:
            if peer in runs and ours in runs:
                ratio = seconds[peer] / seconds[ours]
                print(
                    f"  {ours} against {peer}: {ratio:.2f}x (target {target}x {'met' if ratio >= target else 'MISSED'})"
                    f"; both keep {len(runs[peer][0].urls & runs[ours][0].urls):,} pages",
                    flush=True,
                )

    def _ours(self, crawl: Path, extractor: str, tokenizer: str = "") -> Timed:
        def quoted(path: Path) -> str:
            return json.dumps(str(path.absolute()))

        tables = [
            f"[[sources]]\nname = 'crawl'\nuri = {quoted(crawl)}\nextractor = '{extractor}'",
            f"[[steps]]\nuse = 'language'\nkeep = ['en']\nmodel = {quoted(self._arguments.model)}",
            *(f"[[steps]]\nuse = '{step}'" for step in STEPS),
            f"[tokenizer]\n{tokenizer or f'pretrained = {quoted(self._tokenizer)}'}",
        ]
        self._recipe.write_text("\n".join(tables))
        command = [sys.executable, "-m", "corpus_ops", "run", "--recipe", self._recipe, "--store", self._out, "--json"]
        return self._timed(command, lambda run: run.result["partitions"])

    def _peer(self, crawl: Path, name: str) -> Timed:
        arguments = self._arguments
        python = getattr(arguments, f"{name}_env") / "bin/python"
        command = [python, arguments.peers / f"crawl_{name}.py", crawl, self._out, self._tokenizer, arguments.model]
        return self._timed(command, lambda _: list(self._out.rglob("*.jsonl.zst")))

    def _timed(self, command: list, kept_files: Callable[[Measured], list]) -> Timed:
        shutil.rmtree(self._out, ignore_errors=True)
        before = _cpu_seconds()
        run = measure(*command)
        rows = map(json.loads, lines_of(*kept_files(run)))
        return Timed(run, _cpu_seconds() - before, {row.get("meta", row.get("metadata", row))["url"] for row in rows})


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
