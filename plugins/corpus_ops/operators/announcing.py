"""One Asset event for each move of a tag.

Airflow records an event together with the success of its task, so a task can move a tag and still leave no event.
The corpus's log therefore says which run is to announce a move, and Airflow's events say whether it has.
"""

from typing import Any

from airflow.sdk import Asset, Context
from airflow.sdk.execution_time.context import InletEventsAccessors

from corpus_ops.basics.names import LATEST
from corpus_ops.pipeline import open_store
from corpus_ops.stages.request import Request

_DAG_RUN = "airflow"
_AT_WORK = {"scheduled", "queued", "running", "restarting", "up_for_retry"}
_RECENT_EVENTS = 100  # overlapping runs can record their events out of order


def corpus_asset(corpus: str, tag: str = LATEST) -> Asset:
    """The Asset that gets an event whenever this tag of the corpus moves."""
    return Asset(name=f"corpus/{corpus}/{tag}", group="corpus")


def run_id_of(dag_run: Any) -> str:
    """With its time, since Airflow's id comes back when a run is deleted, or when another Airflow shares the store."""
    return f"{_DAG_RUN} {dag_run.dag_id} {dag_run.run_after.timestamp()} {dag_run.run_id}"


def claim_announcement(request: Request, snapshot_id: str | None, context: Context) -> int | None:
    """The number of the tag's move to this snapshot, if it is up to this run to announce it."""
    from corpus_ops.store.entries import Announcement
    from corpus_ops.store.log import Log
    from corpus_ops.store.moves import last_move_to

    if not snapshot_id or not _is_dag_run(request.run_id):
        return None
    log = Log(open_store(request), request.recipe.name, request.tag)
    while (move := last_move_to(log, snapshot_id)) and move.announcer and _is_dag_run(move.announcer):
        _, dag_id, _, run_id = move.announcer.split(" ", 3)
        ours = move.announcer == request.run_id
        # In this order: a run that has stopped working has recorded its event, or never will.
        if not ours and _is_at_work(dag_id, run_id, context):
            return None
        if (move.number, snapshot_id) in _announced_by(run_id, corpus_asset(request.recipe.name, request.tag)):
            log.append_regardless(Announcement(move.number, announcer=None))  # `airflow db clean` forgets events
            return None
        if ours or log.append(Announcement(move.number, announcer=request.run_id)):
            return move.number
    return None


def _is_dag_run(run: str) -> bool:
    return run.startswith(f"{_DAG_RUN} ")


def _is_at_work(dag_id: str, run_id: str, context: Context) -> bool:
    states = context["ti"].get_task_states(dag_id=dag_id, run_ids=[run_id])
    return not _AT_WORK.isdisjoint(states.get(run_id, {}).values())


def _announced_by(run_id: str, asset: Asset) -> list[tuple[Any, Any]]:
    # As an inlet of the task, the Asset would be drawn as a circle in the graph.
    events = InletEventsAccessors([asset])[asset].ascending(False).limit(_RECENT_EVENTS)
    extras = [event.extra or {} for event in events if event.source_run_id == run_id]
    return [(extra.get("move"), extra.get("snapshot_id")) for extra in extras]
