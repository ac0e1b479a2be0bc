"""The end of a run: the snapshot, its Asset event, the link to its report, and the verdict on bad drops."""

from collections.abc import Sequence
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

from airflow.sdk import AssetAlias, BaseOperator, BaseOperatorLink, Context
from airflow.sdk.exceptions import AirflowFailException, DownstreamTasksSkipped

from corpus_ops.operators.account import account_of, log_fields, was_cleared_after
from corpus_ops.operators.announcing import claim_announcement, corpus_asset
from corpus_ops.operators.base import StageOperator
from corpus_ops.operators.export import export_in_place_of_later_tasks
from corpus_ops.pipeline import Outcome
from corpus_ops.stages.request import Request
from corpus_ops.web.addresses import report_address

EVENT_KEYS = ("snapshot", "snapshot_id", "corpus", "tag", "documents", "tokens")


class ReportLink(BaseOperatorLink):
    name = "Corpus report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return report_address(quote(ti_key.dag_id), urlencode({"run_id": ti_key.run_id, "task_id": ti_key.task_id}))


class PublishOperator(StageOperator):
    """
    Publishes the snapshot, moves the tag, and emits an event of `corpus_asset(corpus, tag)`.

    If a drop was bad, a `BadDropsOperator` right after this task fails the run. Without one this task fails
    itself, after publishing, and the event waits for a run that succeeds.
    """

    stage = "publish"
    operator_extra_links = (ReportLink(),)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._latest = corpus_asset(self.recipe.name)
        self._other_tags = AssetAlias(f"corpus/{self.recipe.name}/other tags")
        self.outlets = [*self.outlets, self._latest, self._other_tags]

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        self.tell_result(outcome, context)
        judges = [task.task_id for task in self.downstream_list if isinstance(task, BadDropsOperator)]
        if outcome.problems and not judges:
            export_in_place_of_later_tasks(self, context)
            fail_for(outcome.problems)
        self._announce(request, outcome, context)
        if judges and not outcome.problems and _is_still_running(context):
            raise DownstreamTasksSkipped(tasks=judges)  # this task succeeds, and they never start

    def publish_again(self, context: Context) -> None:
        """All stages from the sources on, as part of another task."""
        self.render_template_fields(context)
        request, outcome = self.run_stage(context, upstream=None)
        self.tell_result(outcome, context)
        export_in_place_of_later_tasks(self, context)
        if outcome.problems:
            fail_for(outcome.problems)
        self._announce(request, outcome, context)

    def _announce(self, request: Request, outcome: Outcome, context: Context) -> None:
        """Every outlet of a task that succeeds gets an event, so `latest` is one only if there is a move to tell."""
        summary, task = outcome.summary, context["task"]
        assert summary
        task.outlets = [outlet for outlet in task.outlets if outlet not in (self._latest, self._other_tags)]
        if not (move := claim_announcement(request, summary["snapshot_id"], context)):
            return
        asset = corpus_asset(request.recipe.name, request.tag)
        event = {key: summary[key] for key in EVENT_KEYS}
        event |= {"provisional": summary["tokenizer_provisional"], "move": move}
        if asset == self._latest:
            task.outlets.append(asset)
            context["outlet_events"][asset].extra = event
        else:
            task.outlets.append(self._other_tags)
            context["outlet_events"][self._other_tags].add(asset, extra=event)
        self.log.info("Asset event: %s", asset.name)


class BadDropsOperator(BaseOperator):
    """
    Fails, naming the drops that the `PublishOperator` before it had to leave out. Skipped if there are none.

    When it is cleared, it looks at the sources again, and publishes the drops that have been mended.
    """

    ui_color = "#fee2e2"

    def execute(self, context: Context) -> None:
        for publisher in self._publishers():
            account = account_of(publisher.task_id, context)
            if account and not account.problems:
                continue
            if was_cleared_after(publisher.task_id, context):
                publisher.publish_again(context)
            elif account:
                log_fields(self.log.error, [("left out", problem) for problem in account.problems])
                self.log.info("Mend the files, and then clear this task.")
                fail_for(account.problems)

    def on_kill(self) -> None:
        for publisher in self._publishers():
            publisher.on_kill()

    def _publishers(self) -> list[PublishOperator]:
        publishers = [task for task in self.upstream_list if isinstance(task, PublishOperator)]
        return sorted(publishers, key=lambda task: task.task_id)


def fail_for(problems: Sequence[str]) -> NoReturn:
    raise AirflowFailException("\n".join(problems))


def _is_still_running(context: Context) -> bool:
    """A task that is marked as failed goes on for some seconds. If it skipped the last task, the run would be green."""
    task = context["ti"]
    states = task.get_task_states(dag_id=task.dag_id, run_ids=[task.run_id], task_ids=[task.task_id])
    return "running" in states.get(task.run_id, {}).values()
