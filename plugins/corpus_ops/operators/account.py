"""What a task tells of its run: as lines in its log, and as an XCom from which the report tab is drawn."""

import textwrap
from collections.abc import Callable, Iterable
from typing import Any, Self

import msgspec
from airflow.sdk import Context
from msgspec import Struct, field, structs

from corpus_ops.basics.phrases import some_of
from corpus_ops.cli.output import printable
from corpus_ops.cli.run_outcome import headline, outcome_fields
from corpus_ops.sources.listing import Dates

ACCOUNT_KEY = "account"
SNAPSHOT_KEY = "snapshot_id"
_LINE_WIDTH = 100  # Airflow's log viewer cuts a line off at the edge of the screen


class Account(Struct, kw_only=True):
    corpus: str
    tag: str
    clears: int  # how often tasks of the run had been cleared
    stage: str = ""
    headline: str | None = None  # once the run has its result
    snapshot_id: str | None = None
    moved: bool = False
    facts: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    failure: str | None = None

    @classmethod
    def from_xcom(cls, value: Any) -> Self | None:
        """None for anything else, since web users can edit XComs."""
        try:
            return msgspec.json.decode(value, type=cls) if isinstance(value, str) else msgspec.convert(value, cls)
        except msgspec.DecodeError:
            return None

    def with_result(self, summary: dict[str, Any]) -> Self:
        passed_over = [f"{each['file']} ({each['reason']})" for each in summary["passed_over"]]
        return structs.replace(
            self,
            headline=headline(summary),
            snapshot_id=summary["snapshot_id"],
            moved=summary["moved"],
            facts=list(outcome_fields(summary)),
            notices=summary["notices"] + ([f"Passed over: {some_of(passed_over)}."] if passed_over else []),
            problems=summary["problems"],
        )

    def log_result(self, log: Any) -> None:
        log_text(log.info, self.headline or "")
        log_fields(log.info, self.facts)
        log_fields(log.warning, [("notice", notice) for notice in self.notices])
        log_fields(log.error, [("left out", problem) for problem in self.problems])

    def push(self, context: Context) -> None:
        plain = msgspec.json.decode(msgspec.json.encode(self))  # Airflow would store a tuple as an object
        context["ti"].xcom_push(ACCOUNT_KEY, plain)


def clears_of(context: Context) -> int:
    return context["dag_run"].clear_number or 0


def account_of(task_id: str, context: Context) -> Account | None:
    return Account.from_xcom(context["ti"].xcom_pull(task_ids=task_id, key=ACCOUNT_KEY))


def was_cleared_after(task_id: str, context: Context) -> bool:
    """Whether someone has cleared tasks of this run since that task ran. They may have mended what it found."""
    account = account_of(task_id, context)
    return clears_of(context) > (account.clears if account else 0)


def asked_drops(dates: Dates) -> str:
    if dates.first:
        return f"the drop of {dates.first}" if dates.first == dates.last else f"{dates.first} to {dates.last}"
    return f"new or changed drops {f'up to {dates.last}' if dates.last else 'of any date'}"


def log_fields(write: Callable[..., None], fields: Iterable[tuple[str, str]]) -> None:
    for name, value in fields:
        log_text(write, f"{name.capitalize()}: {value}" if name else f"  {value}")


def log_text(write: Callable[..., None], text: str) -> None:
    """In short lines. A path stays whole, so that it can be copied."""
    for number, paragraph in enumerate(printable(text).splitlines()):
        lines = textwrap.wrap(
            paragraph,
            _LINE_WIDTH,
            initial_indent="  " * (number > 0),
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        for line in lines:
            write("%s", line)
