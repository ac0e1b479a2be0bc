"""Which compression a file's name stands for."""

from pathlib import PurePosixPath

COMPRESSION_BY_SUFFIX = {".zst": "zstd", ".zstd": "zstd", ".gz": "gzip", ".gzip": "gzip", ".bz2": "bzip2", ".xz": "xz"}


def compression_of(filename: str) -> str | None:
    return COMPRESSION_BY_SUFFIX.get(PurePosixPath(filename).suffix.lower())
