"""
Takes in the new drops of text, and publishes the corpus of all drops so far: deduplicated, shuffled and tokenized.

The settings are in the recipe: the file that `CORPUS_OPS_RECIPE` names, or else `recipe.toml` beside the dags folder.
"""

from datetime import timedelta
from pathlib import Path

from airflow.sdk import DAG

from corpus_ops.operators import (
    BadDropsOperator,
    CurateOperator,
    DedupOperator,
    DownloadOperator,
    ExportOperator,
    PublishOperator,
    ShuffleOperator,
    TokenizeOperator,
    TrainTokenizerOperator,
    deployed_recipe,
    drop_schedule,
    form_params,
)

recipe = deployed_recipe(Path(__file__).parents[1] / "recipe.toml")

with DAG(
    dag_id="corpus_refresh",
    doc_md=__doc__,
    schedule=drop_schedule(recipe),
    catchup=False,
    max_active_runs=1,
    params=form_params(recipe),
    default_args={"form": True, "retries": 4, "retry_delay": timedelta(seconds=5), "retry_exponential_backoff": 4},
) as dag:
    download = DownloadOperator(task_id="download", recipe=recipe)
    curate = CurateOperator(task_id="curate", recipe=recipe)
    dedup = DedupOperator(task_id="dedup", recipe=recipe)
    shuffle = ShuffleOperator(task_id="shuffle", recipe=recipe)
    train_tokenizer = TrainTokenizerOperator(task_id="train_tokenizer", recipe=recipe)
    tokenize = TokenizeOperator(task_id="tokenize", recipe=recipe)
    publish = PublishOperator(task_id="publish", recipe=recipe)

    download >> curate >> dedup >> shuffle >> train_tokenizer >> tokenize >> publish

    if recipe.export:
        publish >> ExportOperator(task_id="export", recipe=recipe)

    # Skipped on a good night. Otherwise it fails the run, once the good drops are out. Clear it after mending.
    publish >> BadDropsOperator(task_id="bad_drops")
