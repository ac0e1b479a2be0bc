"""Removes a run's working files."""

from corpus_ops.stages.run import Run
from corpus_ops.store import layout
from corpus_ops.store.manifests import Spill
from corpus_ops.store.outputs import PartitionSet
from corpus_ops.store.snapshots import SnapshotManifest

DOWNLOADS = "downloads"


def remove_scratch(run: Run, snapshot: SnapshotManifest) -> None:
    """Once the tag holds the snapshot. The spills that a killed run left of it go too."""
    done = set(run.notes.scratch)
    if run.notes.problems:  # the receipts of a bad drop spare the next night its download
        done = {each for each in done if not each.startswith(f"{layout.SCRATCH}/{DOWNLOADS}/")}
    if spills := run.store.artifacts_in(Spill.folder):
        for output in snapshot.outputs:
            done |= spills.intersection(run.store.load(output.partitions, PartitionSet).spills)
    run.store.discard(*done)
    run.notes.scratch.clear()
