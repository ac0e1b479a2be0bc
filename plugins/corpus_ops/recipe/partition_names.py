"""The file names of partitions."""

import re
import string
from collections.abc import Callable

from corpus_ops.basics.compression import compression_of
from corpus_ops.errors import SettingsError

DEFAULT_FILENAME = "file_{index:010d}.jsonl.zst"
_LONGEST_FILENAME = 200  # leaves room for the suffixes of token files
# What readers take for another format, or for a compression that we do not write. Unknown suffixes promise nothing.
_OTHER_FORMAT = re.compile(
    r"parquet|pq|arrow|feather|ipc|orc|avro|csv|tsv|md|rst|xml|html?|ya?ml|toml|warc|wet|xlsx?"
    r"|np[yz]|h5|hdf5|pkl|pickle|pt|safetensors|tfrecords?|mds|msgpack|bson|db|sqlite|bin|idx|ds"
    r"|zip|tar|tgz|tbz2?|txz|tzst|7z|rar|lz4|lz|lzma|lzo|br|snappy|sz|z|zz|zlib|deflate|bz|bzip2"
)


def partition_names(filename: str | Callable[[int], str], count: int) -> list[str]:
    """The names of the files that the pipeline writes."""
    names = file_names(filename, count)
    for name in names:
        suffix = _suffix_before_compression(name)
        if _OTHER_FORMAT.fullmatch(suffix) or compression_of(f"a.{suffix}"):
            raise SettingsError(
                f"shuffle.filename gives {name!r}, but a partition is no .{suffix} file: it holds JSON Lines. "
                "End the name in .jsonl, .jsonl.zst, .jsonl.gz, .jsonl.bz2 or .jsonl.xz"
            )
    return names


def file_names(filename: str | Callable[[int], str], count: int) -> list[str]:
    """A name for each partition, from a template with `{index}` or a function of the index."""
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


def _suffix_before_compression(name: str) -> str:
    plain = name.rpartition(".")[0] if compression_of(name) else name
    return plain.rpartition(".")[2].lower() if "." in plain else ""


def _fill(template: str, count: int) -> list[str]:
    try:
        # The trigger form reaches this: no attribute look-ups, and no widths that fill the memory.
        for _, name, spec, _ in string.Formatter().parse(template):
            if name not in (None, "", "index") or re.search(r"\d{4}|{", (spec or "").lstrip("0")):
                raise ValueError("only {index} may stand in it, with a format such as {index:05d}")
        return [template.format(index, index=index) for index in range(count)]
    except (ValueError, IndexError, TypeError) as error:
        raise SettingsError(f"shuffle.filename {template!r} is not a usable template: {error}") from None
