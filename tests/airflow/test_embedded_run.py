"""`corpus-ops run --airflow`."""

import json
import os
import subprocess

from corpus_ops.pipeline import STAGES
from corpus_ops.store.store import Store
from support.airflow_corpus import output_hashes, run_command, write_drop, write_recipe
from support.airflow_ui import COMMAND


def test_the_dag_retries_a_passing_fault_and_writes_the_bytes_of_a_direct_run(tmp_path):
    for number in range(3):
        write_drop(tmp_path / f"drops/2024-03-0{number + 1}", number)
    options = ["--recipe", write_recipe(tmp_path), "--date", "2024-03-02", "--set", "shuffle.seed=7", "--tag", "v1"]
    direct = run_command(*options)

    obstacle = tmp_path / "other" / "partitions"  # a file where shuffle needs a folder
    Store(str(obstacle.parent), None).prepare()
    obstacle.touch()
    users = {"AIRFLOW_HOME": str(tmp_path / "theirs"), "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": "nonsense://"}
    command = [COMMAND, "run", "--airflow", "--json", "--store", obstacle.parent, *options]
    told = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | users
    ) as process:
        for line in process.stderr:
            told += line
            if "up for retry" in line and obstacle.is_file():
                obstacle.unlink()
        printed = process.stdout.read()

    assert process.returncode == 0, told
    assert "shuffle          up for retry" in told
    assert [line.split()[0] for line in told.splitlines() if " success " in line] == list(STAGES)
    summary = json.loads(printed)
    assert (summary["tag"], summary["documents"]["read"]) == ("v1", 30)
    assert output_hashes(summary) == output_hashes(direct)
    assert not (tmp_path / "theirs").exists()


def test_bad_input_fails_at_once_with_the_cause(tmp_path):
    done = subprocess.run([COMMAND, "run", "--airflow", "missing.jsonl"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "missing.jsonl" in done.stderr.splitlines()[-1]
    assert "retry" not in done.stderr and "Traceback" not in done.stderr
