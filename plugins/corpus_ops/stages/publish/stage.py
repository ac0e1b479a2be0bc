"""Makes the snapshot of all that the log holds, and moves the tag to it."""

import time

from corpus_ops.stages.dedup.stage import dedup
from corpus_ops.stages.plan import plan_of, require_files
from corpus_ops.stages.publish.tally import tally
from corpus_ops.stages.run import Run, RunManifest
from corpus_ops.stages.shuffle.stage import shuffle
from corpus_ops.stages.tokenize.stage import tokenize
from corpus_ops.stages.train_tokenizer.stage import train_tokenizer
from corpus_ops.store import layout
from corpus_ops.store.log import Publication
from corpus_ops.store.snapshots import SnapshotManifest, snapshot_artifact


def publish(run: Run, manifest: RunManifest) -> None:
    started = time.monotonic()
    run.log.refresh()
    while True:
        entries, plan = len(run.log.entries), plan_of(run)
        # Other runs may have added to the log. What is already built costs only a look at its manifest.
        for stage in (dedup, shuffle, train_tokenizer, tokenize):
            stage(run, manifest)
        manifest.seconds["publish"] = round(time.monotonic() - started, 3)
        manifest.snapshot = _commit_snapshot(run, manifest)
        run.log.refresh()
        unchanged = plan == plan_of(run) and (plan is not None or entries == len(run.log.entries))
        if unchanged and _move_tag(run, manifest, manifest.snapshot, plan):
            break
    run.remove_scratch(manifest)


def _commit_snapshot(run: Run, manifest: RunManifest) -> str:
    verdicts = [drop.verdicts for drop in manifest.drops]
    snapshot_id = layout.fingerprint(manifest.corpus, verdicts, manifest.tokenizer, manifest.tokens)
    artifact = snapshot_artifact(snapshot_id)
    snapshot = run.store.find(artifact, SnapshotManifest) or tally(run, manifest, snapshot_id)
    require_files(run.store, snapshot)
    # The report and the manifest hold timings, so of racing runs the first one's stay.
    snapshot = run.store.commit_first(artifact, snapshot)
    if run.store.backend.size(layout.report_file(artifact)) is None:
        from corpus_ops.report import render_report

        run.store.backend.create(layout.report_file(artifact), render_report(snapshot).encode())
    return artifact


def _move_tag(run: Run, manifest: RunManifest, snapshot: str, plan: str | None) -> bool:
    held = run.log.tags.get(run.request.tag)
    same = held is not None and held.snapshot == snapshot
    manifest.up_to_date = same and held is not None and held.run != run.request.run_id
    if held and same and held.plan == plan:
        return True
    mover = held.run if held and same else run.request.run_id
    return run.log.append(Publication(run.request.tag, snapshot, plan, mover))
