"""A hash of all the source that a module's kernels may be compiled from.

Numba freezes helpers and constants into a kernel, but notices only edits to the kernel's own file. A kernel reaches
other files through its module's globals, so the imports at the top level of each file are the ones to follow.
"""

import functools
import hashlib
import re
from pathlib import Path

_IMPORT_ROOT = Path(__file__).parents[2]
# Every worker does this as it starts, and parsing the files would take many times as long.
_IMPORT = re.compile(r"\n(?:from (corpus_ops[\w.]*) import (\([^)]*|.*)|import (corpus_ops[\w.]*))")


def source_stamp(path: Path) -> str:
    """Changes with the file, and with each file of this package that it imports, directly or not."""
    found = {path}
    waiting = [path]
    while waiting:
        new = imported_files(waiting.pop()) - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(sorted(map(_digest, found)))).hexdigest()


@functools.cache
def imported_files(path: Path) -> frozenset[Path]:
    """The files of this package that `path` imports at its top level."""
    modules = set()
    for origin, names, module in _IMPORT.findall("\n" + path.read_text("utf-8")):
        modules.add(origin or module)
        if (file := _file_of(origin or module)) and file.name == "__init__.py":
            modules.update(f"{origin}.{name}" for name in re.findall(r"\w+", names))  # a package's names may be modules
    return frozenset(filter(None, map(_file_of, modules)))


@functools.cache
def _file_of(module: str) -> Path | None:
    stem = _IMPORT_ROOT.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@functools.cache
def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
