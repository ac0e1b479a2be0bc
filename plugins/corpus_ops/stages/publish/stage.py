"""Commits the snapshot, and moves the tag to it if no other run has changed the corpus meanwhile."""

from msgspec.structs import replace

from corpus_ops.stages.basis import current_basis, pin_settings, plan_of
from corpus_ops.stages.publish.tally import tally
from corpus_ops.stages.results import Downloaded, Outdated, Published, Tokenized
from corpus_ops.stages.run import Run
from corpus_ops.stages.tidying import remove_scratch
from corpus_ops.store import layout
from corpus_ops.store.entries import Publication
from corpus_ops.store.graph import require_training_files
from corpus_ops.store.snapshots import Drop, SnapshotManifest


def publish(run: Run, tokenized: Tokenized) -> Published:
    run.log.refresh()
    _require_current(run, tokenized)
    artifact, snapshot = _commit_snapshot(run, tokenized)
    run.log.refresh()
    _require_current(run, tokenized)
    while not _move_tag(run, artifact):
        _require_current(run, tokenized)
    remove_scratch(run, snapshot)
    return Published(snapshot=artifact, up_to_date=run.log.tags[run.request.tag].run != run.request.run_id)


def _require_current(run: Run, tokenized: Tokenized) -> None:
    """A slow run must not undo a newer one, so it first builds what the other has added."""
    trained = tokenized.trained
    if trained.shuffled.deduplicated.basis != current_basis(run):
        raise Outdated(Downloaded())
    if run.log.pin(pin_settings(run.recipe)) != (trained.tokenizer if trained.is_pinned else None):
        raise Outdated(trained.shuffled)


def _commit_snapshot(run: Run, tokenized: Tokenized) -> tuple[str, SnapshotManifest]:
    store = run.store
    drops = tokenized.trained.shuffled.deduplicated.drops
    verdicts = [drop.verdicts for drop in drops]
    artifact = SnapshotManifest.artifact(run.recipe.name, verdicts, tokenized.trained.tokenizer, tokenized.outputs)
    snapshot = store.find(artifact, SnapshotManifest) or tally(run, tokenized, artifact.rpartition("/")[2])
    require_training_files(store, snapshot)
    # The report and the manifest hold timings, so of racing runs the first one's stay.
    snapshot = store.commit_first(artifact, snapshot)
    if snapshot.drops != drops and _has_damaged_copies(run, snapshot.drops):
        # The same files were fetched again into other blobs. Only where the copies lie changes.
        snapshot = replace(snapshot, drops=drops)
        store.commit(artifact, snapshot)
    if not store.has(layout.report_file(artifact)):
        from corpus_ops.report import render_report

        store.create_file(layout.report_file(artifact), render_report(snapshot).encode())
    return artifact, snapshot


def _has_damaged_copies(run: Run, drops: list[Drop]) -> bool:
    damaged = run.log.damaged
    return bool(damaged) and any(each.file.blob in damaged for each in run.log.files_in(d.file_list for d in drops))


def _move_tag(run: Run, snapshot: str) -> bool:
    plan = plan_of(run)
    held = run.log.tags.get(run.request.tag)
    if held and held.snapshot == snapshot:
        return held.plan == plan or run.log.append(Publication(run.request.tag, snapshot, plan, held.run))
    return run.log.append(Publication(run.request.tag, snapshot, plan, run.request.run_id))
