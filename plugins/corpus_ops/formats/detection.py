"""Which reader a file gets. Its name or the settings decide; nothing is guessed from its content."""

from corpus_ops.basics.compression import COMPRESSION_BY_SUFFIX

ARCHIVES = ("zip", "tar")
FORMAT_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".rst": "text",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".warc": "warc",
    ".wet": "wet",
    ".zip": "zip",
    ".tar": "tar",
}
_TAR_COMPRESSIONS = {".tgz": ".gz", ".tbz": ".bz2", ".tbz2": ".bz2", ".txz": ".xz", ".tzst": ".zst"}


def format_of(filename: str) -> str | None:
    """A format, or a kind of archive."""
    return FORMAT_BY_SUFFIX.get(suffixes_of(filename)[0])


def suffixes_of(filename: str) -> tuple[str, str]:
    """The format's suffix and the compression's, in lower case. Either may be empty."""
    _, *parts = filename.rpartition("/")[2].lower().rsplit(".", 2)
    suffixes = ["", "", *(f".{part}" for part in parts)]
    if suffixes[-1] in _TAR_COMPRESSIONS:
        return ".tar", _TAR_COMPRESSIONS[suffixes[-1]]
    return (suffixes[-2], suffixes[-1]) if suffixes[-1] in COMPRESSION_BY_SUFFIX else (suffixes[-1], "")
