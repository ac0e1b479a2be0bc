"""Builds a stage's result, and before it whatever is missing or out of date. No stage calls another."""

import importlib
import time
from collections import Counter

from corpus_ops.errors import BrokenPromise, DamagedFile, InputError, ScratchLost
from corpus_ops.stages.basis import current_basis
from corpus_ops.stages.request import STAGES
from corpus_ops.stages.results import Downloaded, Outdated, Result, basis_of_result
from corpus_ops.stages.run import Run
from corpus_ops.store import claims, layout

_MOST_SCRATCH_LOSSES = 10
_MOST_IDLE_RESTARTS = 10
_NO_PROGRESS = "the run keeps starting over: what it finds at its sources does not agree with the corpus's log"


def build(run: Run, target: str, result: Result | None) -> Result:
    """Run the stages that follow `result`, up to `target`. Without a result, start with download."""
    if result and STAGES.index(result.stage) >= STAGES.index(target):
        result = None
    losses = Counter[str]()
    restarts = Counter[int]()
    while result is None or result.stage != target:
        try:
            result = _run_next_stage(run, result)
        except Outdated as outdated:
            # Each other run that outdates this one adds to the log.
            restarts[len(run.log.entries)] += 1
            if restarts[len(run.log.entries)] > _MOST_IDLE_RESTARTS:
                raise InputError(_NO_PROGRESS) from None
            result = outdated.result
        except ScratchLost as lost:
            # A run that publishes beside this one removes its scratch, and a power cut can tear it.
            losses[artifact := layout.artifact_of(lost.path)] += 1
            if losses[artifact] > _MOST_SCRATCH_LOSSES:
                raise
            run.store.discard(artifact)
        except BrokenPromise as broken:
            claims.abandon(run.store, layout.artifact_of(broken.path))
        except DamagedFile:
            # Since an old task's input was built, gc or a repair may have taken parts of it away.
            if basis_of_result(result) in (None, current_basis(run)):
                raise
            result = Downloaded()
    return result


def _run_next_stage(run: Run, result: Result | None) -> Result:
    stage = STAGES[STAGES.index(result.stage) + 1] if result else STAGES[0]
    # Imported when it is needed, so that a run with nothing new starts quickly.
    function = getattr(importlib.import_module(f"corpus_ops.stages.{stage}.stage"), stage)
    started = time.monotonic()
    following: Result = function(run, result) if result else function(run)
    run.notes.add_seconds(stage, time.monotonic() - started)
    return following
