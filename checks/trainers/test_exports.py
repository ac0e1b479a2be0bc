"""Each format, read by its trainer with the arguments that the export prints."""

import argparse
import ast
import dataclasses
import glob
import importlib.util
import json
import os
import runpy
import shlex
import typing
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from transformers import AutoTokenizer

from corpus_ops import run
from support.corpora import recipe_for, write_rows
from support.exports import BEGIN, export, exported_texts

SEQUENCE_LENGTH = 128


def stream_of(snapshot, holdout=False):
    total = snapshot.summary["holdout_tokens"] if holdout else snapshot.tokens
    return next(snapshot.batches(total, holdout=holdout))[0]


def definitions_in(variable, path, names, scope):
    """Some definitions of a checkout whose modules cannot be imported without a GPU stack."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a checkout")
    file = Path(os.environ[variable], path)
    nodes = [node for node in ast.parse(file.read_text()).body if getattr(node, "name", None) in names]
    exec(compile(ast.Module(nodes, []), file, "exec"), scope)
    return scope


def megatron_splits(arguments, sizes):
    from megatron.core.datasets.blended_megatron_dataset_builder import BlendedMegatronDatasetBuilder
    from megatron.core.datasets.gpt_dataset import GPTDataset, GPTDatasetConfig
    from megatron.core.datasets.utils import get_blend_from_list
    from megatron.core.tokenizers import MegatronTokenizer

    parser = argparse.ArgumentParser()
    parser.add_argument("--train-data-path", nargs="*")
    parser.add_argument("--valid-data-path", nargs="*")
    parser.add_argument("--tokenizer-type", choices=["HuggingFaceTokenizer"])
    parser.add_argument("--tokenizer-model")
    options = parser.parse_args(shlex.split(arguments))
    config = GPTDatasetConfig(
        random_seed=0,
        sequence_length=SEQUENCE_LENGTH,
        blend_per_split=[*map(get_blend_from_list, (options.train_data_path, options.valid_data_path)), None],
        tokenizer=MegatronTokenizer.from_pretrained(options.tokenizer_model, {"library": "huggingface"}),
        reset_position_ids=True,
        reset_attention_mask=False,
        eod_mask_loss=True,
    )
    return BlendedMegatronDatasetBuilder(GPTDataset, [*sizes, 0], lambda: True, config).build()[:2]


@pytest.mark.parametrize("options", ["", "--file-tokens 40k", "--by-source"])
def test_megatron_builds_several_epochs_and_sees_the_ends_of_documents(snapshot, tmp_path, options):
    summary = export(snapshot, tmp_path / "out", *options.split())
    sizes = [3 * snapshot.tokens // SEQUENCE_LENGTH, 200]
    for dataset, size, holdout in zip(megatron_splits(summary["arguments"], sizes), sizes, (False, True), strict=True):
        assert len(dataset) >= size
        known = {row["text"] for row in snapshot.documents(holdout=holdout)}
        seen = set()
        for sample in map(dataset.__getitem__, range(size)):
            ids = sample["tokens"].numpy()
            ends = np.flatnonzero(ids == snapshot.end_id)
            assert np.flatnonzero(sample["loss_mask"].numpy() == 0).tolist() == ends.tolist()
            seen.update(map(snapshot.tokenizer.decode, np.split(ids, ends + 1)[1:-1]))
        assert seen <= known and len(seen) > len(known) / 2


def test_megatron_blends_the_sources_in_the_shares_of_the_mix(snapshot, tmp_path):
    summary = export(snapshot, tmp_path / "out", "--by-source", "--mix", "code=0.2,web=0.8", "--tokens", "200k")
    train, _ = megatron_splits(summary["arguments"], [1000, 10])
    drawn = np.bincount([train[index]["dataset_id"] for index in range(1000)])
    assert drawn / 1000 == pytest.approx([0.2, 0.8], abs=0.005)


@pytest.mark.parametrize("options", ["", "--by-source"])
def test_the_metadata_names_the_configured_tokenizer_and_datatrove_reads_the_files(snapshot, tmp_path, options):
    from datatrove.utils.dataset import DatatroveFolderDataset

    summary = export(snapshot, tmp_path / "out", "--format", "datatrove", *options.split())
    config = yaml.safe_load(summary["arguments"])
    name = config["tokenizer"]["tokenizer_name_or_path"]
    assert AutoTokenizer.from_pretrained(name).vocab_size == snapshot.vocab_size
    tokens = []
    for folder in config["data_stages"][0]["data"]["dataset"]["dataset_folder"]:
        assert {path.read_text().split("\n")[0] for path in Path(folder).glob("*.metadata")} == {f"{name}|2"}
        dataset = DatatroveFolderDataset(folder, seq_len=9, recursive=False, token_size=2)
        tokens += [dataset[index]["input_ids"] for index in range(len(dataset))]
    assert snapshot.tokens - 30 < 10 * len(tokens) <= snapshot.tokens
    assert options or np.array_equal(np.concatenate(tokens), stream_of(snapshot)[: 10 * len(tokens)])


def test_nanotron_accepts_the_printed_configuration(snapshot, tmp_path):
    scope = {**vars(typing), "dataclass": dataclasses.dataclass, "glob": glob, "os": os, "AutoTokenizer": AutoTokenizer}
    definitions_in("NANOTRON", "src/nanotron/config/config.py", ["NanosetDatasetsArgs"], scope)
    config = yaml.safe_load(export(snapshot, tmp_path / "out", "--format", "datatrove", "--by-source")["arguments"])
    dataset = scope["NanosetDatasetsArgs"](**config["data_stages"][0]["data"]["dataset"])
    assert dataset.tokenizer_name == config["tokenizer"]["tokenizer_name_or_path"]
    assert (dataset.vocab_size, dataset.token_size_in_bytes) == (snapshot.vocab_size, 2)


def llm_c_patterns(summary):
    words = shlex.split(summary["arguments"])
    assert words[::2] == ["--input_bin", "--input_val_bin"]
    return words[1::2]


def test_the_port_of_llm_c_s_loader_reads_the_printed_patterns(snapshot, tmp_path):
    # By its path, as the packages above it need all of nemo-automodel's dependencies.
    package = Path(importlib.util.find_spec("nemo_automodel").origin).parent
    load = runpy.run_path(str(package / "components/datasets/llm/nanogpt_dataset.py"))["load_bin_shard"]
    summary = export(snapshot, tmp_path / "out [1]", "--format", "llm.c", "--file-tokens", "40k")
    for pattern, holdout in zip(llm_c_patterns(summary), (False, True), strict=True):
        shards = [np.asarray(load(path)) for path in sorted(glob.glob(pattern))]  # noqa: PTH207 - as llm.c does
        assert np.array_equal(np.concatenate(shards), np.roll(stream_of(snapshot, holdout), 1))


def test_llm_c_s_loader_goes_through_every_shard(snapshot, tmp_path):
    names = ["_peek_data_shard", "_load_data_shard", "DistributedDataLoader"]
    scope = definitions_in("LLM_C", "train_gpt2.py", names, {"np": np, "torch": torch, "glob": glob, "print0": print})
    summary = export(snapshot, tmp_path / "out", "--format", "llm.c", "--file-tokens", "40k", "--begin-token", BEGIN)
    for pattern, key in zip(llm_c_patterns(summary), ("tokens", "holdout_tokens"), strict=True):
        loader = scope["DistributedDataLoader"](pattern, 4, SEQUENCE_LENGTH, 0, 2)
        assert loader.ntok_total == summary[key]
        batches = [loader.next_batch()[0] for _ in range(summary[key] // (4 * SEQUENCE_LENGTH))]
        assert batches[0][0, 0] == summary["begin_id"]


@pytest.mark.parametrize("options", ["", "--by-source"])
def test_datasets_loads_a_long_row_and_metadata_of_any_shape(tmp_path, options):
    import datasets

    odd = [{"text": "long " * 1_000_000, "a": 1}, {"text": "b", "a": {"b": [1, "x"]}}, {"text": "c", "a": "text"}]
    write_rows(tmp_path / "drops/a.jsonl", [*odd, *range(50)])
    snapshot = run(recipe_for(tmp_path, shuffle__holdout=0.2))
    summary = export(snapshot, tmp_path / "out", "--format", "parquet", *options.split())
    datasets.config.HF_DATASETS_CACHE = tmp_path / "cache"
    loaded = eval(summary["arguments"], {"datasets": datasets})
    for split, holdout in (("train", False), ("validation", True)):
        rows = [row | {"meta": json.loads(row["meta"])} for row in loaded[split]]
        assert rows == list(snapshot.documents(holdout=holdout, with_source=True))
    assert max(len(text) for split in loaded.values() for text in split["text"]) == 5_000_000


def test_auto_tokenizer_gives_the_exported_ids(snapshot, tmp_path):
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    summary = export(snapshot, tmp_path / "out", "--begin-token", BEGIN)
    tokenizer = AutoTokenizer.from_pretrained(summary["tokenizer"])
    begin = tokenizer.convert_tokens_to_ids(BEGIN)
    expected = [[begin, *ids, tokenizer.eos_token_id] for ids in tokenizer(exported_texts(snapshot, summary)).input_ids]
    dataset = IndexedDataset(summary["files"][0].removesuffix(".bin"))
    assert [dataset[index].tolist() for index in range(len(dataset))] == expected
