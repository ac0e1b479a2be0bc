"""The stages as Airflow operators, and the other parts of the DAG `corpus_refresh`."""

from corpus_ops.operators.announcing import corpus_asset
from corpus_ops.operators.deployment import deployed_recipe
from corpus_ops.operators.export import ExportOperator, export_asset
from corpus_ops.operators.form_fields import form_params
from corpus_ops.operators.publish import BadDropsOperator, PublishOperator
from corpus_ops.operators.schedule import drop_schedule
from corpus_ops.operators.stages import (
    CurateOperator,
    DedupOperator,
    DownloadOperator,
    ShuffleOperator,
    TokenizeOperator,
    TrainTokenizerOperator,
)

__all__ = [
    "BadDropsOperator",
    "CurateOperator",
    "DedupOperator",
    "DownloadOperator",
    "ExportOperator",
    "PublishOperator",
    "ShuffleOperator",
    "TokenizeOperator",
    "TrainTokenizerOperator",
    "corpus_asset",
    "deployed_recipe",
    "drop_schedule",
    "export_asset",
    "form_params",
]
