"""
The process behind `corpus-ops run --airflow`: it runs the DAG once, on a new database.

It reads a pickled request from stdin, and writes events as JSON lines to the descriptor that its argument names.
"""

import json
import logging
import os
import pickle
import runpy
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from airflow.sdk import Context
from airflow.utils.db import initdb

from corpus_ops.basics.progress import Advance, log
from corpus_ops.cli.embedded.environment import DAG_FILE
from corpus_ops.errors import CorpusError
from corpus_ops.operators import deployment
from corpus_ops.operators.base import StageOperator

# Someone is waiting at the terminal.
LONGEST_RETRY_DELAY = timedelta(seconds=3)


class Events(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__(logging.INFO)
        os.set_inheritable(descriptor, False)
        self.pipe = os.fdopen(descriptor, "w", buffering=1)
        self.sending = threading.Lock()

    def send(self, **event: Any) -> None:
        with self.sending:
            self.pipe.write(json.dumps(event) + "\n")

    @contextmanager
    def display(self, activity: str) -> Iterator[Advance]:
        self.send(kind="begin", activity=activity)
        try:
            yield lambda share: self.send(kind="advance", share=float(share))
        finally:
            self.send(kind="end")

    def emit(self, record: logging.LogRecord) -> None:
        self.send(kind="log", level=record.levelno, text=record.getMessage(), notice=hasattr(record, "notice"))

    def task_started(self, context: Context) -> None:
        self.send(kind="running", task=context["ti"].task_id)

    def task_ended(self, context: Context) -> None:
        task, error = context["ti"], context.get("exception")
        manifest = task.xcom_pull(task_ids=task.task_id)
        self.send(kind=task.state, task=task.task_id, manifest=manifest, text=error and (str(error) or repr(error)))


def stop_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of stdin closes
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    events = Events(int(sys.argv[1]))
    deployment.embedded_request = pickle.load(sys.stdin.buffer)
    deployment.display = events.display
    threading.Thread(target=stop_with_parent, daemon=True).start()
    initdb()
    log.addHandler(events)
    log.setLevel(logging.INFO)
    try:
        dag = runpy.run_path(str(DAG_FILE))["dag"]
    except CorpusError as error:
        return events.send(kind="failed", manifest=None, text=str(error))
    for task in dag.tasks:
        if isinstance(task, StageOperator):
            task.max_retry_delay = LONGEST_RETRY_DELAY
            task.on_execute_callback = [events.task_started]
            task.on_success_callback = task.on_skipped_callback = [events.task_ended]
            task.on_retry_callback = task.on_failure_callback = [events.task_ended]
    dag.test(logical_date=None)
    events.send(kind="finished")


if __name__ == "__main__":
    main()
