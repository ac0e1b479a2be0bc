"""A listener that lets "Clear only failed tasks" finish a run that was stopped.

Airflow marks the tasks that a stopped run has not reached as skipped. Clearing the failed ones would leave them so,
and the run would turn green with nothing published.
"""

from typing import Any

from airflow.listeners import hookimpl

from corpus_ops.operators.recognizing import is_corpus_task

# The causes with which Airflow ends a run whose tasks have had their turn.
_NOT_STOPPED = ("task_failure", "all_tasks_deadlocked")


@hookimpl
def on_dag_run_failed(dag_run: Any, msg: str) -> None:
    if msg in _NOT_STOPPED:
        return
    # Not at the top: every task loads this module, and has no use for the database.
    from airflow.models.dagbag import DBDagBag
    from sqlalchemy.orm import object_session

    session: Any = object_session(dag_run)
    dag = dag_run.dag or DBDagBag().get_dag_for_run(dag_run, session=session)
    for task in dag_run.get_task_instances(state=["skipped"], session=session):
        if dag and is_corpus_task(dag.task_dict.get(task.task_id)):
            task.state = "upstream_failed"
