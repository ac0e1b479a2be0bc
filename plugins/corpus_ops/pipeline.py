"""Runs the stages: up to one of them for an Airflow task, or all in turn.

Airflow imports this module whenever it parses the DAG, so the stages are imported inside the functions.
"""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from corpus_ops.basics.progress import Display, log_lines
from corpus_ops.errors import InputError, PermanentError, SettingsError, TransientError
from corpus_ops.stages.request import STAGES, Request

if TYPE_CHECKING:
    from corpus_ops.stages.handoff import Handoff
    from corpus_ops.store.log import Log
    from corpus_ops.store.store import Store

__all__ = ["STAGES", "Outcome", "open_store", "read_outcome", "run_stage", "run_stages"]


@dataclasses.dataclass(frozen=True)
class Outcome:
    uri: str  # of the handoff after this stage
    up_to_date: bool  # download found nothing to do, or publish found that another run had set the tag to this snapshot
    problems: list[str]  # what was left out, and why
    notices: list[str]
    taken_drops: list[str]
    summary: dict[str, Any] | None  # after publish, or with nothing to do; its "snapshot" is None if the tag has none

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(f"left out of the corpus: {'; '.join(self.problems)}")


def run_stage(stage: str, request: Request, upstream: str | None, display: Display = log_lines) -> Outcome:
    """Run `stage` on what an earlier one returned. The stages between them run first.

    If that is gone, or was built with other settings, the run starts again with download.
    """
    from corpus_ops.stages.basis import settings_key
    from corpus_ops.stages.chain import build
    from corpus_ops.stages.handoff import read_handoff, write_handoff
    from corpus_ops.stages.run import Notes, open_run
    from corpus_ops.store.leases import expect_next_task

    with _using_store(request) as store:
        handoff = read_handoff(store, upstream)
        if handoff and (handoff.corpus, handoff.tag) != (request.recipe.name, request.tag):
            raise SettingsError(f"{upstream} belongs to the corpus {handoff.corpus} and the tag {handoff.tag}")
        if handoff and handoff.settings != settings_key(request.recipe):
            handoff = None
        with open_run(request, store, handoff.notes if handoff else Notes(), display, keeps_workers=False) as run:
            try:
                result = build(run, stage, handoff.result if handoff else None)
            except PermanentError:
                expect_next_task(store, request.run_id, request.activity, expected=False)
                raise
            outcome = _outcome(request, run.log, *write_handoff(run, result))
            expect_next_task(store, request.run_id, request.activity, expected=outcome.summary is None)
            return outcome


def run_stages(request: Request, display: Display = log_lines) -> Outcome:
    """Run all stages on one set of workers."""
    from corpus_ops.stages.chain import build
    from corpus_ops.stages.handoff import write_handoff
    from corpus_ops.stages.results import Downloaded
    from corpus_ops.stages.run import Notes, open_run

    with _using_store(request) as store, open_run(request, store, Notes(), display, keeps_workers=True) as run:
        result = build(run, STAGES[0], None)
        if not (isinstance(result, Downloaded) and result.up_to_date):
            result = build(run, STAGES[-1], result)
        return _outcome(request, run.log, *write_handoff(run, result))


def read_outcome(request: Request, uri: str) -> Outcome:
    from corpus_ops.stages.handoff import read_handoff
    from corpus_ops.store.log import Log

    store = open_store(request)
    if (handoff := read_handoff(store, uri)) is None:
        raise SettingsError(f"{uri} is not the result of a stage in the store {store.root}")
    return _outcome(request, Log(store, handoff.corpus, handoff.tag), uri, handoff)


def open_store(request: Request) -> "Store":
    from corpus_ops.store.store import Store

    return Store(request.recipe.store, request.credentials_for(request.recipe.store_conn_id))


@contextmanager
def _using_store(request: Request) -> Iterator["Store"]:
    try:
        yield open_store(request)
    except OSError as error:
        raise TransientError(f"cannot read or write the store {request.recipe.store}: {error}") from error


def _outcome(request: Request, log: "Log", uri: str, handoff: "Handoff") -> Outcome:
    from corpus_ops.stages.summary import summarize

    is_finished = handoff.up_to_date or handoff.result.stage == STAGES[-1]
    summary = summarize(log, handoff, request.run_id) if is_finished else None
    notes = handoff.notes
    return Outcome(
        uri,
        up_to_date=handoff.up_to_date,
        problems=notes.problems,
        notices=notes.notices,
        taken_drops=notes.taken_drops,
        summary=summary,
    )
