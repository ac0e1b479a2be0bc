"""Options that several commands share."""

import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from corpus_ops.basics.names import LATEST
from corpus_ops.errors import SettingsError

if TYPE_CHECKING:
    from corpus_ops.recipe import Recipe
    from corpus_ops.store.store import Store

DEFAULT_RECIPE = "recipe.toml"
# Values that stay text even where they read as a number or a date.
_TEXT_KEYS = (
    "config",
    "rows_field",
    "field",
    "label",
    "encoding",
    "name",
    "store",
    "schedule",
    "text_field",
    "separator",
    "sha256",
    "filename",
    "end_token",
    "pretrained",
)

recipe_option = click.option(
    "--recipe", "recipe_path", metavar="FILE", help=f"The recipe. Default: {DEFAULT_RECIPE}, if it is here."
)
store_option = click.option("--store", metavar="PATH", help="The store: a folder or s3:// URL. Default: ./store.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
corpus_option = click.option("--corpus", metavar="NAME", help="Which corpus, if the store holds several.")
tag_option = click.option("--tag", default=LATEST, metavar="NAME", help="A tag or a snapshot id. Default: latest.")
F = TypeVar("F", bound=Callable[..., Any])


def store_options(command: F) -> F:
    return recipe_option(store_option(json_option(command)))


def open_existing(recipe_path: str | None, store: str | None, corpus: str | None) -> tuple["Store", str | None]:
    """The store, and the corpus as far as the options name it."""
    from corpus_ops.snapshot.finding import existing_store

    recipe = load_recipe(recipe_path, store)
    return existing_store(recipe.store, recipe.store_conn_id), corpus or (recipe.name if recipe.sources else None)


def load_recipe(path: str | None, store: str | None) -> "Recipe":
    from corpus_ops.recipe import Recipe

    path = path or (DEFAULT_RECIPE if Path(DEFAULT_RECIPE).is_file() else None)
    recipe = Recipe.load(path) if path else Recipe.from_dict({})
    return recipe.with_settings({"store": store}) if store is not None else recipe


def parse_settings(assignments: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE`, where VALUE is TOML, or else plain text."""
    settings: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set takes KEY=VALUE, as in shuffle.seed=7, not {assignment!r}")
        key = key.strip()
        # A tab is hard to type in a shell.
        settings[key] = "\t" if text == "\\t" else text
        with suppress(tomllib.TOMLDecodeError):
            value = tomllib.loads(f"value = {text}")["value"]
            if isinstance(value, str) or key.rpartition(".")[2] not in _TEXT_KEYS:
                settings[key] = value
    return settings
