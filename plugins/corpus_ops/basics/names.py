"""The names that users give to corpora, sources and tags."""

import re

from corpus_ops.errors import SettingsError

LATEST = "latest"
EXPORT_RECORD = "export.json"  # written last: without it a folder is no export
EXPORT_CHECKSUMS = "SHA256SUMS"
STORE_MARKER = "corpus-ops.json"  # the file that makes a folder a store
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"


def check_name(what: str, name: str) -> str:
    """Corpus, source and tag names become parts of paths."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise SettingsError(
            f"{what} {name!r} must be up to 100 letters, digits, '.', '_' or '-', and start with no sign"
        )
    return name
