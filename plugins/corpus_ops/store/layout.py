"""Where things lie in a store."""

import re

from corpus_ops.basics.names import STORE_MARKER
from corpus_ops.store.keys import key_of

FORMAT_VERSION = 2  # of the files. It enters no key
MARKER = STORE_MARKER
RAW = "raw"
CORPORA = "corpora"
SCRATCH = "scratch"
LEASES = "leases"
KEY = "[0-9a-f]{24}"

_NAME = rf"(?:[\w-]+-)?{KEY}"
_ARTIFACT = re.compile(rf"(?:{SCRATCH}/)?[a-z]+/{_NAME}")
# Files that the user's template names are in the artifact's claim instead.
_IN_ARTIFACT = re.compile(
    r"manifest\.json|claim\.json|receipts/\d+\.json|index/[0-9a-f-]+\.[a-z]+"
    r"|rejected\.jsonl|tokenizer[\w.]*\.json|report\.html"
)
_OUTSIDE_ARTIFACTS = re.compile(
    rf"{RAW}/[0-9a-f]{{64}}|{CORPORA}/[^/]+/runs/{_NAME}\.json"
    rf"|{LEASES}/{_NAME}\.(?:json|gc)|{SCRATCH}/drafts/{KEY}\.draft"
)


def artifact(folder: str, *inputs: object, label: str = "", revision: int = 1) -> str:
    """The folder of the artifact whose bytes `inputs` decide. Manifests refer to each other by these folders."""
    key = key_of(folder, inputs, revision=revision)
    return f"{folder}/{label}-{key}" if label else f"{folder}/{key}"


def scratch(purpose: str, *inputs: object) -> str:
    """The folder of some working files, which go once their run has published."""
    return artifact(f"{SCRATCH}/{purpose}", *inputs)


def successor(artifact: str) -> str:
    """Where an artifact is built when its own folder is promised to other bytes."""
    return re.sub(f"{KEY}$", key_of(artifact, "successor"), artifact)


def is_scratch(path: str) -> bool:
    return path.startswith(f"{SCRATCH}/")


def is_own(path: str) -> bool:
    """Whether the path has a shape that only a store writes."""
    folder = artifact_of(path)
    in_artifact = _ARTIFACT.fullmatch(folder) and _IN_ARTIFACT.fullmatch(path, len(folder) + 1)
    return bool(in_artifact or _OUTSIDE_ARTIFACTS.fullmatch(path))


def artifact_of(path: str) -> str:
    return "/".join(path.split("/")[: 3 if is_scratch(path) else 2])


def manifest(artifact: str) -> str:
    return f"{artifact}/manifest.json"


def claim(artifact: str) -> str:
    return f"{artifact}/claim.json"


def receipts(artifact: str) -> str:
    return f"{artifact}/receipts"


def receipt(artifact: str, job: int) -> str:
    return f"{receipts(artifact)}/{job}.json"


def index_file(artifact: str, number: int | str, suffix: str) -> str:
    return f"{artifact}/index/{number}.{suffix}"


def output_name(holdout: bool, name: str) -> str:
    """Of a partition or token file, within its artifact."""
    return f"{'holdout' if holdout else 'train'}/{name}"


def rejected_file(scan: str) -> str:
    return f"{scan}/rejected.jsonl"


def tokenizer_file(tokenizer: str) -> str:
    return f"{tokenizer}/tokenizer.json"


def report_file(snapshot: str) -> str:
    return f"{snapshot}/report.html"


def blob(sha256: str) -> str:
    return f"{RAW}/{sha256}"


def log_folder(corpus: str) -> str:
    return f"{CORPORA}/{corpus}/log"


def log_entry(corpus: str, number: int) -> str:
    return f"{log_folder(corpus)}/{number:010d}.json"


def handoff(corpus: str, stage: str, content: object) -> str:
    return f"{CORPORA}/{corpus}/runs/{stage}-{key_of(content)}.json"


def lease(holder: str) -> str:
    return f"{LEASES}/{key_of(holder)}.json"
