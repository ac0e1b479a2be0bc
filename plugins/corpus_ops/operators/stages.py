"""One thin operator for each stage before publishing."""

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from corpus_ops.cli.run_outcome import headline
from corpus_ops.operators.announcing import claim_announcement
from corpus_ops.operators.base import StageOperator
from corpus_ops.operators.export import export_in_place_of_later_tasks
from corpus_ops.operators.publish import fail_for
from corpus_ops.pipeline import Outcome
from corpus_ops.stages.request import Request


class DownloadOperator(StageOperator):
    """Copies new and changed files into the store. When there is nothing to do, it skips the run."""

    stage = "download"

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        if not (outcome.up_to_date and outcome.summary):
            return
        if claim_announcement(request, outcome.summary["snapshot_id"], context):
            self.log.info("Nothing new, but the last move of the tag has had no Asset event. This run sends it.")
            return
        self.tell_result(outcome, context)
        if outcome.problems:
            export_in_place_of_later_tasks(self, context)
            fail_for(outcome.problems)
        raise AirflowSkipException(headline(outcome.summary))


class CurateOperator(StageOperator):
    """Reads each new file through, and runs the recipe's steps on its documents."""

    stage = "curate"


class DedupOperator(StageOperator):
    """Compares the documents, and decides which stay."""

    stage = "dedup"


class ShuffleOperator(StageOperator):
    """Writes the kept documents as shuffled partitions."""

    stage = "shuffle"


class TrainTokenizerOperator(StageOperator):
    """Trains and pins the tokenizer, unless the corpus has one."""

    stage = "train_tokenizer"


class TokenizeOperator(StageOperator):
    """Encodes each partition as token files."""

    stage = "tokenize"
