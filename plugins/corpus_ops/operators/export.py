"""The task that keeps a recipe's `[export]` up to date, and the Asset that tells of each new export."""

from dataclasses import replace
from typing import Any

from airflow.sdk import Asset, Context, TriggerRule
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.execution_time.context import InletEventsAccessors

from corpus_ops.errors import SettingsError
from corpus_ops.operators import deployment
from corpus_ops.operators.account import Account, account_of, log_fields, log_text
from corpus_ops.operators.base import StageOperator
from corpus_ops.operators.connections import credentials_of
from corpus_ops.pipeline import STAGES, open_store

EVENT_KEYS = ("path", "corpus", "snapshot_id", "format", "tokenizer", "documents", "tokens")


def export_asset(corpus: str) -> Asset:
    """The Asset that gets an event whenever the corpus's fixed path names a new export."""
    return Asset(name=f"export/{corpus}", group="corpus")


class ExportOperator(StageOperator):
    """
    Exports the tag `latest` as the recipe's `[export]` table says. The XCom `export` is the new folder.

    It also runs when the tasks before it were skipped, so that a night with nothing new makes up for a failure.
    It skips itself when the last export is still the newest, and in a run for another tag or corpus.
    """

    stage = STAGES[-1]  # whose request it works on
    ui_color = "#dcfce7"

    def __init__(self, *, trigger_rule: Any = TriggerRule.NONE_FAILED, **kwargs: Any) -> None:
        super().__init__(trigger_rule=trigger_rule, **kwargs)
        if self.recipe.export is None:
            raise SettingsError(f"the task {self.task_id} needs an [export] table in its recipe")
        self._asset = export_asset(self.recipe.name)
        self.outlets = [*self.outlets, self._asset]

    def execute(self, context: Context) -> str:
        path = self._export(context)
        # Like the tasks before it, it returns the run's last manifest, which `Snapshot.open` takes.
        concluder = self._concluding_task(context)
        manifest = context["ti"].xcom_pull(task_ids=concluder) if concluder else None
        if path is None:
            context["ti"].xcom_push("return_value", manifest)
            raise AirflowSkipException("There is nothing new to export.")
        context["ti"].xcom_push("export", path)
        return manifest or ""

    def export_within(self, context: Context) -> None:
        """As part of another task."""
        self.render_template_fields(context)
        if self._export(context):
            context["task"].outlets.append(self._asset)

    def _export(self, context: Context) -> str | None:
        """The folder of the newest export, unless an event has told of it."""
        from corpus_ops.snapshot.exporting.nightly import export_latest

        account = self._account_so_far(context)
        with self._telling_failure(account, context):
            request = self._request(context)
            if request.recipe.name != self.recipe.name:  # the corpus of a typed source
                return None
            if conn_id := self.recipe.export and self.recipe.export.conn_id:
                request = replace(request, credentials=request.credentials | {conn_id: credentials_of(conn_id)})
            summary = export_latest(open_store(request), request, deployment.display)
        if summary is None or summary["path"] == self._last_announced():
            return None
        account.facts.append(("export", summary["path"]))
        account.push(context)
        log_fields(self.log.info, [("exported", summary["path"]), (f"for {summary['trainer']}", "")])
        for text in (summary["arguments"], *summary["notices"]):
            log_text(self.log.info, text)
        context["outlet_events"][self._asset].extra = {key: summary[key] for key in EVENT_KEYS}
        return summary["path"]

    def _account_so_far(self, context: Context) -> Account:
        """The report tab shows a run's last account, which must still say what was published."""
        concluder = self._concluding_task(context)
        return (account_of(concluder, context) if concluder else None) or self._new_account(context)

    def _concluding_task(self, context: Context) -> str | None:
        """The one that published, or that found nothing new."""
        for task_id in (context["ti"].task_id, *sorted(self.get_flat_relative_ids(upstream=True))):
            if task_id != self.task_id and (account := account_of(task_id, context)) and account.headline:
                return task_id
        return None

    def _last_announced(self) -> str | None:
        events = InletEventsAccessors([self._asset])[self._asset].ascending(False).limit(1)
        return next((str((event.extra or {}).get("path")) for event in events), None)


def export_in_place_of_later_tasks(task: StageOperator, context: Context) -> None:
    """For a task that is about to fail over a bad drop, or that publishes after the export has had its turn."""
    for later in task.get_flat_relatives(upstream=False):
        if isinstance(later, ExportOperator) and later.recipe == task.recipe:
            later.export_within(context)
