"""DAGs as a user might write them with the operators. The compose tests copy this file into the dags folder."""

import logging
import os
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG, chain

from corpus_ops import operators
from corpus_ops.recipe import Recipe

FOLDER = Path(os.environ["CORPUS_OPS_RECIPE"]).parent


def enter_new_machine(context):
    """An empty home, temporary and working folder, and none of the environment's AWS keys."""
    machine = FOLDER / "machine"
    shutil.rmtree(machine, ignore_errors=True)
    machine.mkdir()
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # compiled kernels
    os.environ.update(HOME=str(machine), TMPDIR=str(machine))
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    tempfile.tempdir = None
    os.chdir(machine)


def log_secrets(context, result):
    """As a talkative library might. The operator has had them masked."""
    logging.getLogger("library").warning(
        "a careless line: %s", ", ".join(f"hunter2-of-the-{name}" for name in ("header", "bearer", "bucket"))
    )


with DAG("remote", is_paused_upon_creation=False):
    shared = {"recipe": FOLDER / "remote.toml", "tag": "{{ dag_run.conf.release }}", "pre_execute": enter_new_machine}
    fetch = operators.DownloadOperator(task_id="fetch", post_execute=log_secrets, **shared)
    chain(
        operators.DedupOperator(task_id="unique", upstream=fetch.output, **shared),
        operators.ShuffleOperator(task_id="mix", upstream="{{ ti.xcom_pull(task_ids='unique') }}", **shared),
        operators.TrainTokenizerOperator(task_id="learn", **shared),
        operators.TokenizeOperator(task_id="encode", **shared),
        operators.PublishOperator(task_id="release", **shared),
    )


def stall_workers(context):
    """Workers started from now on never get past importing NumPy. Each leaves its process id and its parent's."""
    folder = FOLDER / f"stalled-{context['ti'].task_id}"
    folder.mkdir()
    (folder / "numpy.py").write_text(
        f"import os, time; open({str(folder)!r} + f'/{{os.getpid()}}-{{os.getppid()}}.pids', 'w'); time.sleep(900)"
    )
    os.environ["PYTHONPATH"] = str(folder)
    import corpus_ops.stages.dedup.stage  # noqa: F401  (so that the timeout is spent on waiting)


with DAG("stalled", is_paused_upon_creation=False):
    settings = {"store": "stalled-store", "workers": 1, "sources": [{"name": "web", "uri": "drops"}]}
    recipe = Recipe.from_dict(settings, FOLDER)
    download = operators.DownloadOperator(task_id="download", recipe=recipe)
    for name, timeout in ("timed_out", timedelta(seconds=10)), ("terminated", None), ("killed", None):
        download >> operators.DedupOperator(
            task_id=name, recipe=recipe, execution_timeout=timeout, pre_execute=stall_workers
        )
