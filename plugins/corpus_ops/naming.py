"""Names and sizes as users write them."""

import os
import re
import string
from collections.abc import Callable
from pathlib import PurePosixPath

from corpus_ops.errors import SettingsError

DEFAULT_FILENAME = "file_{index:010d}.jsonl.zst"
LATEST = "latest"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
COMPRESSION_BY_SUFFIX = {".zst": "zstd", ".zstd": "zstd", ".gz": "gzip", ".gzip": "gzip", ".bz2": "bzip2", ".xz": "xz"}
_SHOWN_ITEMS = 3
_LONGEST_FILENAME = 200  # leaves room for the suffixes of token files


def is_url(uri: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", uri) is not None


def check_name(what: str, name: str) -> str:
    """Corpus, source and tag names become parts of paths."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise SettingsError(
            f"{what} {name!r} must be up to 100 letters, digits, '.', '_' or '-', and start with no sign"
        )
    return name


def drop_label(drop: str) -> str:
    return f"drop {drop}" if drop else "the undated drop"


def some_of(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _SHOWN_ITEMS:,} more" if len(items) > _SHOWN_ITEMS else ""
    return separator.join(items[:_SHOWN_ITEMS]) + more


def names_file(typed: str, uri: str) -> bool:
    """Whether a user's words mean the file at `uri`: its address, the end of it, or a relative path to it."""
    return f"/{uri}".endswith(f"/{typed}") or uri == os.path.abspath(typed)  # noqa: PTH100 - links stay as typed


def compression_of(filename: str) -> str | None:
    return COMPRESSION_BY_SUFFIX.get(PurePosixPath(filename).suffix.lower())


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


def partition_names(filename: str | Callable[[int], str], count: int) -> list[str]:
    """The file name of each partition, from a template with `{index}` or a function of the index."""
    names = [filename(index) for index in range(count)] if callable(filename) else _fill(filename, count)
    seen: set[str] = set()
    for name in names:
        if not isinstance(name, str) or name in ("", ".", "..") or re.search(r"[/\\\x00-\x1f]", name):
            raise SettingsError(f"shuffle.filename gives {name!r}, which is not a plain file name inside the folder")
        if len(name.encode()) > _LONGEST_FILENAME:
            raise SettingsError(f"shuffle.filename gives a name of over {_LONGEST_FILENAME} bytes")
        if name.casefold() in seen:
            raise SettingsError(f"shuffle.filename gives {name!r} to two partitions: put {{index}} in it")
        seen.add(name.casefold())
    return names


def _fill(template: str, count: int) -> list[str]:
    try:
        # The trigger form reaches this: no attribute look-ups, and no widths that fill the memory.
        for _, name, spec, _ in string.Formatter().parse(template):
            if name not in (None, "", "index") or re.search(r"\d{4}|{", (spec or "").lstrip("0")):
                raise ValueError("only {index} may stand in it, with a format such as {index:05d}")
        return [template.format(index, index=index) for index in range(count)]
    except (ValueError, IndexError, TypeError) as error:
        raise SettingsError(f"shuffle.filename {template!r} is not a usable template: {error}") from None
