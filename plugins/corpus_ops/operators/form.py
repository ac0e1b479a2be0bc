"""The trigger form: its fields, and the run that their values ask for."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from corpus_ops.basics.names import LATEST, NAME_PATTERN
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import SettingsError
from corpus_ops.operators.form_source import recipe_for_source
from corpus_ops.recipe import Recipe

# The recipe key behind each field. The store, connections and `tokenizer.pretrained` (a path) must stay out.
SETTINGS = {
    "seed": "shuffle.seed",
    "partitions": "shuffle.partitions",
    "filename": "shuffle.filename",
    "scope": "shuffle.scope",
    "kind": "tokenizer.kind",
    "vocab_size": "tokenizer.vocab_size",
    "split": "tokenizer.split",
    "special_tokens": "tokenizer.special_tokens",
    "sample": "tokenizer.sample",
}
FIELDS = ("source", *SETTINGS, "retrain", "tag")
_LARGEST_BROWSER_INTEGER = 2**53


def form_params(recipe: Recipe) -> dict[str, Param]:
    """The DAG's `params`. An empty field means the recipe's value."""
    shown = _shown_values(recipe)

    def field(section: str, name: str, title: str, description: str, **schema: Any) -> tuple[str, Param]:
        return name, Param(shown.get(name), description, title=title, section=section, **schema)

    text, number = ["string", "null"], ["integer", "null"]
    sources = ", ".join(f"{source.name} ({redact(source.uri)})" for source in recipe.sources)
    return dict([
        field("Source", "source", "Source", f"A file, folder, glob or URL. Empty takes: {sources}", type=text),
        field("Shuffle", "seed", "Seed", "The same seed gives the same order.", type=number),
        field("Shuffle", "partitions", "Partitions", "Files per drop, or per corpus.",
              type=number, minimum=1, maximum=1_000_000),
        field("Shuffle", "filename", "File names", "A template with {index}. Its suffix chooses the compression.",
              type=text, maxLength=200),
        field("Shuffle", "scope", "Scope", "A folder for each drop, or flat files in the order of the whole corpus.",
              type="string", enum=["drop", "corpus"]),
        field("Tokenizer", "kind", "Kind", "Byte-level BPE, BPE over words, or plain bytes.",
              type="string", enum=["bpe", "word-bpe", "bytes"]),
        field("Tokenizer", "vocab_size", "Vocabulary size", "Special tokens included.",
              type="integer", minimum=2, maximum=1 << 21),
        field("Tokenizer", "split", "Split", "How text is cut into words before merging.",
              type="string", enum=["o200k", "gpt2", "llama3"]),
        field("Tokenizer", "special_tokens", "Special tokens", "One on each line.",
              type=["array", "null"], items={"type": "string"}),
        field("Tokenizer", "sample", "Training sample", "How much text to train on, such as 500MB.", type=text),
        field("Publishing", "retrain", "Retrain the tokenizer", "Replaces the pinned one and encodes all text again.",
              type="boolean"),
        field("Publishing", "tag", "Tag", "Empty is `latest` for the recipe's values, and a new tag for any others.",
              type=text, pattern=f"^({NAME_PATTERN})?$"),
    ])  # fmt: skip


def read_form(recipe: Recipe, conf: Mapping[str, Any], *, reads_source: bool) -> tuple[Recipe, str, bool]:
    """The recipe, tag and `retrain` of a run with this conf. Only the recipe's own values can reach `latest`."""
    if unknown := sorted(conf.keys() - FIELDS):
        raise SettingsError(f"unknown conf key {unknown[0]!r}; the keys are {', '.join(FIELDS)}")
    given = {name: value for name, value in conf.items() if value not in (None, "", [])}
    shown = _shown_values(recipe)
    changes = {key: given[name] for name, key in SETTINGS.items() if name in given and given[name] != shown[name]}
    asked = recipe.with_settings(changes)
    if source := str(given.get("source", "")).strip():
        asked = recipe_for_source(asked, source, check_links=reads_source)
    tag = str(given.get("tag", LATEST))
    if tag == LATEST and asked != recipe:
        tag = "form-" + hashlib.sha256(json.dumps([asked.name, changes]).encode()).hexdigest()[:8]
    return asked, tag, given.get("retrain") is True


def _shown_values(recipe: Recipe) -> dict[str, Any]:
    """What an untouched form sends. A value that would not come back from a browser as it is stays empty."""
    shuffle, tokenizer = recipe.shuffle, recipe.tokenizer
    plain_seed = shuffle.seed != "random" and abs(shuffle.seed) < _LARGEST_BROWSER_INTEGER
    one_per_line = all(token.split() == [token] for token in tokenizer.special_tokens)
    return {
        "seed": shuffle.seed if plain_seed else None,
        "partitions": shuffle.partitions,
        "filename": None if callable(shuffle.filename) else shuffle.filename,
        "scope": shuffle.scope,
        "kind": tokenizer.kind,
        "vocab_size": tokenizer.vocab_size,
        "split": tokenizer.split,
        "special_tokens": list(tokenizer.special_tokens) if one_per_line else None,
        "sample": str(tokenizer.sample),
        "retrain": False,
    }
