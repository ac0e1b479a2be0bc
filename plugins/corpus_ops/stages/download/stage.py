"""Puts a survey of the sources into effect, and decides whether the later stages have anything to do."""

from corpus_ops.basics.phrases import some_of
from corpus_ops.basics.progress import log
from corpus_ops.errors import InputError
from corpus_ops.stages import outside
from corpus_ops.stages.basis import plan_of, wants_retraining
from corpus_ops.stages.changes import Change, append_changes, record_setup
from corpus_ops.stages.download.absence import with_reasons
from corpus_ops.stages.download.given_tokenizer import require_pinned_file
from corpus_ops.stages.download.survey import Survey
from corpus_ops.stages.results import Downloaded
from corpus_ops.stages.run import Run
from corpus_ops.stages.tidying import remove_scratch
from corpus_ops.store import layout
from corpus_ops.store.graph import require_training_files
from corpus_ops.store.snapshots import SnapshotManifest


def download(run: Run) -> Downloaded:
    run.log.refresh()
    require_pinned_file(run)
    logged_lookups = dict(run.log.lookups)
    lookups = outside.read_inputs(run)
    survey = Survey(run)
    survey.fetch({lookup.input: lookup.artifact for lookup in lookups})
    _tell(run, survey)

    # Content that the log already has needs no reading before it enters.
    moves = [*survey.carried_over, *filter(_keeps_content, survey.changes)]
    while moves and not append_changes(run, moves):
        pass
    run.log.refresh()
    if run.log.file_lists:  # a corpus begins with its first good drop
        outside.record_inputs(run, lookups, logged_lookups)
        record_setup(run)

    arrivals = [each for each in survey.changes if not _keeps_content(each) and not survey.is_broken(each.after.drop)]
    if arrivals:
        artifact = layout.scratch("arrivals", run.request.run_id)
        run.store.write(layout.manifest(artifact), arrivals)
        run.notes.scratch.add(artifact)
        return Downloaded(arrivals=artifact, lookups=lookups)
    if not run.log.file_lists:
        if run.notes.problems:
            raise InputError("\n".join(run.notes.problems))
        return Downloaded(up_to_date=True)
    published = run.log.tags.get(run.request.tag)
    if published and published.plan and published.plan == plan_of(run) and not wants_retraining(run):
        snapshot = run.store.load(published.snapshot, SnapshotManifest)
        require_training_files(run.store, snapshot)
        remove_scratch(run, snapshot)
        return Downloaded(lookups=lookups, up_to_date=True, snapshot=published.snapshot)
    return Downloaded(lookups=lookups)


def _keeps_content(change: Change) -> bool:
    return change.before is not None and change.before.file.sha256 == change.after.file.sha256


def _tell(run: Run, survey: Survey) -> None:
    run.notes.problems = survey.problems()
    run.notes.passed_over = list(dict.fromkeys(survey.passed_over))
    if vanished := survey.vanished():
        run.notes.notice(f"Gone from their source, and kept in the corpus: {some_of(vanished)}.")
    if survey.passed_over:
        log.info("Passed over: %s.", with_reasons(run.notes.passed_over), extra={"notice": True})
