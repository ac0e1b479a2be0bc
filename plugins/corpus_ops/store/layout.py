"""Where things lie in a store, and how they get their names."""

import hashlib
from enum import StrEnum

import msgspec

FORMAT_VERSION = 1
MARKER = "corpus-ops.json"
RAW = "raw"
CORPORA = "corpora"
SCRATCH = "scratch"
LEASES = "leases"


class Kind(StrEnum):
    """The folders of artifacts."""

    LISTING = "listings"
    SCAN = "scans"
    BLOCKLIST = "blocklists"
    VERDICTS = "verdicts"
    PARTITIONS = "partitions"
    TOKENIZER = "tokenizers"
    TOKENS = "tokens"
    SNAPSHOT = "snapshots"
    DOWNLOAD = f"{SCRATCH}/downloads"
    SPILL = f"{SCRATCH}/spills"
    MATCHES = f"{SCRATCH}/matches"
    WORDS = f"{SCRATCH}/words"


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode([FORMAT_VERSION, parts], order="deterministic")).hexdigest()[:24]


def artifact(kind: Kind, *inputs: object, label: str = "") -> str:
    """The folder of the artifact whose bytes `inputs` decide. Manifests refer to each other by these folders."""
    return f"{kind}/{label}{'-' if label else ''}{fingerprint(kind, inputs)}"


def is_scratch(path: str) -> bool:
    return path.startswith(f"{SCRATCH}/")


def artifact_of(path: str) -> str:
    return "/".join(path.split("/")[: 3 if is_scratch(path) else 2])


def manifest(artifact: str) -> str:
    return f"{artifact}/manifest.json"


def claim(artifact: str) -> str:
    """Lists the files that the user's template names, so that `gc` knows them even after a crash."""
    return f"{artifact}/claim.json"


def receipts(artifact: str) -> str:
    return f"{artifact}/receipts"


def receipt(artifact: str, job: int) -> str:
    return f"{receipts(artifact)}/{job}.json"


def index_file(artifact: str, number: int | str, suffix: str) -> str:
    return f"{artifact}/index/{number}.{suffix}"


def output_file(artifact: str, holdout: bool, name: str) -> str:
    return f"{artifact}/{'holdout' if holdout else 'train'}/{name}"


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


def run_manifest(corpus: str, stage: str, content: object) -> str:
    return f"{CORPORA}/{corpus}/runs/{stage}-{fingerprint(content)}.json"


def lease(holder: str) -> str:
    return f"{LEASES}/{fingerprint(holder)}.json"


_NAME = r"(?:[\w-]+-)?[0-9a-f]{24}"
# Every path that a store writes, but for those in a claim.
OWN_PATH = (
    rf"(?:{'|'.join(Kind)})/{_NAME}/(?:manifest\.json|claim\.json|receipts/\d+\.json|rejected\.jsonl|tokenizer\.json"
    r"|report\.html|index/[0-9a-f-]+\.(?:rows|signatures|digests|verdicts|keys|lengths|spare|run|losers|words))"
    rf"|{RAW}/[0-9a-f]{{64}}|{CORPORA}/[^/]+/runs/{_NAME}\.json|{LEASES}/{_NAME}\.json"
    rf"|{SCRATCH}/drafts/[0-9a-f]{{24}}\.draft"
)
