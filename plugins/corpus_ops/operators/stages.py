"""One thin operator for each stage. XCom carries the URI of the stage's manifest."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, NoReturn

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import PermanentError, SettingsError
from corpus_ops.operators import deployment
from corpus_ops.operators.connections import credentials_for
from corpus_ops.operators.form import read_form
from corpus_ops.operators.schedule import dates_of
from corpus_ops.pipeline import STAGES, Outcome, run_stage
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request

SNAPSHOT_KEY = "snapshot_id"


class StageOperator(BaseOperator):
    """
    Runs one stage of a corpus.

    :param recipe: a `Recipe`, or the path of a recipe file
    :param upstream: the URI of an earlier stage's manifest (templated); by default what the nearest such task returned
    :param tag: the tag to publish under (templated)
    :param retrain: whether to replace the pinned tokenizer (templated)
    :param form: whether the run's conf holds the fields of `form_params`, which then decide `tag` and `retrain`
    """

    stage: ClassVar[str]
    # The store is here so that the report tab can read it from the serialized DAG, which no web user can edit.
    template_fields: Sequence[str] = ("upstream", "tag", "retrain", "store", "store_conn_id")
    ui_color = "#dbeafe"

    def __init__(
        self,
        *,
        recipe: Recipe | str | os.PathLike[str],
        upstream: Any = None,
        tag: str = LATEST,
        retrain: bool | str = False,
        form: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.recipe = recipe.validated() if isinstance(recipe, Recipe) else Recipe.load(recipe)
        self.store, self.store_conn_id = self.recipe.store, self.recipe.store_conn_id
        self.upstream = upstream
        self.tag = tag
        self.retrain = retrain
        self.form = form
        self._working = False

    def execute(self, context: Context) -> str:
        self._working = True
        try:
            request = self._request(context)
            self.log.info("Corpus %s, tag %s, %s", request.recipe.name, request.tag, request.dates)
            upstream = self.upstream or self._previous_manifest(context)
            outcome = run_stage(self.stage, request, upstream, deployment.display)
        except PermanentError as error:
            raise AirflowFailException(str(error)) from None
        finally:
            self._working = False
        self.conclude(request, outcome, context)
        return outcome.uri

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        """Tell Airflow what the stage found."""

    def on_kill(self) -> None:
        # Airflow's SIGTERM handler calls this and then lets the task go on. Unwinding stops the stage's workers.
        if self._working:
            raise SystemExit("stopped by a signal")

    def _request(self, context: Context) -> Request:
        if deployment.embedded_request:
            return replace(deployment.embedded_request, credentials=credentials_for(self.recipe))
        run = context["dag_run"]
        recipe, tag, retrain = self.recipe, self.tag, str(self.retrain).lower() == "true"
        if self.form:
            recipe, tag, retrain = read_form(recipe, run.conf or {}, reads_source=self.stage == "download")
        if not recipe.sources:
            raise SettingsError("there is no source: write a recipe with `corpus-ops init`, or set CORPUS_OPS_RECIPE")
        # A run id comes back when a run is deleted, or when another Airflow shares the store.
        run_id = hashlib.sha256(f"{run.dag_id} {run.run_id} {run.run_after.timestamp()}".encode()).hexdigest()[:32]
        return Request(
            recipe=recipe,
            run_id=run_id,
            tag=tag,
            retrain=retrain,
            dates=dates_of(run),
            credentials=credentials_for(recipe),
        )

    def _previous_manifest(self, context: Context) -> str | None:
        """What the nearest task before this one returned, of those that run a stage of the same recipe."""
        earlier = [
            task
            for task in self.get_flat_relatives(upstream=True)
            if isinstance(task, StageOperator) and task.recipe == self.recipe
        ]
        if self.stage == STAGES[0] or not earlier:
            return None
        nearest = max(earlier, key=lambda task: (len(task.get_flat_relative_ids(upstream=True)), task.task_id))
        return context["ti"].xcom_pull(task_ids=nearest.task_id)


class DownloadOperator(StageOperator):
    """Copies new and changed files into the store. When there is nothing to do, it skips the run."""

    stage = "download"

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        if outcome.up_to_date:
            push_result(outcome, context)
            if outcome.problems:
                fail_for(outcome.problems)
            raise AirflowSkipException(f"Nothing new: the tag {request.tag} already holds every drop of this run.")


class DedupOperator(StageOperator):
    """Reads each new drop through, and decides which documents stay."""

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


def push_result(outcome: Outcome, context: Context) -> None:
    """Leave the manifest and the snapshot in XCom, which Airflow does not do for a task that ends by raising."""
    context["ti"].xcom_push("return_value", outcome.uri)
    if outcome.summary and outcome.summary["snapshot"]:
        context["ti"].xcom_push(SNAPSHOT_KEY, outcome.summary["snapshot_id"])


def fail_for(problems: Sequence[str]) -> NoReturn:
    raise AirflowFailException("\n".join(problems))
