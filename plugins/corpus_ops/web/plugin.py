"""What corpus-ops adds to Airflow. Every Airflow process loads this, so it imports little."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin

from corpus_ops.operators import marking
from corpus_ops.operators.schedule import WholeDaysTimetable
from corpus_ops.web.addresses import PREFIX, report_address


class CorpusOpsPlugin(AirflowPlugin):
    name = "corpus_ops"

    def __init__(self) -> None:
        self.timetables = [WholeDaysTimetable]
        self.listeners = [marking]
        self.external_views = [
            {
                "name": "Corpus report",
                "destination": "dag_run",
                "url_route": "corpus-report",
                "href": report_address("{DAG_ID}", "run_id={RUN_ID}"),
            }
        ]

    @property
    def fastapi_apps(self) -> list[Any]:  # type: ignore[override]
        from corpus_ops.web.reports import app

        return [{"name": "Corpus reports", "app": app, "url_prefix": PREFIX}]
