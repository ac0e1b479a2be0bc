"""An Airflow of our own, started as subprocesses. Nothing here imports Airflow."""

from corpus_ops.cli.embedded.dag_run import run_dag

__all__ = ["run_dag"]
