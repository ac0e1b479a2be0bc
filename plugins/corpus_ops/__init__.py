"""Turns raw text drops into a training-ready corpus. Each name is imported when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from corpus_ops.api import run
    from corpus_ops.dataframes import shuffle
    from corpus_ops.recipe import Recipe
    from corpus_ops.snapshot.snapshot import Snapshot

__all__ = ["Recipe", "Snapshot", "run", "shuffle"]
_MODULES = {"Recipe": "recipe", "Snapshot": "snapshot.snapshot", "run": "api", "shuffle": "dataframes"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
