"""A small generated corpus that gives every stage several jobs, and the real command to run on it."""

import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import psutil

DROPS = ("2026-01-01", "2026-01-02")
SOURCES = ("web", "books")
# The folders that each stage is the first to write to.
STAGE_FOLDERS = {
    "download": ("raw",),
    "curate": ("scans",),
    "dedup": ("verdicts",),
    "shuffle": ("partitions",),
    "train_tokenizer": ("tokenizers",),
    "tokenize": ("tokens",),
    "publish": ("snapshots",),
}
OUTPUT_KEYS = ("partitions", "holdout", "token_files", "holdout_token_files")


def drop_files(documents=150, words=80):
    """Content by path. There are exact and near copies within and across drops, and a rejected row in each file."""
    chance = random.Random(7)
    vocabulary = ["".join(chance.choices("etaoinshrdlué", k=chance.randint(2, 9))) for _ in range(2000)]
    texts, files = [], {}
    for drop in DROPS:
        for source in SOURCES:
            for number in range(documents):
                fresh = " ".join(chance.choices(vocabulary, k=words))
                texts.append(fresh if number % 10 < 8 else chance.choice(texts) + " again" * (number % 2))
            rows = [json.dumps({"text": text, "meta": {"id": n}}) for n, text in enumerate(texts[-documents:])]
            files[f"{source}/{drop}/part.jsonl"] = "\n".join([*rows, "{broken", ""]).encode()
    return files


def write_drops(folder, **size):
    for name, content in drop_files(**size).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def write_recipe(path, drops, conn_id=None):
    connection = f'conn_id = "{conn_id}"\n' if conn_id else ""
    sources = "".join(f'[[sources]]\nname = "{name}"\nuri = "{drops}/{name}"\n{connection}' for name in SOURCES)
    settings = "dedup.near = true\nshuffle = {partitions = 3, holdout = 0.1}\ntokenizer.vocab_size = 600\n"
    path.write_text(f"{settings}{sources}")
    return path


def stage_of(path):
    return next((stage for stage, folders in STAGE_FOLDERS.items() if path.partition("/")[0] in folders), None)


def outputs(summary, read):
    """The bytes of partitions, token files and tokenizer, by their path in the store."""
    urls = [summary["tokenizer"], *(url for key in OUTPUT_KEYS for url in summary[key])]
    urls += [url.removesuffix(".bin") + ".idx" for url in urls if url.endswith(".bin")]
    return {(path := url.removeprefix(summary["store"] + "/")): read(path) for url in urls}


class Command:
    """`corpus-ops ARGUMENTS --json`, started at once."""

    def __init__(self, *arguments, env=None, prefix=(), cwd=None):
        self.process = psutil.Popen(
            [*map(str, [*prefix, sys.executable, "-m", "corpus_ops", *arguments]), "--json"],
            env=os.environ | (env or {}),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._seen = {self.process}

    @property
    def is_running(self):
        return self.process.poll() is None

    def workers(self):
        with suppress(psutil.NoSuchProcess):
            self._seen.update(children := self.process.children(recursive=True))
            return children
        return []

    def wait(self, seconds=300):
        """Workers inherit stderr, so its end shows that no process is left."""
        try:
            self.stdout, self.stderr = self.process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            what = "the command has not ended" if self.is_running else "a process has outlived the command"
            self.end()
            raise AssertionError(f"{what} after {seconds} s") from None
        self.status = self.process.returncode
        return self

    def result(self):
        self.wait()
        assert self.status == 0, f"exit status {self.status}: {self.stderr}{self.stdout}"
        return json.loads(self.stdout)

    def error(self, seconds=300):
        self.wait(seconds)
        assert self.status in (1, 2) and "Traceback" not in self.stderr, f"exit status {self.status}: {self.stderr}"
        return self.stderr.splitlines()[-1]

    def end(self):
        self.workers()
        for process in self._seen:
            with suppress(psutil.NoSuchProcess):
                process.kill()
