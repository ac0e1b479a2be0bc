"""Where the DAG finds its recipe."""

import json
import os
from pathlib import Path

from corpus_ops.basics.progress import Display, log_lines
from corpus_ops.cli.embedded.environment import RECIPE_VARIABLE, SETTINGS_VARIABLE
from corpus_ops.recipe import Recipe
from corpus_ops.stages.request import Request

# Set by `corpus-ops run --airflow`, in whose process the DAG is parsed and run. The request's URLs may hold
# secrets, so it must not pass through a file or through Airflow's database.
embedded_request: Request | None = None
display: Display = log_lines


def deployed_recipe(default: Path) -> Recipe:
    """The recipe that `CORPUS_OPS_RECIPE` names, or else `default`, with the keys of `CORPUS_OPS_SETTINGS` set."""
    if embedded_request:
        return embedded_request.recipe
    path = os.environ.get(RECIPE_VARIABLE)
    # Before there is a recipe the DAG still shows, and a run of it says what is missing.
    recipe = Recipe.load(path or default) if path or default.exists() else Recipe.from_dict({}, default.parent)
    return recipe.with_settings(json.loads(os.environ.get(SETTINGS_VARIABLE) or "{}"))
