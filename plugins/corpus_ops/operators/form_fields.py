"""The trigger form's fields. All start empty, so that a field left alone follows the recipe even after it changes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from airflow.sdk import Param

from corpus_ops.operators.form_source import sources_text
from corpus_ops.recipe import Recipe, Source
from corpus_ops.recipe.reading import FORMATS, QUOTINGS, ReadSettings

# Airflow's Backfill dialog shows the fields, and then sends none of them unless that box is ticked.
_IN_A_BACKFILL = "Backfills ignore it unless you tick “Override parameters”."
_READING_HINTS = {
    "text_field": "The key or column that holds the text.",
    "format": "For files whose names do not tell it.",
    "encoding": "Such as cp1252.",
    "separator": "The character between the columns of a table.",
    "quoting": "How a table's cells are quoted.",
    "columns": "The names of the columns of a table without a header, one on each line.",
    "rows_field": 'The array of rows inside a JSON object. "" takes the object itself.',
    "divider": 'The line between the documents of a text file. "" is a blank line.',
}


class Field(NamedTuple):
    key: str  # in the recipe; `sources.KEY` is KEY of every source
    section: str
    title: str
    hint: str = ""


def _reading_fields() -> Iterator[tuple[str, Field]]:
    for name in ReadSettings.__struct_fields__:
        hint = _READING_HINTS.get(name, f"As the key {name} of a source in a recipe.")
        yield name, Field(f"sources.{name}", "Reading", name.replace("_", " ").capitalize(), hint)


# The store, connections, steps, `url_list` and `tokenizer.pretrained` choose what is read or run, and must stay out.
SETTINGS = {
    **dict(_reading_fields()),
    "config": Field("sources.config", "Reading", "Config", "Which part of a data set on the Hub."),
    "max_rejected": Field("clean.max_rejected", "Reading", "Broken rows", "The share of a file that may be broken."),
    "seed": Field("shuffle.seed", "Shuffle", "Seed", "The same seed gives the same order."),
    "partitions": Field("shuffle.partitions", "Shuffle", "Partitions", "Files per drop, or per corpus."),
    "filename": Field("shuffle.filename", "Shuffle", "File names", "With {index}. The files hold JSON Lines."),
    "scope": Field("shuffle.scope", "Shuffle", "Scope", "A folder for each drop, or one order over the corpus."),
    "kind": Field("tokenizer.kind", "Tokenizer", "Kind", "Byte-level BPE, BPE over words, or plain bytes."),
    "vocab_size": Field("tokenizer.vocab_size", "Tokenizer", "Vocabulary size", "Special tokens included."),
    "split": Field("tokenizer.split", "Tokenizer", "Split", "How text is cut into words before merging."),
    "special_tokens": Field("tokenizer.special_tokens", "Tokenizer", "Special tokens", "One on each line."),
    "end_token": Field("tokenizer.end_token", "Tokenizer", "End token", "The special token that ends a document."),
    "sample": Field("tokenizer.sample", "Tokenizer", "Training sample", "How much text to train on, such as 500MB."),
}
FIELDS = ("source", *SETTINGS, "retrain", "tag")
# Where the recipe takes several types, Airflow would draw a box for JSON.
_PLAIN_TYPES = {"divider": str, "seed": int, "filename": str, "sample": str}
_CHOICES = {"format": FORMATS, "quoting": QUOTINGS}


def form_params(recipe: Recipe) -> dict[str, Param]:
    """The DAG's `params`. An empty field means the recipe's value."""
    tag_hint = "Letters, digits, . _ and -, without spaces. Empty: latest, or a new tag if you change a setting."
    text = ["string", "null"]
    return {
        "source": _param("Source", "Source", f"A file, folder, glob or URL. Empty: {sources_text(recipe)}.", type=text),
        **{
            name: _param(field.section, field.title, field.hint + _if_empty(recipe, field.key), **_schema_of(name))
            for name, field in SETTINGS.items()
        },
        "retrain": _param(
            "Publishing", "Retrain the tokenizer", "Replaces the pinned one, and encodes all text again.",
            default=False, type="boolean",
        ),
        "tag": _param("Publishing", "Tag", tag_hint, type=text),
    }  # fmt: skip


def _param(section: str, title: str, hint: str, default: Any = None, **schema: Any) -> Param:
    if "enum" in schema:
        schema["values_display"] = {"null": "As in the recipe"}
    return Param(default, f"{hint} {_IN_A_BACKFILL}", title=title, section=section, **schema)


def _schema_of(name: str) -> dict[str, Any]:
    """The type of the field's recipe key, as a JSON Schema that Airflow can draw and that allows an empty field."""
    section, key = SETTINGS[name].key.split(".")
    table = Source if section == "sources" else _type_of(Recipe, section)
    schema = msgspec.json.schema(_PLAIN_TYPES.get(name) or _type_of(table, key))
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    types = list(dict.fromkeys(choice.get("type", "string") for choice in choices))
    drawn: dict[str, Any] = {"type": [*types, "null"]}
    if len(choices) == 1:
        # Airflow answers a broken limit with no more than "Bad Request", so keep only those that its fields enforce.
        drawn |= {limit: choices[0][limit] for limit in ("minimum", "maximum") if limit in choices[0]}
        if allowed := _CHOICES.get(name) or choices[0].get("enum"):
            drawn["enum"] = [*allowed, None]
        if types == ["array"]:
            drawn["items"] = {"type": "string"}
    return drawn


def _type_of(table: Any, key: str) -> Any:
    return next(field.type for field in msgspec.structs.fields(table) if field.name == key)


def _if_empty(recipe: Recipe, key: str) -> str:
    section, name = key.split(".")
    tables = recipe.sources if section == "sources" else [getattr(recipe, section)]
    values = {getattr(table, name) for table in tables}
    if len(values) != 1 or (value := values.pop()) is None or callable(value):
        return ""
    return f" Empty: {' '.join(value) if isinstance(value, tuple) else value}."
