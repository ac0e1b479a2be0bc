"""The page that tells whoever gets an export what it is."""

import json
from textwrap import indent

from corpus_ops.recipe.export import PARQUET, ExportSettings
from corpus_ops.snapshot.exporting.record import CHECKSUMS, HOLDOUT, RECORD, TOKENIZER, TRAIN, ExportRecord
from corpus_ops.store.snapshots import SnapshotManifest


def readme(record: ExportRecord, snapshot: SnapshotManifest, settings: ExportSettings) -> str:
    tokens = sum(file.tokens for file in record.train)
    documents = sum(file.documents for file in record.train)
    choices = {name: getattr(settings, name) for name in ("mix", "tokens", "by_source", "begin_token", "file_tokens")}
    paragraphs = [
        *([_splits(record)] if record.format == PARQUET else []),
        f"# {record.corpus}",
        f"{tokens:,} tokens in {documents:,} documents, in the {record.format} format. corpus-ops exported them from "
        f"the snapshot {record.snapshot_id}, which was published at {snapshot.created}.",
        f"## Read it with {record.trainer}",
        _verbatim(record.arguments),
        *record.notices,
        "## Sources",
        _sources(record, tokens),
        "## Files",
        "\n".join(
            [
                f"- `{TRAIN}/` holds the training documents in {_files(len(record.train))}, in shuffle order.",
                f"- `{HOLDOUT}/` holds the validation documents in {_files(len(record.holdout))}."
                if record.holdout
                else "- No documents are held out.",
                f"- `{TOKENIZER}/` holds the tokenizer, which has {record.vocab_size:,} tokens.",
                f"- `{RECORD}` gives these facts, and each file's counts, to programs.",
                f"- `sha256sum --check {CHECKSUMS}` checks a copy.",
            ]
        ),
        _document_shape(record),
        "## Recipe",
        _verbatim(json.dumps({**snapshot.settings, "export": {"format": record.format, **choices}}, indent=2)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _splits(record: ExportRecord) -> str:
    """The header from which `datasets` and the Hub learn the splits."""
    pattern = "*/*.parquet" if record.train[0].source else "*.parquet"
    lines = ["---", "configs:", "- config_name: default", "  data_files:"]
    for split, folder, files in (("train", TRAIN, record.train), ("validation", HOLDOUT, record.holdout)):
        if files:
            lines += [f"  - split: {split}", f"    path: {folder}/{pattern}"]
    return "\n".join([*lines, "---"])


def _sources(record: ExportRecord, tokens: int) -> str:
    lines = [
        "| source | documents | tokens | share | epochs | held-out documents | held-out tokens |",
        "| --- | ---: | ---: | ---: | ---: | ---: | ---: |",
    ]
    for name, source in record.sources.items():
        lines.append(
            f"| `{name}` | {source.documents:,} | {source.tokens:,} | {source.tokens / tokens:.2%} "
            f"| {source.epochs:.2f} | {source.holdout_documents:,} | {source.holdout_tokens:,} |"
        )
    return "\n".join(lines)


def _document_shape(record: ExportRecord) -> str:
    if record.format == PARQUET:
        return (
            "A row has `text`, `meta` as JSON text, and `source`. Counts of tokens include an end token for each row."
        )
    if record.begin_id is not None:
        return f"Each document starts with the id {record.begin_id} and ends with the id {record.end_id}."
    return f"Each document {'starts' if record.format == 'llm.c' else 'ends'} with the end token, id {record.end_id}."


def _files(count: int) -> str:
    return "one file" if count == 1 else f"{count:,} files"


def _verbatim(text: str) -> str:
    return indent(text, "    ")
