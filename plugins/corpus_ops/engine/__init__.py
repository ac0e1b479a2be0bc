"""Maps picklable jobs over local processes, or over a Dask cluster."""

from typing import TYPE_CHECKING

from corpus_ops.basics.progress import Display
from corpus_ops.basics.sizes import parse_size
from corpus_ops.engine.base import Context, Engine, Job

if TYPE_CHECKING:
    from corpus_ops.recipe import Recipe

__all__ = ["Context", "Engine", "Job", "open_engine"]


def open_engine(recipe: "Recipe", display: Display, check: Job[object]) -> Engine:
    """No process starts before there is work. Every worker of a cluster must pass `check` first."""
    memory = None if recipe.memory is None else parse_size("memory", recipe.memory)
    if recipe.cluster:
        from corpus_ops.engine.cluster import ClusterEngine

        return ClusterEngine(recipe.cluster, memory, display, check)
    from corpus_ops.engine.subprocesses import LocalEngine

    return LocalEngine(recipe.workers, memory, display)
