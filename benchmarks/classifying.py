"""Times our fastText forward pass against the fastText libraries, on whole documents of prose, code and CJK.

    python benchmarks/classifying.py CORPUS LANGUAGE_MODEL PEER_ENV... [--megabytes 16] [--repeats 3]

LANGUAGE_MODEL is lid.176.ftz. Each PEER_ENV is a virtual environment with one library, such as fasttext-turbo or
fasttext-community. The first also trains a classifier with word bigrams, of fastText's usual size (over 800 MB). Each
measurement is a fresh process, and leaves out bringing the model into memory. Rates are MB of text per CPU second.
The labels must agree, and the scores within 1e-4.
"""

import argparse
import json
import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from text_kinds import texts_by_kind

OURS = """
import mmap
from corpus_ops.steps.fasttext.model import FastTextModel
from corpus_ops.texts import Texts
from corpus_ops.tokenization.base import in_batches
with open(path, "rb") as file:
    model = FastTextModel(mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ), path)
prepare = lambda texts: list(in_batches(texts, str.encode))
def classify(batches):
    return [(model.labels[n], float(score)) for batch in batches for n, score in zip(*model.best(batch))]
"""
THEIRS = """
import fasttext
model = fasttext.load_model(path)
prepare = lambda texts: [text.replace("\\n", " ") for text in texts]
def classify(lines):
    return [(label[0].removeprefix("__label__"), float(score[0])) for label, score in zip(*model.predict(lines))]
"""
MEASURE = """
import json, pickle, sys, time
path, kinds, results = sys.argv[1], pickle.load(open(sys.argv[2], "rb")), {}
%s
classify(prepare(["Loads the code."]))
for kind, texts in kinds.items():
    prepared = prepare(texts)
    started = time.process_time()
    verdicts = classify(prepared)
    results[kind] = time.process_time() - started, verdicts
print(json.dumps(results))
"""
TRAIN = """
import sys, fasttext
fasttext.train_supervised(sys.argv[1], wordNgrams=2, epoch=5, lr=0.5, thread=1, verbose=0).save_model(sys.argv[2])
"""


def train_classifier(kinds: dict[str, list[str]], python: Path, folder: Path) -> Path:
    """It tells the kinds apart, and has seen every second document."""
    lines = [f"__label__{kind} {' '.join(text.split())}\n" for kind, texts in kinds.items() for text in texts[::2]]
    (folder / "lines").write_text("".join(sorted(lines, key=lambda line: line[::-1])))
    subprocess.run([python, "-c", TRAIN, folder / "lines", folder / "bigrams.bin"], check=True)
    return folder / "bigrams.bin"


def classify(python: Path | str, script: str, model: Path, texts: Path) -> dict[str, tuple[float, list]]:
    return json.loads(subprocess.check_output([python, "-c", MEASURE % script, model, texts]))


def largest_difference(ours: list, theirs: list) -> float:
    if [label for label, _ in ours] != [label for label, _ in theirs]:
        sys.exit("the labels differ")
    return max(abs(our_score - their_score) for (_, our_score), (_, their_score) in zip(ours, theirs, strict=True))


def compare(model: Path, kinds: dict[str, list[str]], texts: Path, peer_envs: list[Path], repeats: int) -> None:
    runners = {"ours": (sys.executable, OURS)} | {env.name: (env / "bin/python", THEIRS) for env in peer_envs}
    rounds = [{name: classify(*runner, model, texts) for name, runner in runners.items()} for _ in range(repeats)]
    print(model.name)
    for kind, documents in kinds.items():
        megabytes = sum(len(text.encode()) for text in documents) / 1e6
        rates = {name: megabytes / statistics.median(each[name][kind][0] for each in rounds) for name in runners}
        difference = max(largest_difference(rounds[0]["ours"][kind][1], each[kind][1]) for each in rounds[0].values())
        ratio = rates["ours"] / max(rates[env.name] for env in peer_envs)
        print(f"  {kind}, {megabytes:.1f} MB:", ", ".join(f"{name} {rate:.1f}" for name, rate in rates.items()), end="")
        print(f" MB/s; ratio {ratio:.1f} (target 4); scores differ by up to {difference:.0e}", flush=True)
        if difference > 1e-4:
            sys.exit("the scores differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("language_model", type=Path)
    parser.add_argument("peer_envs", type=Path, nargs="+")
    parser.add_argument("--megabytes", type=float, default=16, help="of each kind of text")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    kinds = texts_by_kind(args.corpus, args.megabytes)
    with tempfile.TemporaryDirectory() as folder:
        texts = Path(folder, "texts")
        texts.write_bytes(pickle.dumps(kinds))
        compare(args.language_model, kinds, texts, args.peer_envs, args.repeats)
        classifier = train_classifier(kinds, args.peer_envs[0] / "bin/python", Path(folder))
        compare(classifier, kinds, texts, args.peer_envs, args.repeats)


if __name__ == "__main__":
    main()
