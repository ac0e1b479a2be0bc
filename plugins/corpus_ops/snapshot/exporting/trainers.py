"""What each format's trainer must be told, to read an export."""

import glob
import json
import posixpath
import shlex
from collections import Counter
from dataclasses import dataclass

from corpus_ops.basics.addresses import is_url
from corpus_ops.snapshot.exporting.record import HOLDOUT, TOKENIZER, TRAIN, DataFile, ExportRecord


@dataclass(frozen=True)
class Instructions:
    trainer: str
    arguments: str
    notices: list[str]


def tokenizer_name(folder: str) -> str:
    """What `AutoTokenizer.from_pretrained` is given. It reads nothing from S3."""
    return TOKENIZER if is_url(folder) else f"{folder}/{TOKENIZER}"


def instructions_for(record: ExportRecord, folder: str, loads_in_transformers: bool) -> Instructions:
    """`folder` is the export as the trainer sees it."""
    if record.format == "parquet":
        return _datasets(folder)
    if record.format == "llm.c":
        return _llm_c(record, folder)
    instructions = (_megatron if record.format == "megatron" else _nanotron)(record, folder, loads_in_transformers)
    if loads_in_transformers and is_url(folder):
        instructions.notices.append(f"Copy {folder}/{TOKENIZER} into the trainer's working folder first.")
    return instructions


def _megatron(record: ExportRecord, folder: str, loads_in_transformers: bool) -> Instructions:
    def blend(files: list[DataFile]) -> list[str]:
        """Without weights, Megatron gives one epoch at most, and refuses a file that is shorter than a sequence."""
        total = sum(file.tokens for file in files)
        pairs = [(f"{file.tokens / total:.6g}", f"{folder}/{file.path.removesuffix('.bin')}") for file in files]
        return [word for pair in pairs for word in pair]

    words = ["--train-data-path", *blend(record.train)]
    words += ["--valid-data-path", *blend(record.holdout)] if record.holdout else ["--eval-iters", "0"]
    notices = []
    if loads_in_transformers:
        words += ["--tokenizer-type", "HuggingFaceTokenizer", "--tokenizer-model", tokenizer_name(folder)]
    else:
        words += ["--tokenizer-type", "NullTokenizer", "--vocab-size", str(record.vocab_size)]
        notices.append(
            f"Megatron cannot load this kind of tokenizer, and so does not know that documents end with id "
            f"{record.end_id}: --eod-mask-loss, --reset-position-ids and --reset-attention-mask will not work."
        )
    if is_url(folder):
        words += ["--object-storage-cache-path", "index-cache", "--data-cache-path", "index-cache"]
        words += ["--no-mmap-bin-files"]
    return Instructions("Megatron-LM", shlex.join(words), notices)


def _nanotron(record: ExportRecord, folder: str, loads_in_transformers: bool) -> Instructions:
    tokens = Counter[str]()
    for file in record.train:
        tokens[f"{folder}/{posixpath.dirname(file.path)}"] += file.tokens
    lines = [
        "tokenizer:",
        f"  tokenizer_name_or_path: {_quoted(tokenizer_name(folder))}",
        "data_stages:",
        "- name: train",
        "  start_training_step: 1",
        "  data:",
        "    seed: 42",
        "    dataset:",
        f"      dataset_folder: {_quoted(list(tokens))}",
        f"      dataset_weights: [{', '.join(f'{count / tokens.total():.12f}' for count in tokens.values())}]",
    ]
    notices = [] if loads_in_transformers else ["nanotron needs a tokenizer that transformers loads, and this is none."]
    return Instructions("nanotron", "\n".join(lines), notices)


def _llm_c(record: ExportRecord, folder: str) -> Instructions:
    notices = []
    if is_url(folder):
        notices.append(f"llm.c reads local files: copy {folder} into its working folder first.")
        folder = posixpath.basename(folder)
    pattern = "*/*.bin" if record.train[0].source else "*.bin"
    words = ["--input_bin", f"{glob.escape(folder)}/{TRAIN}/{pattern}"]
    if record.holdout:
        words += ["--input_val_bin", f"{glob.escape(folder)}/{HOLDOUT}/{pattern}"]
    smallest = min([*record.train, *record.holdout], key=lambda file: file.tokens)
    notices.append(
        f"Processes x batch size x sequence length must stay below {smallest.tokens:,}, the tokens of {smallest.path}."
    )
    script = "train_gpt2.py" if record.vocab_size <= 1 << 16 else "train_llama3.py"
    return Instructions(f"llm.c's {script}", shlex.join(words), notices)


def _datasets(folder: str) -> Instructions:
    if is_url(folder):
        call = f'datasets.load_dataset("parquet", data_files={_quoted(f"{folder}/{TRAIN}/**/*.parquet")})'
    else:
        call = f"datasets.load_dataset({_quoted(folder)})"
    return Instructions("Hugging Face datasets", call, [])


def _quoted(value: object) -> str:
    """YAML and Python both read this."""
    return json.dumps(value, ensure_ascii=False)
