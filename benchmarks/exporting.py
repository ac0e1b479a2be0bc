"""Times an export against copying the same bytes, and `Snapshot.dataset` against Megatron's `GPTDataset`.

    python benchmarks/exporting.py STORE [--mix web=0.5,code=0.5]

The second part needs megatron-core: use the Python in .tools/readers, which `make check-token-readers` makes.
"""

import argparse
import importlib.util
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from measuring import measure

from corpus_ops import Snapshot

ROUNDS = 3
SEQUENCE_LENGTH = 2048
SEQUENCES = 20_000


def time_exports(store: Path, folder: Path, mix: str | None) -> None:
    variants = [[], ["--format", "llm.c"], ["--by-source"], ["--memory", "400MB"], ["--format", "parquet"]]
    out, copy = folder / "out", folder / "copy"
    for options in [*variants, ["--mix", mix]] if mix else variants:
        exports, copies, synced_copies = [], [], []
        for _ in range(ROUNDS):
            exports.append(measure(sys.executable, "-m", "corpus_ops", "export", out, "--store", store, *options))
            size = sum(path.stat().st_size for path in out.rglob("*"))
            measure("cp", "-r", out, copy)  # so that both read from the page cache
            shutil.rmtree(copy)
            copies.append(measure("cp", "-r", out, copy).seconds)
            shutil.rmtree(copy)
            synced_copies.append(measure("sh", "-c", 'cp -r "$0" "$1" && sync -f "$1"', out, copy).seconds)
            shutil.rmtree(copy)
            shutil.rmtree(out)
        best = min(exports, key=lambda each: each.seconds)
        print(
            f"{' '.join(options) or 'default':<36} {size / 1e6:6.0f} MB in {best.seconds:5.2f} s, "
            f"peak {best.peak_bytes / 1e6:4.0f} MB;  cp {min(copies):5.2f} s, cp and sync {min(synced_copies):5.2f} s"
        )


def megatron_dataset(store: Path, out: Path) -> Any:
    """At its fastest: one file, and no masks."""
    from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
    from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
    from megatron.core.tokenizers import MegatronTokenizer

    options = "--store", store, "--file-tokens", "1B", "--json"
    summary = measure(sys.executable, "-m", "corpus_ops", "export", out, *options).result
    config = GPTDatasetConfig(
        random_seed=0,
        sequence_length=SEQUENCE_LENGTH,
        blend_per_split=[([summary["files"][0].removesuffix(".bin")], None), None, None],
        tokenizer=MegatronTokenizer.from_pretrained(summary["tokenizer"], {"library": "huggingface"}),
        reset_position_ids=False,
        reset_attention_mask=False,
        eod_mask_loss=False,
        create_attention_mask=False,
    )
    return BlendedMegatronDatasetBuilder(GPTDataset, [None, 0, 0], lambda: True, config).build()[0]


def sequences_per_second(dataset: Any) -> float:
    """Of CPU time, in the best round."""
    count = min(SEQUENCES, len(dataset))
    seconds = []
    for _ in range(ROUNDS):
        started = time.process_time()
        for index in range(count):
            dataset[index]
        seconds.append(time.process_time() - started)
    return count / min(seconds)


def time_datasets(store: Path, folder: Path) -> None:
    snapshot = Snapshot.open(store)
    datasets = {
        "Snapshot.dataset": snapshot.dataset(SEQUENCE_LENGTH),
        "with boundaries": snapshot.dataset(SEQUENCE_LENGTH, boundaries=True),
        "with a budget": snapshot.dataset(SEQUENCE_LENGTH, tokens=snapshot.tokens // 2),
    }
    if importlib.util.find_spec("megatron"):
        datasets["Megatron's GPTDataset"] = megatron_dataset(store, folder / "megatron")
    for name, dataset in datasets.items():
        print(f"{name:<36} {sequences_per_second(dataset):8,.0f} sequences of {SEQUENCE_LENGTH} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("--mix")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.store.absolute().parent) as folder:
        time_datasets(arguments.store, Path(folder))
        time_exports(arguments.store, Path(folder), arguments.mix)


if __name__ == "__main__":
    main()
