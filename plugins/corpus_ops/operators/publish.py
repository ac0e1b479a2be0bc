"""The end of a run: the snapshot, its Asset event, the link to its report, and the verdict on bad drops."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from airflow.sdk import Asset, AssetAlias, BaseOperator, BaseOperatorLink, Context
from airflow.sdk.exceptions import DownstreamTasksSkipped

from corpus_ops.basics.names import LATEST
from corpus_ops.operators.stages import StageOperator, fail_for, push_result
from corpus_ops.pipeline import Outcome
from corpus_ops.stages.request import Request
from corpus_ops.web.addresses import report_address

EVENT_KEYS = ("snapshot", "snapshot_id", "corpus", "tag", "documents", "tokens")
PROBLEMS_KEY = "problems"


def corpus_asset(corpus: str, tag: str = LATEST) -> Asset:
    """The Asset that gets an event whenever this tag of the corpus is published."""
    return Asset(name=f"corpus/{corpus}/{tag}", group="corpus")


class ReportLink(BaseOperatorLink):
    name = "Corpus report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return report_address(quote(ti_key.dag_id), urlencode({"run_id": ti_key.run_id, "task_id": ti_key.task_id}))


class PublishOperator(StageOperator):
    """
    Publishes the snapshot, moves the tag, and emits an event of `corpus_asset(corpus, tag)`.

    If a drop was bad, a `BadDropsOperator` right after this task fails the run. Without one this task fails
    itself, after publishing, and Airflow emits no event for it.
    """

    stage = "publish"
    operator_extra_links = (ReportLink(),)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._latest = corpus_asset(self.recipe.name)
        self._other_tags = AssetAlias(f"corpus/{self.recipe.name}/other tags")
        self.outlets = [*self.outlets, self._latest, self._other_tags]

    def conclude(self, request: Request, outcome: Outcome, context: Context) -> None:
        push_result(outcome, context)
        self.outlets = [outlet for outlet in self.outlets if outlet != self._latest]
        if outcome.summary and outcome.summary["snapshot"] and not outcome.up_to_date:
            self._announce(corpus_asset(request.recipe.name, request.tag), outcome.summary, context)
        judges = [task.task_id for task in self.downstream_list if isinstance(task, BadDropsOperator)]
        if outcome.problems and not judges:
            fail_for(outcome.problems)
        elif outcome.problems:
            context["ti"].xcom_push(PROBLEMS_KEY, list(outcome.problems))
        elif judges:
            raise DownstreamTasksSkipped(tasks=judges)  # this task succeeds, and they never start

    def _announce(self, asset: Asset, summary: dict[str, Any], context: Context) -> None:
        """Every outlet of a task that succeeds gets an event, so `latest` is one only if this run has moved it."""
        event = {key: summary[key] for key in EVENT_KEYS}
        self.log.info("Published %s", json.dumps(event))
        if asset == self._latest:
            self.outlets.append(asset)
            context["outlet_events"][asset].extra = event
        else:
            context["outlet_events"][self._other_tags].add(asset, extra=event)


class BadDropsOperator(BaseOperator):
    """Fails, naming the drops that the `PublishOperator` before it had to leave out. Skipped if there are none."""

    ui_color = "#fee2e2"

    def execute(self, context: Context) -> None:
        for task_id in sorted(self.upstream_task_ids):
            if problems := context["ti"].xcom_pull(task_ids=task_id, key=PROBLEMS_KEY):
                fail_for(problems)
