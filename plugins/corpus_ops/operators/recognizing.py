"""Which tasks of a serialized DAG are ours. The scheduler and the API server do not have their classes."""

from typing import Any


def is_stage_task(task: Any) -> bool:
    return {"upstream", "retrain", "store", "store_conn_id"} <= set(getattr(task, "template_fields", ()))


def is_corpus_task(task: Any) -> bool:
    return is_stage_task(task) or getattr(task, "task_type", None) == "BadDropsOperator"
