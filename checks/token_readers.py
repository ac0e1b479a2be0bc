"""Reads token files with each trainer's own reader, below and above a vocabulary of 65,536.

    python checks/token_readers.py CORPUS_OPS SOURCE [--llm-c CHECKOUT]

CORPUS_OPS is the command, and SOURCE is enough varied text for 70,000 tokens to be learned. Run it in an environment
with torch, megatron-core, datatrove, nemo-automodel, tokenizers and zstandard. Every document must have the ids
that `tokenizers` gives it. llm.c's four-byte files have no reader on PyPI: they need a checkout of llm.c.
"""

import argparse
import ast
import importlib.util
import json
import os
import runpy
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import zstandard
from tokenizers import Tokenizer

END_TOKEN = "<|endoftext|>"
NARROW, WIDE = 8_000, 70_000


def read_megatron(path, tokenizer_path):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    dataset = IndexedDataset(str(path.with_suffix("")))
    assert dataset.document_indices.tolist() == list(range(len(dataset) + 1))
    return [dataset[index].tolist() for index in range(len(dataset))]


def read_datatrove(path, tokenizer_path):
    from datatrove.io import get_datafolder
    from datatrove.pipeline.tokens.merger import get_data_reader, load_doc_ends
    from datatrove.tools.check_dataset import check_dataset

    name, count, _ = Path(f"{path}.metadata").read_text().splitlines()
    width = int(name.rpartition("|")[2])
    ends = load_doc_ends(Path(f"{path}.index").open("rb"))  # noqa: SIM115 - the readers close their files
    assert int(count) == ends[-1] == path.stat().st_size / width
    if width == 2:
        check_dataset(get_datafolder(str(path.parent)), tokenizer_path, END_TOKEN)
    return [np.frombuffer(data, f"<u{width}").tolist() for data in get_data_reader(path.open("rb"), ends, width)]


def read_llm_c(load, path, tokenizer_path):
    """The file has no index: a document starts at each end token, which is moved behind it here."""
    tokens, end = np.asarray(load(path)), Tokenizer.from_file(tokenizer_path).token_to_id(END_TOKEN)
    before, *documents = np.split(tokens, np.flatnonzero(tokens == end))
    assert not len(before)
    return [np.roll(document, -1).tolist() for document in documents]


def function_from(path, name):
    """One function of a script that cannot be imported without a GPU stack."""
    [definition] = [node for node in ast.parse(path.read_text()).body if getattr(node, "name", None) == name]
    scope = {"np": np}
    exec(compile(ast.Module([definition], []), path, "exec"), scope)
    return scope[name]


def nemo_load_bin_shard():
    """Imported by its path, as the packages above it need all of nemo-automodel's dependencies."""
    folder = Path(importlib.util.find_spec("nemo_automodel").origin).parent
    return runpy.run_path(str(folder / "components/datasets/llm/nanogpt_dataset.py"))["load_bin_shard"]


@cache
def expected_ids(partition, tokenizer_path):
    tokenizer = Tokenizer.from_file(tokenizer_path)
    tokenizer.encode_special_tokens = True
    with zstandard.open(partition, "rt", encoding="utf-8", newline="\n") as lines:
        encodings = tokenizer.encode_batch([json.loads(line)["text"] for line in lines], add_special_tokens=False)
    return [[*encoding.ids, tokenizer.token_to_id(END_TOKEN)] for encoding in encodings]


def check(command, layout, vocab_size, read):
    settings = ["--set", f"tokens.format={layout}", "--set", f"tokenizer.vocab_size={vocab_size}"]
    made = json.loads(subprocess.check_output([*command, *settings, "--json"]))
    documents = []
    for partition, token_file in zip(made["partitions"], made["token_files"], strict=True):
        found = read(Path(token_file), made["tokenizer"])
        assert found == expected_ids(partition, made["tokenizer"]), f"{token_file} differs from its partition"
        documents += found
    assert (len(documents), sum(map(len, documents))) == (made["documents"]["kept"], made["tokens"])
    largest = max(map(max, documents))
    assert (largest >= 1 << 16) == (vocab_size == WIDE), "SOURCE is too small to need four-byte tokens"
    print(f"{layout}, vocabulary {vocab_size}: {len(documents)} documents agree; the largest id is {largest}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus_ops")
    parser.add_argument("source")
    parser.add_argument("--llm-c", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        command = [options.corpus_ops, "run", options.source, "--store", store, "--recipe", os.devnull]
        for vocab_size in (NARROW, WIDE):
            check(command, "megatron", vocab_size, read_megatron)
            check(command, "datatrove", vocab_size, read_datatrove)
        check(command, "llm.c", NARROW, partial(read_llm_c, nemo_load_bin_shard()))
        if options.llm_c:
            load = function_from(options.llm_c / "train_llama3.py", "_load_data_shard")
            check(command, "llm.c", WIDE, partial(read_llm_c, load))
        else:
            print(f"llm.c, vocabulary {WIDE}: NOT CHECKED, as --llm-c was not given")


if __name__ == "__main__":
    main()
