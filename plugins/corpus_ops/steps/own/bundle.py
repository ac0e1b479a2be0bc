"""The source of a user's module and of those beside it that it imports.

A run reads the code once and stores it. So an edit is noticed, and every worker runs the same code, on any machine.
"""

import ast
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec

from corpus_ops.errors import SettingsError

Sources = dict[str, bytes]  # by path below the folder that holds the top module


def collect(module: str, folder: str) -> bytes:
    root = _root_of(module, folder)
    if root is None or not any(path.is_file() for path in _candidates(root, module)):
        raise SettingsError(f"there is no module {module} for a step, neither in {folder} nor among those installed")
    # Beside an installed package lie all the others, whose changes are not the user's.
    own = None if root == Path(folder) or root.name not in ("site-packages", "dist-packages") else module.split(".")[0]
    sources: Sources = {}
    pending = [module]
    while pending:
        parts = pending.pop().split(".")
        for depth in range(1, len(parts) + 1) if own in (None, parts[0]) else ():
            for path in _candidates(root, ".".join(parts[:depth])):
                if (relative := path.relative_to(root).as_posix()) not in sources and path.is_file():
                    sources[relative] = path.read_bytes()
                    pending += _imports(path, sources[relative], ".".join(Path(relative).parts[:-1]))
    return msgspec.msgpack.encode(sources, order="deterministic")


def import_from(bundle: Any, module: str, folder: str) -> ModuleType:
    """A worker that lives on may hold an older version of the same modules, which is then replaced."""
    root = _root_of(module, folder) or Path(folder)
    finder = _BundleFinder(root, msgspec.msgpack.decode(bundle, type=Sources))
    for name in finder.modules:
        if getattr(getattr(sys.modules.get(name), "__loader__", None), "stamp", None) != finder.stamp:
            sys.modules.pop(name, None)
    sys.meta_path[:] = [finder, *(each for each in sys.meta_path if getattr(each, "stamp", None) != finder.stamp)]
    return importlib.import_module(module)


class _BundleFinder(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self, root: Path, sources: Sources) -> None:
        self.stamp = hashlib.sha256(msgspec.msgpack.encode(sources)).hexdigest()
        self._root = root
        self._sources = {str(root / path): source for path, source in sources.items()}
        self.modules = {
            path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): str(root / path) for path in sources
        }

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.modules:
            return importlib.util.spec_from_file_location(name, self.modules[name], loader=self)
        if any(module.startswith(f"{name}.") for module in self.modules):  # a folder without __init__.py
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(self._root.joinpath(*name.split(".")))]
            return spec
        return None

    def get_filename(self, name: str) -> str:
        return self.modules[name]

    def get_data(self, path: str) -> bytes:
        return self._sources[path] if path in self._sources else Path(path).read_bytes()


def _root_of(module: str, folder: str) -> Path | None:
    """The folder that holds the top module, found without running any of it."""
    top = module.partition(".")[0]
    if any(path.is_file() for path in _candidates(Path(folder), module)):
        return Path(folder)
    spec = PathFinder.find_spec(top) or (None if top in sys.modules else importlib.util.find_spec(top))
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).parent if place else None


def _candidates(root: Path, module: str) -> list[Path]:
    path = root.joinpath(*module.split("."))
    return [path.with_name(f"{path.name}.py"), path / "__init__.py"]


def _imports(path: Path, source: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(source, str(path))
    except (SyntaxError, ValueError) as error:
        raise SettingsError(f"cannot read the step's code {path}: {error}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            try:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue  # importing it will say so, if that ever happens
            yield from (f"{base}.{alias.name}" for alias in node.names)
