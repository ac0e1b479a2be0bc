"""Serves the report of a DAG run's snapshot, to those who may read that run."""

import html
import re
from typing import Any

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.common.db.common import SessionDep
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.dagbag import DBDagBag
from airflow.models.xcom import XComModel
from fastapi import Depends, FastAPI
from fastapi.responses import HTMLResponse

from corpus_ops.errors import CorpusError
from corpus_ops.operators.connections import credentials_of
from corpus_ops.operators.stages import SNAPSHOT_KEY

# A report shows text from anywhere. In the sandbox it has no scripts, no network and none of Airflow's cookies.
HEADERS = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

app = FastAPI(openapi_url=None)


@app.get("/reports/{dag_id}", dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))])
def report(dag_id: str, run_id: str, session: SessionDep, task_id: str | None = None) -> HTMLResponse:
    from corpus_ops.store.backends import open_backend
    from corpus_ops.store.snapshots import report_path

    query = XComModel.get_many(key=SNAPSHOT_KEY, dag_ids=dag_id, run_id=run_id, task_ids=task_id)
    xcom: Any = session.scalar(query)
    # Web users can edit XComs, so only the snapshot's id comes from there, and the store from the DAG.
    snapshot_id = re.fullmatch(r'"?([0-9a-f]+)"?', str(xcom.value)) if xcom else None
    if not xcom or not snapshot_id:
        return _notice("This run has not published a corpus.")
    dag = DBDagBag().get_dag_for_run(xcom.dag_run, session=session)
    task = dag and dag.task_dict.get(xcom.task_id)
    if not (store := getattr(task, "store", None)):
        return _notice("The task that published this run's corpus is no longer in the DAG.")
    conn_id = getattr(task, "store_conn_id", None)
    try:
        page = open_backend(store, credentials_of(conn_id) if conn_id else None).read(report_path(snapshot_id[1]))
    except (CorpusError, OSError) as error:
        return _notice(f"The API server cannot read the report of snapshot {snapshot_id[1]}: {error}")
    return HTMLResponse(page, headers=HEADERS)


def _notice(text: str) -> HTMLResponse:
    style = "color-scheme: light dark; font: 15px system-ui; padding: 1em"
    return HTMLResponse(f'<!doctype html><html style="{style}"><p>{html.escape(text)}</p></html>', 404, HEADERS)
