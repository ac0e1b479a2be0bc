"""Notices the Parquet files of a Delta, Iceberg or Hudi table, among which are those of deleted and replaced rows."""

import functools
from collections.abc import Callable, Iterator

from corpus_ops.basics.redaction import redact
from corpus_ops.formats.clutter import table_kind
from corpus_ops.formats.detection import format_of
from corpus_ops.sources.files import SourceFile

_MARKERS = ("_delta_log", ".hoodie", ".hoodie_partition_metadata")


def refused_tables(
    files: list[SourceFile], base: str, holds: Callable[[str, str], bool], names_in: Callable[[str], list[str]]
) -> dict[str, str]:
    """By drop, why it cannot be read. `holds` says whether a folder has an entry of some name."""

    @functools.cache
    def kind_of(folder: str) -> str | None:
        logs = [f"{marker}/" for marker in _MARKERS if holds(folder, marker)]
        if holds(folder, "metadata"):
            logs += [f"metadata/{name}" for name in names_in(f"{folder}/metadata")]
        return next(filter(None, map(table_kind, logs)), None)

    refused = {}
    for drop, parent in {
        (file.drop, file.uri.rpartition("/")[0]) for file in files if format_of(file.name) == "parquet"
    }:
        for folder in _possible_roots(parent, base):
            if kind := kind_of(folder):
                refused[drop] = (
                    f"{redact(folder)} is a {kind} table, whose folder also holds deleted and replaced rows: "
                    "write its current rows to plain Parquet files, and name those"
                )
    return refused


def _possible_roots(folder: str, base: str) -> Iterator[str]:
    """The folders from a file up to the base, and further up while they may be a table's inner folders."""
    while folder and not folder.endswith(":/"):
        yield folder
        parent, _, name = folder.rpartition("/")
        if len(folder) <= len(base) and "=" not in name and name != "data":
            return
        folder = parent
