"""Which reader a file gets. Its name or the settings decide; nothing is guessed from its content."""

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX
from corpus_ops.recipe.reading import Format

FORMAT_BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".rst": "text",
}


def format_of(filename: str) -> Format | None:
    return FORMAT_BY_SUFFIX.get(suffixes_of(filename)[0])


def suffixes_of(filename: str) -> tuple[str, str]:
    """The format's suffix and the compression's, in lower case. Either may be empty."""
    _, *parts = filename.rpartition("/")[2].lower().rsplit(".", 2)
    suffixes = ["", "", *(f".{part}" for part in parts)]
    return (suffixes[-2], suffixes[-1]) if suffixes[-1] in COMPRESSION_BY_SUFFIX else (suffixes[-1], "")
