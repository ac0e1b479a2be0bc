"""What the operators of all stages share. XCom carries the URI of a stage's manifest, and the task's account."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowTaskTimeout
from msgspec import structs

from corpus_ops.basics.names import LATEST
from corpus_ops.cli.run_outcome import drops_text
from corpus_ops.errors import CorpusError, PermanentError, SettingsError
from corpus_ops.operators import deployment
from corpus_ops.operators.account import (
    SNAPSHOT_KEY,
    Account,
    account_of,
    asked_drops,
    clears_of,
    log_fields,
    was_cleared_after,
)
from corpus_ops.operators.announcing import run_id_of
from corpus_ops.operators.connections import credentials_for
from corpus_ops.operators.first_answer import require_first_answer
from corpus_ops.operators.form import Choice, read_form, typed_settings
from corpus_ops.operators.schedule import backfill_dates_of, dates_of
from corpus_ops.pipeline import STAGES, Outcome, run_stage
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request


class StageOperator(BaseOperator):
    """
    Runs one stage of a corpus, and whatever is missing before it.

    :param recipe: a `Recipe`, or the path of a recipe file
    :param upstream: the URI of an earlier stage's manifest (templated); by default what the nearest such task returned
    :param tag: the tag to publish under (templated)
    :param retrain: whether to replace the pinned tokenizer (templated)
    :param form: whether the run's conf holds the fields of `form_params`, which then decide `tag` and `retrain`
    """

    stage: ClassVar[str]
    # `corpus`, `drops` and `form_settings` are here to be shown. The store is here so that the report tab can read
    # it from the serialized DAG, which no web user can edit.
    template_fields: Sequence[str] = (
        "corpus", "tag", "retrain", "drops", "form_settings", "upstream", "store", "store_conn_id"
    )  # fmt: skip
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
        self.corpus = self.recipe.name
        self.store = self.recipe.store
        self.store_conn_id = self.recipe.store_conn_id
        self.upstream = upstream
        self.tag = tag
        self.retrain = retrain
        self.form = form
        self.drops = ""
        self.form_settings: dict[str, Any] = {}
        self._working = False

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        """Airflow shows the fields as they are after this, so it also puts in what the run decides."""
        super().render_template_fields(context, jinja_env)
        self.upstream = self._manifest_to_continue(context)
        self.drops = asked_drops(dates_of(context["dag_run"]))
        if self.form:
            self.form_settings = typed_settings(context["dag_run"].conf or {})
        with suppress(SettingsError):  # `execute` meets it again, and tells it
            recipe, self.tag, self.retrain = self._choice(context, reads_source=False)
            self.corpus = recipe.name

    def execute(self, context: Context) -> str:
        request, outcome = self.run_stage(context, self.upstream)
        self.conclude(request, outcome, context)
        return outcome.uri

    def run_stage(self, context: Context, upstream: str | None) -> tuple[Request, Outcome]:
        """Without `upstream`, it starts by looking at the sources."""
        account = self._new_account(context)
        # What the run has found so far, in case this task fails.
        if upstream and (nearest := self._nearest_earlier()) and (before := account_of(nearest, context)):
            account = structs.replace(account, facts=before.facts, notices=before.notices, problems=before.problems)
        account.push(context)
        log_fields(self.log.info, [("corpus", f"{self.corpus}, tag {self.tag}"), ("looks for", self.drops)])
        with self._telling_failure(account, context):
            request = self._request(context)
            if upstream is None:
                require_first_answer(request, deployed=self.recipe)
            outcome = run_stage(self.stage, request, upstream, deployment.display)
        account.problems = outcome.problems
        account.notices = outcome.notices
        if outcome.taken_drops:
            account.facts = [("took in", drops_text(outcome.taken_drops))]
        account.push(context)
        return request, outcome

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        """Tell Airflow what the stage found."""

    def tell_result(self, outcome: Outcome, context: Context) -> None:
        """In the log, and in XCom, where Airflow would put nothing for a task that ends by raising."""
        assert outcome.summary
        account = self._new_account(context).with_result(outcome.summary)
        account.push(context)
        account.log_result(self.log)
        context["ti"].xcom_push("return_value", outcome.uri)
        if account.snapshot_id:
            context["ti"].xcom_push(SNAPSHOT_KEY, account.snapshot_id)

    def on_kill(self) -> None:
        # Airflow's SIGTERM handler calls this and then lets the task go on. Unwinding stops the stage's workers.
        if self._working:
            raise SystemExit("stopped by a signal")

    def _new_account(self, context: Context) -> Account:
        facts = [("looks for", self.drops)]
        return Account(corpus=self.corpus, tag=self.tag, clears=clears_of(context), stage=self.stage, facts=facts)

    @contextmanager
    def _telling_failure(self, account: Account, context: Context) -> Iterator[None]:
        self._working = True
        try:
            yield
        except (Exception, AirflowTaskTimeout) as error:
            # Only our own messages are known to hold no secret.
            account.failure = str(error) if isinstance(error, CorpusError) else f"{type(error).__name__}; see its log"
            account.push(context)
            if isinstance(error, CorpusError):
                log_fields(self.log.error, [("failed", account.failure)])
            if isinstance(error, PermanentError):
                raise AirflowFailException(str(error)) from None
            raise
        finally:
            self._working = False

    def _choice(self, context: Context, *, reads_source: bool) -> Choice:
        if request := deployment.embedded_request:
            return Choice(request.recipe, request.tag, request.retrain)
        if self.form:
            return read_form(self.recipe, context["dag_run"].conf or {}, reads_source=reads_source)
        return Choice(self.recipe, self.tag, str(self.retrain).lower() == "true")

    def _request(self, context: Context) -> Request:
        if deployment.embedded_request:
            return replace(deployment.embedded_request, credentials=credentials_for(self.recipe))
        recipe, tag, retrain = self._choice(context, reads_source=True)  # any stage may have to go back to it
        if not recipe.sources:
            raise SettingsError("there is no source: write a recipe with `corpus-ops init`, or set CORPUS_OPS_RECIPE")
        may_train = STAGES.index(self.stage) >= STAGES.index("train_tokenizer")
        return Request(
            recipe=recipe,
            run_id=run_id_of(context["dag_run"]),
            tag=tag,
            retrain=retrain,
            dates=dates_of(context["dag_run"]),
            backfill_dates=backfill_dates_of(recipe, context) if may_train else (),
            credentials=credentials_for(recipe),
        )

    def _manifest_to_continue(self, context: Context) -> str | None:
        if (nearest := self._nearest_earlier()) is None:
            return self.upstream or None
        if was_cleared_after(nearest, context):
            return None
        return self.upstream or context["ti"].xcom_pull(task_ids=nearest) or None

    def _nearest_earlier(self) -> str | None:
        """The id of the last task before this one that runs a stage of the same recipe."""
        depths = {
            task.task_id: len(task.get_flat_relative_ids(upstream=True))
            for task in self.get_flat_relatives(upstream=True)
            if isinstance(task, StageOperator) and task.recipe == self.recipe
        }
        return max(sorted(depths), key=depths.__getitem__) if depths and self.stage != STAGES[0] else None
