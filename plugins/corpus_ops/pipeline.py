"""Runs the stages: one at a time for Airflow, or all in turn."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from corpus_ops.basics.progress import Display, log, log_lines
from corpus_ops.errors import InputError, PermanentError, SettingsError, TransientError
from corpus_ops.stages.request import Request

if TYPE_CHECKING:
    from corpus_ops.stages.run import Run, RunManifest
    from corpus_ops.store.store import Store

STAGES = ("download", "dedup", "shuffle", "train_tokenizer", "tokenize", "publish")


@dataclasses.dataclass(frozen=True)
class Outcome:
    uri: str  # of the run's manifest after this stage
    up_to_date: bool  # download found nothing to do, or publish found that another run had set the tag to this snapshot
    problems: list[str]  # the drops that were left out, and why
    summary: dict[str, Any] | None  # after publish, or with nothing to do; its "snapshot" is None if the tag has none

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(f"left out of the corpus: {'; '.join(self.problems)}")


def run_stage(stage: str, request: Request, upstream: str | None, display: Display = log_lines) -> Outcome:
    """Run one stage on the manifest that the stage before it returned."""
    from corpus_ops.store.leases import expect_next_task

    with _running(request, display, keeps_workers=False) as run:
        manifest = (
            _first_manifest(request) if stage == STAGES[0] else _read_upstream(stage, run.store, request, upstream)
        )
        try:
            outcome = _save(run, _advance(stage, run, manifest))
        except PermanentError:
            expect_next_task(run.store, request.run_id, run.activity, False)
            raise
        expect_next_task(run.store, request.run_id, run.activity, outcome.summary is None)
        return outcome


def run_stages(request: Request, display: Display = log_lines) -> Outcome:
    """Run all stages on one set of workers."""
    with _running(request, display, keeps_workers=True) as run:
        manifest = _first_manifest(request)
        for stage in STAGES:
            if _advance(stage, run, manifest).up_to_date:
                break
        return _save(run, manifest)


def read_outcome(request: Request, uri: str) -> Outcome:
    store = open_store(request)
    return _outcome(store, uri, _read_manifest(store, uri))


def open_store(request: Request) -> "Store":
    from corpus_ops.store.store import Store

    return Store(request.recipe.store, request.credentials_for(request.recipe.store_conn_id))


@contextmanager
def _running(request: Request, display: Display, keeps_workers: bool) -> Iterator["Run"]:
    from corpus_ops.stages.run import open_run

    try:
        with open_run(request, open_store(request), display, keeps_workers) as run:
            yield run
    except OSError as error:
        raise TransientError(f"cannot read or write the store {request.recipe.store}: {error}") from error


def _first_manifest(request: Request) -> "RunManifest":
    from corpus_ops.stages.run import RunManifest

    return RunManifest(corpus=request.recipe.name, tag=request.tag)


def _advance(stage: str, run: "Run", manifest: "RunManifest") -> "RunManifest":
    import importlib

    function = getattr(importlib.import_module(f"corpus_ops.stages.{stage}.stage"), stage)
    started, told = time.monotonic(), len(manifest.notices)
    run.remaking_scratch(lambda: function(run, manifest))
    manifest.stage, manifest.seconds[stage] = stage, round(time.monotonic() - started, 3)
    for notice in manifest.notices[told:]:
        log.info("%s", notice, extra={"notice": True})
    return manifest


def _save(run: "Run", manifest: "RunManifest") -> Outcome:
    from corpus_ops.store import layout

    path = layout.run_manifest(manifest.corpus, manifest.stage, (run.request.run_id, manifest))
    run.store.write(path, manifest)
    return _outcome(run.store, run.store.url(path), manifest)


def _outcome(store: "Store", uri: str, manifest: "RunManifest") -> Outcome:
    from corpus_ops.stages.summary import summarize

    finished = manifest.up_to_date or manifest.stage == STAGES[-1]
    return Outcome(uri, manifest.up_to_date, manifest.problems, summarize(store, manifest) if finished else None)


def _read_upstream(stage: str, store: "Store", request: Request, uri: str | None) -> "RunManifest":
    needed = STAGES[STAGES.index(stage) - 1]
    if not uri:
        raise SettingsError(f"{stage} needs the manifest that {needed} returned, and got none")
    manifest = _read_manifest(store, uri)
    if (manifest.corpus, manifest.tag) != (request.recipe.name, request.tag):
        raise SettingsError(f"{uri} belongs to the corpus {manifest.corpus} and the tag {manifest.tag}")
    # publish builds whatever is missing, so it can follow dedup directly
    if STAGES.index(manifest.stage) < STAGES.index("dedup" if stage == "publish" else needed):
        raise SettingsError(f"{stage} needs the manifest that {needed} returned, and got that of {manifest.stage}")
    manifest.up_to_date = False
    return manifest


def _read_manifest(store: "Store", uri: str) -> "RunManifest":
    from corpus_ops.stages.run import RunManifest

    manifest = store.read(uri.removeprefix(store.url("")), RunManifest) if uri.startswith(store.url("")) else None
    if manifest is None:
        raise SettingsError(f"{uri} is no manifest in the store {store.backend.root}: run the download task again")
    return manifest
