"""What Airflow adds: the DAG under LocalExecutor against `corpus-ops run`, and the time to parse the DAG file.

python benchmarks/dag.py CORPUS [--repeats N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from corpus_ops.cli.embedded.environment import DAG_FILE, airflow_environment
from support.airflow_api import Api
from support.airflow_corpus import run_command
from support.airflow_ui import running_ui

# Airflow loads its SDK lazily, so the baseline is a DAG that has been built and checked once.
PARSE = """
import runpy, sys, time
from airflow.sdk import DAG, BaseOperator, CronDataIntervalTimetable, Param
with DAG("empty", schedule=CronDataIntervalTimetable("@daily", "UTC"), params={"a": Param(1)}) as dag:
    BaseOperator(task_id="empty")
started = time.perf_counter()
runpy.run_path(sys.argv[1])
print(time.perf_counter() - started)
"""


def parse_seconds(home: Path) -> float:
    printed = subprocess.check_output([sys.executable, "-c", PARSE, DAG_FILE], env=airflow_environment(home))
    return float(printed.split()[-1])


def direct_seconds(corpus: Path, store: Path) -> tuple[float, str]:
    shutil.rmtree(store, ignore_errors=True)
    started = time.perf_counter()
    summary = run_command(corpus, "--store", store)
    return time.perf_counter() - started, summary["snapshot_id"]


def dag_seconds(api: Api, store: Path) -> tuple[float, str]:
    """From the trigger to the end of the run, by Airflow's own clock."""
    shutil.rmtree(store, ignore_errors=True)
    run = api.trigger().succeed()
    times = api.get(run.path)
    seconds = datetime.fromisoformat(times["end_date"]) - datetime.fromisoformat(times["queued_at"])
    print("  tasks:", ", ".join(f"{name} {task['duration'] or 0:.1f} s" for name, task in run.tasks().items()))
    return seconds.total_seconds(), run.xcoms("publish")["snapshot_id"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=os.path.abspath)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, extra = Path(name), []
        parse = statistics.median(parse_seconds(folder) for _ in range(arguments.repeats))
        print(f"parsing the DAG file beyond importing Airflow: {parse:.3f} s")
        direct_seconds(arguments.corpus, folder / "store")  # compiles the kernels
        with running_ui(folder, arguments.corpus) as (_, api):
            for _ in range(arguments.repeats):
                direct, expected = direct_seconds(arguments.corpus, folder / "store")
                dag, snapshot = dag_seconds(api, folder / "store")
                if snapshot != expected:
                    sys.exit(f"the DAG published {snapshot}, and `corpus-ops run` {expected}")
                print(f"corpus-ops run {direct:.1f} s, the DAG {dag:.1f} s")
                extra.append(dag - direct)
        print(f"the DAG under LocalExecutor takes {statistics.median(extra):.1f} s more (median)")


if __name__ == "__main__":
    main()
