"""Times each feature through the command line and through Python, on several kinds of text and shapes of file.

python benchmarks/features.py CORPUS [--only PATTERN]
"""

import argparse
import gzip
import itertools
import json
import re
import shutil
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from measuring import COMMAND, corpus_files, documents, laps, lines_of, measure, run_ours, write_texts

from corpus_ops import Recipe, Snapshot, run, shuffle

SETTINGS = {
    "the default recipe": [],
    "a 128k vocabulary": ["tokenizer.vocab_size=131072"],
    "word BPE": ["tokenizer.kind=word-bpe"],
    "bytes": ["tokenizer.kind=bytes"],
    "near duplicates": ["dedup.near=true"],
    "NFC, min_chars and holdout": ["clean.nfc=true", "clean.min_chars=200", "shuffle.holdout=0.01"],
    "a weight of 2.5": ["sources.weight=2.5"],
    "llm.c files": ["tokens.format=llm.c"],
    "gzip partitions": ["shuffle.filename={index}.jsonl.gz"],
    "one partition": ["shuffle.partitions=1", "shuffle.scope=corpus"],
    "1,000 partitions": ["shuffle.partitions=1000", "shuffle.scope=corpus"],
}
CJK, CODE = re.compile("[\u3040-\u9fff\uac00-\ud7af]{4}"), re.compile("^#include ", re.MULTILINE)


def shapes(corpus: Path, texts: list[str]) -> dict[str, Callable[[Path], object]]:
    """By label, a function that fills a folder."""

    def in_files(chosen: Iterator[str], count: int = 8) -> Callable[[Path], object]:
        def write(folder: Path) -> None:
            rows = list(chosen)
            for number in range(count):
                write_texts(folder / f"{number}.jsonl.zst", rows[number::count])

        return write

    def escaped(folder: Path) -> None:
        for number in range(8):
            rows = "".join(json.dumps({"text": text}) + "\n" for text in texts[number::8])
            (folder / f"{number}.json.gz").write_bytes(gzip.compress(rows.encode(), 1))

    def one_file(folder: Path) -> None:
        with (folder / "all.jsonl").open("wb") as file:
            file.writelines(lines_of(*corpus_files(corpus)))

    def tiny_files(folder: Path) -> None:
        for number, text in enumerate(texts[:100_000]):
            (folder / f"{number}.txt").write_text(text[:1000])

    def pieces(size: int) -> Iterator[str]:
        return (text[at : at + size] for text in texts for at in range(0, len(text), size))

    return {
        "prose": in_files(text for text in texts if not CJK.search(text) and not CODE.search(text)),
        "CJK": in_files(filter(CJK.search, texts)),
        "code": in_files(filter(CODE.search, texts)),
        "tweet-sized rows": in_files(pieces(140)),
        "ASCII-escaped gzip JSON": escaped,
        "Parquet": lambda folder: pd.DataFrame({"text": texts}).to_parquet(folder / "all.parquet", row_group_size=5000),
        "CSV": lambda folder: pd.DataFrame({"text": texts}).to_csv(folder / "all.csv", lineterminator="\r\n"),
        "one file": one_file,
        "100,000 tiny files": tiny_files,
        "a 100 MB document": in_files(iter(["".join(texts)[: 10**8]]), 1),
        "three words of 10 million": in_files((character * 10**7 + "x" for character in "a 7"), 1),
        "ten documents": in_files(iter(texts[:10]), 1),
    }


def time_run(label: str, source: Path, store: Path, *settings: str) -> None:
    for timed in (False, True):  # the first compiles what this feature needs
        shutil.rmtree(store, ignore_errors=True)
        result = run_ours(source if timed or not settings else corpus_files(source)[0], store, *settings)
    megabytes = result.result["text_bytes"] / 1e6
    print(f"{label:28}{megabytes:6.0f} MB {result.seconds:6.2f} s {megabytes / result.seconds:4.0f} MB/s", end="")
    print(f" {result.peak_bytes / 1e6:5.0f} MB peak   {laps(result)}", flush=True)


def time_reading(corpus: Path, store: Path, texts: list[str]) -> None:
    def timed(label: str, call: Callable[[], object]) -> None:
        started = time.perf_counter()
        call()
        print(f"{label:44}{time.perf_counter() - started:7.3f} s", flush=True)

    shutil.rmtree(store, ignore_errors=True)
    recipe = Recipe.from_dict({"store": store, "sources": [{"name": "all", "uri": corpus}]})
    timed("run(recipe)", lambda: run(recipe))
    snapshot, frame = Snapshot.open(store), pd.DataFrame({"text": texts})
    print(snapshot)
    timed("Snapshot.open and the first batch", lambda: next(Snapshot.open(store).batches(2048, 8)))
    timed("all batches(2048, 8)", lambda: all(True for _ in snapshot.batches(2048, 8)))
    timed("all batches(2048, 8) of one rank in 8", lambda: all(True for _ in snapshot.batches(2048, 8, world_size=8)))
    timed("resuming batches near the end", lambda: next(snapshot.batches(2048, start=snapshot.tokens // 2048 - 2)))
    timed("all documents()", lambda: all(snapshot.documents()))
    timed("all token_arrays()", lambda: list(snapshot.token_arrays()))
    timed("stats()", snapshot.stats)
    timed("shuffle(frame)", lambda: shuffle(frame, 1))
    timed("tokenizer.encode_batch of all texts", lambda: snapshot.tokenizer.encode_batch(texts))
    seconds = min(timeit.repeat(lambda: snapshot.tokenizer.encode("The quick brown fox."), number=1000))
    print(f"{'tokenizer.encode of a short text':44}{seconds * 1000:7.1f} µs")
    file = corpus_files(corpus)[-1]
    for label, *arguments in [
        ("show", "show"),
        ("why TEXT", "why", "--text", next(itertools.islice((text for text in texts if len(text) < 1000), 99, None))),
        ("why FILE:LINE", "why", f"{file.parent.name}/{file.name}:100"),
        ("locate", "locate", snapshot.token_files[-1], 100_000),
        ("verify", "verify"),
        ("gc", "gc"),
    ]:
        print(f"corpus-ops {label:33}{measure(COMMAND, *arguments, '--store', store).seconds:7.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the labels; the last part is `reading`")
    arguments = parser.parse_args()
    texts, wanted = list(documents(arguments.corpus)), re.compile(arguments.only).search
    with tempfile.TemporaryDirectory() as name:
        store, source = Path(name, "store"), Path(name, "source")
        for label in filter(wanted, SETTINGS):
            time_run(label, arguments.corpus, store, *SETTINGS[label])
        for label, write in shapes(arguments.corpus, texts).items():
            if wanted(label):
                source.mkdir()
                write(source)
                time_run(label, source, store)
                shutil.rmtree(source)
        if wanted("reading"):
            time_reading(arguments.corpus, store, texts)


if __name__ == "__main__":
    main()
