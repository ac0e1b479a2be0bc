"""Sizes as users write and read them."""

import re

from corpus_ops.errors import SettingsError


def parse_size(setting: str, size: str | int) -> int:
    """Bytes in `500MB`, `1.5 GiB` or a bare number."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgtp])(i?))?b?", str(size).strip().lower())
    count = match and int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgtp".index(match[2] or " "))
    if not count:
        raise SettingsError(f"{setting} must be a size such as 500MB or 2GB, not {size!r}")
    return count


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} TB"
