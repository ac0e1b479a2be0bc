"""Times whole processes, samples their memory, and reads and writes corpora. Linux only."""

import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import zstandard

COMMAND = str(Path(sys.executable).with_name("corpus-ops"))
_SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int  # the resident memory of the process tree; shared libraries count once in each process
    stdout: str

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.stdout.splitlines()[-1])


def measure(
    *command: object, env: dict[str, str] | None = None, before: Callable[[], object] | None = None
) -> Measured:
    os.sync()  # so that no run pays for the writes of the one before
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        arguments = list(map(str, command))
        process = subprocess.Popen(
            arguments, stdout=stdout, stderr=stderr, env=os.environ | (env or {}), preexec_fn=before
        )
        ended, peaks = threading.Event(), [0]

        def sample() -> None:
            while not ended.wait(_SAMPLE_SECONDS):
                peaks.append(_resident_bytes(process.pid))

        threading.Thread(target=sample, daemon=True).start()
        process.wait()
        seconds = time.perf_counter() - started
        ended.set()
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(arguments)} ended with status {process.returncode}:\n{stderr.read()[-3000:]}")
        return Measured(seconds, max(peaks), stdout.read())


def run_ours(source: Path, store: Path, *options: object, **keywords: Any) -> Measured:
    """An option with `=` in it is a setting."""
    spelled = [word for option in map(str, options) for word in (["--set", option] if "=" in option else [option])]
    return measure(COMMAND, "run", source, "--store", store, "--json", *spelled, **keywords)


def lines_of(*paths: Path | str) -> Iterator[bytes]:
    for path in paths:
        with zstandard.open(path) as file:
            yield from io.BufferedReader(file)


def corpus_files(corpus: Path) -> list[Path]:
    return sorted(corpus.glob("*/*.jsonl.zst"))


def documents(corpus: Path) -> Iterator[str]:
    """The distinct texts."""
    seen = set()
    for line in lines_of(*corpus_files(corpus)):
        text = msgspec.json.decode(line)["text"]
        if hash(text) not in seen:
            seen.add(hash(text))
            yield text


def write_texts(path: Path, texts: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zstandard.open(path, "wb", zstandard.ZstdCompressor(level=1)) as file:
        file.write(msgspec.json.Encoder().encode_lines({"text": text} for text in texts))


def laps(run: Measured) -> str:
    stages = run.result.get("seconds", run.result)
    return "  ".join(f"{stage} {value:.2f}" for stage, value in stages.items() if isinstance(value, float))


def _resident_bytes(pid: int | str) -> int:
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]
        return own + sum(map(_resident_bytes, children))
    return 0
