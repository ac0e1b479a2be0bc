"""Serves the tab of a DAG run, to those who may read that run: what it did, and the report of its snapshot."""

from http import HTTPStatus
from urllib.parse import urlencode

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.common.db.common import SessionDep
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.dagrun import DagRun
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from corpus_ops.errors import CorpusError
from corpus_ops.operators.recognizing import is_corpus_task
from corpus_ops.report.page import Opening, render_opening, render_report
from corpus_ops.web.addresses import login_address
from corpus_ops.web.run_state import is_finished, opening_of
from corpus_ops.web.stores import dag_versions, find_snapshot_of

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
_ALWAYS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
# A report shows text from anywhere. In the sandbox it has no scripts, no network and none of Airflow's cookies.
_SANDBOXED = {**_ALWAYS, "Content-Security-Policy": f"sandbox; {_POLICY}"}
# A sandbox cannot reload itself. This page has no scripts or network either, and shows no document.
_RELOADING = {**_ALWAYS, "Content-Security-Policy": _POLICY, "Refresh": "3"}
_FILE_LISTS = ("partitions", "token_files", "holdout", "holdout_token_files")

app = FastAPI(openapi_url=None)


@app.exception_handler(HTTPException)
def refuse(request: Request, error: HTTPException) -> Response:
    # The cookie of an Airflow that has since restarted with a new key is "invalid".
    logged_out = error.status_code == HTTPStatus.UNAUTHORIZED or "JWT" in str(error.detail)
    if logged_out and "authorization" not in request.headers:
        return RedirectResponse(login_address(urlencode({"next": f"{request.url.path}?{request.url.query}"})))
    forbidden = error.status_code == HTTPStatus.FORBIDDEN and not logged_out
    headline = "A report needs the right to read this DAG's XComs." if forbidden else str(error.detail)
    return HTMLResponse(render_opening(Opening("Corpus report", headline)), error.status_code, _SANDBOXED)


@app.get("/reports/{dag_id}", dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.XCOM))])
def report(dag_id: str, run_id: str, session: SessionDep, task_id: str | None = None) -> HTMLResponse:
    run = session.scalar(select(DagRun).where(DagRun.dag_id == dag_id, DagRun.run_id == run_id))
    if run is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, "There is no such run.")
    opening, snapshot_id = opening_of(run, _task_states(run, task_id, session), session)
    if snapshot_id:
        try:
            manifest, described = find_snapshot_of(run, snapshot_id, session)
        except CorpusError as error:
            opening.notices.append(f"The API server cannot read the report of snapshot {snapshot_id}: {error}")
        else:
            opening.files = {name.replace("_", " "): described[name] for name in _FILE_LISTS if described[name]}
            return HTMLResponse(render_report(manifest, opening), headers=_SANDBOXED)
    return HTMLResponse(render_opening(opening), headers=_SANDBOXED if is_finished(run) else _RELOADING)


def _task_states(run: DagRun, linked_task: str | None, session: Session) -> dict[str, str | None]:
    """Of our tasks. A task's link shows only those that lead to it or follow it, as a DAG may make several corpora."""
    dag = next(dag_versions(run, session), None)
    ours = {task.task_id for task in dag.tasks if is_corpus_task(task)} if dag else set()
    if dag and linked_task in ours:
        task = dag.get_task(linked_task)
        ours &= {linked_task, *task.get_flat_relative_ids(upstream=True), *task.downstream_task_ids}
    return {task.task_id: task.state for task in run.get_task_instances(session=session) if task.task_id in ours}
