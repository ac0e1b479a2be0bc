"""One run of the DAG on a throw-away Airflow, told in a few lines on stderr."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from corpus_ops.basics.progress import Advance, Display, log, log_lines
from corpus_ops.cli.embedded.environment import airflow_environment
from corpus_ops.cli.embedded.processes import start_module, stop_trees
from corpus_ops.errors import CorpusError
from corpus_ops.stages.request import Request


def run_dag(request: Request, display: Display = log_lines) -> str:
    """Run the DAG `corpus_refresh` once for `request`, and return the URI of its last manifest."""
    print("Running the DAG corpus_refresh on an embedded Airflow", file=sys.stderr)
    noise: deque[bytes] = deque(maxlen=20)
    reading, writing = os.pipe()
    with tempfile.TemporaryDirectory(prefix="corpus-ops-airflow-") as home, os.fdopen(reading) as events:
        airflow = start_module(
            "corpus_ops.operators.one_run",
            str(writing),
            env=airflow_environment(Path(home)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[writing],
        )
        os.close(writing)
        assert airflow.stdin and airflow.stdout
        drain = threading.Thread(target=noise.extend, args=[airflow.stdout], daemon=True)
        drain.start()
        try:
            # The pipe then stays open: Airflow ends when it closes, even if we are killed.
            pickle.dump(request, airflow.stdin)
            airflow.stdin.flush()
            manifest = _follow(_displayed(map(json.loads, events), display))
        except BrokenPipeError:
            manifest = None
        finally:
            stop_trees([airflow], grace=0)
            airflow.wait()
    if not manifest:
        drain.join(timeout=2)
        raise CorpusError(f"the embedded Airflow stopped early:\n{b''.join(noise).decode(errors='replace')}")
    return manifest


def _displayed(events: Iterable[dict[str, Any]], display: Display) -> Iterator[dict[str, Any]]:
    """Replay the stages' progress on `display`, and pass the other events on."""
    activities: list[tuple[ExitStack, Advance]] = []
    with ExitStack() as unfinished:
        for event in events:
            match event["kind"]:
                case "begin":
                    shown = unfinished.enter_context(ExitStack())
                    activities.append((shown, shown.enter_context(display(event["activity"]))))
                case "advance":
                    for _, advance in activities[-1:]:
                        advance(event["share"])
                case "end":
                    activities.pop()[0].close()
                case _:
                    yield event


def _follow(events: Iterable[dict[str, Any]]) -> str | None:
    """Show the run's events. Return the last manifest, or None if Airflow died on the way."""
    manifest, started = None, 0.0
    for event in events:
        match event["kind"]:
            case "log":
                log.log(event["level"], "%s", event["text"], extra={"notice": True} if event["notice"] else None)
            case "running":
                started = time.monotonic()
            case "finished":
                return manifest
            # A task that fails with a manifest has met bad drops, and the manifest names them.
            case "failed" if not event["manifest"]:
                raise CorpusError(event["text"])
            case state:
                manifest = event["manifest"]
                cause = f"  {event['text']}" if state == "up_for_retry" else ""
                line = f"  {event['task']:<16} {state.replace('_', ' '):<8} {time.monotonic() - started:5.1f} s{cause}"
                print(line, file=sys.stderr)
    return None
