"""An export's account of itself, and the names of its files."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from corpus_ops.basics.names import EXPORT_CHECKSUMS, EXPORT_RECORD
from corpus_ops.store.backends.contract import Backend

RECORD = EXPORT_RECORD
README = "README.md"
CHECKSUMS = EXPORT_CHECKSUMS
TRAIN = "train"
HOLDOUT = "holdout"
TOKENIZER = "tokenizer"
_DATA_STEM = rf"({TRAIN}|{HOLDOUT})/([^/]+/)?\d{{5}}"
_OWN_FILE = re.compile(
    rf"{_DATA_STEM}\.(bin|idx|ds|ds\.index|ds\.metadata|parquet)|{TOKENIZER}/tokenizer[\w.]*\.json"
    rf"|{re.escape(RECORD)}|{re.escape(README)}|{CHECKSUMS}"
)
_MEGATRON_CACHE = re.compile(rf"{_DATA_STEM}/cache/\w+Dataset_indices/[^/]+")


class DataFile(Struct, kw_only=True):
    path: str  # within the export
    source: str | None  # if each source has its own files
    documents: int = 0
    tokens: int = 0


class ExportedSource(Struct, frozen=True, kw_only=True):
    documents: int
    tokens: int
    epochs: float  # `tokens` as a multiple of what the source has
    holdout_documents: int
    holdout_tokens: int


class ExportRecord(Struct, frozen=True, kw_only=True):
    key: str  # a hash of the snapshot and of every setting that decides the files
    corpus: str
    snapshot_id: str
    format: str
    vocab_size: int
    end_id: int
    begin_id: int | None
    sources: dict[str, ExportedSource]
    train: list[DataFile]
    holdout: list[DataFile]
    trainer: str = ""
    arguments: str = ""
    notices: list[str] = []
    sizes: dict[str, int] = {}  # of every other file

    def summary(self, folder: str, up_to_date: bool) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "path": folder,
            "up_to_date": up_to_date,
            "corpus": self.corpus,
            "snapshot_id": self.snapshot_id,
            "format": self.format,
            "files": [f"{folder}/{file.path}" for file in self.train],
            "holdout_files": [f"{folder}/{file.path}" for file in self.holdout],
            "tokenizer": f"{folder}/{TOKENIZER}",
            "vocab_size": self.vocab_size,
            "end_id": self.end_id,
            "begin_id": self.begin_id,
            "documents": sum(file.documents for file in self.train),
            "tokens": sum(file.tokens for file in self.train),
            "holdout_documents": sum(file.documents for file in self.holdout),
            "holdout_tokens": sum(file.tokens for file in self.holdout),
            "documents_by_source": {name: source.documents for name, source in self.sources.items()},
            "tokens_by_source": {name: source.tokens for name, source in self.sources.items()},
            "epochs_by_source": {name: source.epochs for name, source in self.sources.items()},
            "trainer": self.trainer,
            "arguments": self.arguments,
            "notices": self.notices,
        }


def read_record(backend: Backend) -> ExportRecord | None:
    try:
        return msgspec.json.decode(backend.read(RECORD), type=ExportRecord)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


def as_json(content: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(content)) + b"\n"


def is_export_file(path: str) -> bool:
    """Whether the path has a shape that an export writes, or that Megatron derives from one."""
    return bool(_OWN_FILE.fullmatch(path) or _MEGATRON_CACHE.fullmatch(path))
