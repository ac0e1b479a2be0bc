"""Runs the default recipe under a real memory cap: a corpus and ten times its text in 1 GB, short documents in 2 GB.

    python benchmarks/memory.py CORPUS [--only text|documents] [--documents 50000000]

The cap is a control group inside this process's own, so it needs the right to make one. It counts the page cache too,
and has no swap. A run that loses a worker to it fails the benchmark. Keep 30 times the corpus's text free in TMPDIR.
"""

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import zstandard
from measuring import Measured, corpus_files, documents, laps, lines_of, run_ours, write_texts

TIMES = 10
ROWS_PER_FILE = 1_000_000


@contextmanager
def memory_cap(size: int) -> Iterator[Path]:
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in groups:
        own, events = f"memory{groups['memory']}", "memory.oom_control"
        limits = {"memory.limit_in_bytes": size, "memory.swappiness": 0}
    else:
        own, events, limits = f".{groups['']}", "memory.events", {"memory.max": size, "memory.swap.max": 0}
    group = Path("/sys/fs/cgroup", own, f"corpus-ops-{os.getpid()}")
    group.mkdir()
    try:
        for name, value in limits.items():
            (group / name).write_text(str(value))
        yield group
        if not re.search(r"^oom_kill 0$", (group / events).read_text(), re.MULTILINE):
            raise SystemExit("a process was killed at the cap")
    finally:
        group.rmdir()


def run_capped(label: str, source: Path, store: Path, gigabytes: int) -> Measured:
    with memory_cap(gigabytes * 10**9) as group:
        join = (group / "cgroup.procs").write_text
        run = run_ours(source, store, "--memory", f"{gigabytes}GB", before=lambda: join(str(os.getpid())))
    counts, size = run.result["documents"], sum(path.stat().st_size for path in store.rglob("*"))
    print(f"{label} in {gigabytes} GB: {run.seconds:.1f} s, peak {run.peak_bytes / 1e6:.0f} MB;  {laps(run)}")
    print(f"  {counts['kept']:,} of {counts['read']:,} kept; {run.result['text_bytes'] / 1e9:.2f} GB of text", end="")
    print(f", {size / 1e9:.2f} GB of store", flush=True)
    shutil.rmtree(store)
    return run


def write_multiple(corpus: Path, folder: Path) -> None:
    """Each copy's texts start with its number, so that all are kept."""
    for path in corpus_files(corpus):
        (drop := folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        lines = [re.split(rb'(?<="text":) ?"', line, maxsplit=1) for line in lines_of(path)]
        for copy in range(TIMES):
            content = b"".join(part for before, after in lines for part in (before, b'"%d ' % copy, after))
            (drop / f"{copy}-{path.name}").write_bytes(zstandard.compress(content))


def write_short(corpus: Path, folder: Path, count: int) -> None:
    """Numbered lines of real text; one in ten repeats a row of the file before."""
    lines = (line.strip()[:60] for text in documents(corpus) for line in text.splitlines() if len(line) > 30)
    pool = list(islice(lines, 999_983))
    for first in range(0, count, ROWS_PER_FILE):
        rows = range(first, min(first + ROWS_PER_FILE, count))
        numbers = (row - ROWS_PER_FILE + 1 if row % 10 == 0 else row for row in rows)
        write_texts(folder / f"{first:010}.jsonl.zst", (f"{number} {pool[number % len(pool)]}" for number in numbers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=["text", "documents"])
    parser.add_argument("--documents", type=int, default=50_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_ours(corpus_files(arguments.corpus)[0], folder / "compiling")
        if arguments.only != "documents":
            write_multiple(arguments.corpus, folder / "multiple")
            once = run_capped(arguments.corpus.name, arguments.corpus, folder / "store", 1)
            multiple = run_capped(f"{TIMES} times that", folder / "multiple", folder / "store", 1)
            print(f"  {multiple.seconds / once.seconds:.1f} times the time (target 11)")
        if arguments.only != "text":
            write_short(arguments.corpus, folder / "short", arguments.documents)
            run_capped(f"{arguments.documents:,} short documents", folder / "short", folder / "store", 2)


if __name__ == "__main__":
    main()
