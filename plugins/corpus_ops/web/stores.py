"""Where a run's snapshot lies. Web users can edit XComs, so the stores come from the serialized DAG alone."""

from collections.abc import Iterator
from typing import Any

from airflow.models.dag_version import DagVersion
from airflow.models.dagrun import DagRun
from sqlalchemy import select
from sqlalchemy.orm import Session

from corpus_ops.errors import CorpusError
from corpus_ops.operators.connections import credentials_of
from corpus_ops.operators.recognizing import is_stage_task
from corpus_ops.store.snapshots import SnapshotManifest, describe, snapshot_artifact
from corpus_ops.store.store import Store


def dag_versions(run: DagRun, session: Session) -> Iterator[Any]:
    """The DAG in the versions that the run's tasks had, and then in all others, the newest first."""
    own = {task.dag_version_id for task in run.get_task_instances(session=session)}
    query = select(DagVersion).where(DagVersion.dag_id == run.dag_id).order_by(DagVersion.version_number.desc())
    for version in sorted(session.scalars(query), key=lambda version: version.id not in own):
        if version.serialized_dag:
            yield version.serialized_dag.dag


def find_snapshot_of(run: DagRun, snapshot_id: str, session: Session) -> tuple[SnapshotManifest, dict[str, Any]]:
    """Its manifest and its description, from any store that the DAG has had: the setting may have changed."""
    causes: dict[tuple[str, str | None], str] = {}
    for dag in dag_versions(run, session):
        for task in filter(is_stage_task, dag.tasks):
            root, conn_id = task.store, getattr(task, "store_conn_id", None)
            if (root, conn_id) in causes:
                continue
            try:
                store = Store(root, credentials_of(conn_id) if conn_id else None)
                if manifest := store.find(snapshot_artifact(snapshot_id), SnapshotManifest):
                    return manifest, describe(store, manifest)
                causes[root, conn_id] = f"it is not in {root}"
            except (CorpusError, OSError) as error:
                causes[root, conn_id] = str(error)
    raise CorpusError("; ".join(causes.values()) or "the DAG names no store")
