"""What Airflow's database knows of a run, as the opening of its report tab."""

import re
from typing import Any

from airflow.models.dagrun import DagRun
from airflow.models.xcom import XComModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from corpus_ops.operators.account import ACCOUNT_KEY, SNAPSHOT_KEY, Account
from corpus_ops.report.page import Opening

_FAILING = ("failed", "up_for_retry")
_AT_WORK = ("scheduled", "queued", "running", "restarting")


def opening_of(run: DagRun, states: dict[str, str | None], session: Session) -> tuple[Opening, str | None]:
    """The opening, and the id of the snapshot to show below it. `states` has the tasks that make the corpus."""
    xcoms = _xcoms(run, list(states), session)
    accounts = {
        xcom.task_id: account
        for xcom in xcoms
        if xcom.key == ACCOUNT_KEY and (account := Account.from_xcom(xcom.value))
        # A cleared task keeps its XComs until it starts again.
        if account.failure is None or states[xcom.task_id] in _FAILING
    }
    newest = next(reversed(accounts.values()), None)
    opening = Opening(title=f"{newest.corpus}:{newest.tag}" if newest else run.dag_id)
    if newest:
        opening.notices = newest.notices
        opening.errors = [f"Left out: {problem}" for problem in newest.problems]
        opening.facts = newest.facts
    opening.errors[:0] = _failures(states, accounts, explained=bool(opening.errors and newest and newest.headline))
    if not is_finished(run):
        _say_running(opening, run, states)
        return opening, None
    if run.state == "failed":
        opening.state = "failed"
    if newest and newest.headline:
        opening.headline = newest.headline
        opening.state = opening.state or ("published" if newest.moved else "unchanged")
        return opening, _snapshot_id(newest.snapshot_id)
    # Tasks that are older than accounts left the id alone.
    if not accounts and (ids := [xcom.value for xcom in xcoms if xcom.key == SNAPSHOT_KEY]):
        opening.headline = "This run ended with the snapshot below."
        return opening, _snapshot_id(ids[-1])
    opening.headline = _without_result(run, states)
    if newest:
        moved = "may have moved: the next run will tell" if newest.stage == "publish" else "did not move"
        opening.facts.insert(0, ("tag", f"{newest.tag} {moved}"))
    return opening, None


def is_finished(run: DagRun) -> bool:
    return run.state in ("success", "failed")


def _xcoms(run: DagRun, task_ids: list[str], session: Session) -> list[XComModel]:
    query = select(XComModel).where(
        XComModel.dag_run_id == run.id, XComModel.task_id.in_(task_ids), XComModel.key.in_([ACCOUNT_KEY, SNAPSHOT_KEY])
    )
    return list(session.scalars(query.order_by(XComModel.timestamp)))


def _failures(states: dict[str, str | None], accounts: dict[str, Account], explained: bool) -> list[str]:
    """`explained` says that the run left out drops, for which a task fails without a cause of its own."""
    failures = []
    for task_id, state in states.items():
        failure = accounts[task_id].failure if task_id in accounts else None
        if failure:
            failures.append(f"{task_id} failed{', and will try again' * (state == 'up_for_retry')}: {failure}")
        elif state == "failed" and not explained:
            failures.append(f"{task_id} was marked as failed, or ended without a cause. Its log may say more.")
    return failures


def _say_running(opening: Opening, run: DagRun, states: dict[str, str | None]) -> None:
    at_work = [task_id for task_id, state in states.items() if state in _AT_WORK]
    done = sum(state == "success" for state in states.values())
    opening.state = "running"
    opening.headline = "This run is waiting for its turn." if run.state == "queued" else "This run is at work."
    progress = f"{done} of {len(states)} done" + (f"; now {', '.join(at_work)}" if at_work else "")
    opening.facts = [("tasks", progress), *(fact for fact in opening.facts if fact[0] in ("looks for", "took in"))]


def _without_result(run: DagRun, states: dict[str, str | None]) -> str:
    if not states:
        return "This run has no task that makes a corpus."
    if run.state == "success":
        return "This run ended before it had published a corpus."
    if "failed" not in states.values():
        return "This run was stopped before it had published a corpus."
    return "This run failed before it had finished publishing."


def _snapshot_id(value: Any) -> str | None:
    """It becomes part of a path, and web users can edit XComs."""
    match = re.fullmatch(r'"?([0-9a-f]+)"?', str(value))
    return match[1] if match else None
