"""The files beside a tokenizer.json under which `AutoTokenizer.from_pretrained(folder)` agrees with the pipeline."""

import json
from typing import Any

import msgspec

from corpus_ops.tokenization.tokenizer_json import read_outline, without_bom

CONFIG_FILE = "tokenizer_config.json"
# transformers prefers a file that is named after one of its versions, if the config lists it.
PLAIN_FILE = "tokenizer.4.0.0.json"


def files_for(content: bytes, end_token: str) -> dict[str, bytes]:
    """All files to put beside `content`, by name: the config, and if need be a copy that adds and drops nothing."""
    if (config := _config(content, end_token)) is None:
        return {}
    file = msgspec.json.decode(without_bom(content))
    adds_tokens = file.get("post_processor") and file["post_processor"].get("type") != "ByteLevel"
    if not adds_tokens and not file["model"].get("dropout"):
        return {CONFIG_FILE: _written(config)}
    file.update(post_processor=None, truncation=None, padding=None)
    if "dropout" in file["model"]:
        file["model"]["dropout"] = None
    config["fast_tokenizer_files"] = [PLAIN_FILE]
    return {CONFIG_FILE: _written(config), PLAIN_FILE: msgspec.json.encode(file) + b"\n"}


def _config(content: bytes, end_token: str) -> dict[str, Any] | None:
    outline = read_outline(content, "tokenizer.json")
    if outline.corpus_ops_tokenizer:
        return None
    return {
        # A model's own class would rebuild the tokenizer by its own rules.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": end_token,
        "split_special_tokens": True,
        "clean_up_tokenization_spaces": False,
        # transformers 4 overwrites the file's value with this one.
        "add_prefix_space": bool((outline.pre_tokenizer or {}).get("add_prefix_space")),
        "model_input_names": ["input_ids", "attention_mask"],
    }


def _written(config: dict[str, Any]) -> bytes:
    return json.dumps(config, indent=2, sort_keys=True).encode() + b"\n"
