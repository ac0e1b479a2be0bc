"""`corpus-ops ui`: a local Airflow with the DAG ready."""

import contextlib
import json
import os
import signal
from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--recipe",
    "recipe_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The recipe, which then also runs on its schedule. Without one, the form may read any source.",
)
@click.option("--store", help="The folder or URL of the store, in place of the recipe's.")
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True, help="The port on 127.0.0.1.")
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Airflow's database, logs and password.  [default: a folder for this corpus in .corpus-ops]",
)
def ui(sources: tuple[str, ...], recipe_file: Path | None, store: str | None, port: int, home: Path | None) -> None:
    """Start a local Airflow with the DAG ready. Ctrl-C stops it."""
    import msgspec

    from corpus_ops.embedded.environment import RECIPE_VARIABLE, SETTINGS_VARIABLE
    from corpus_ops.embedded.server import USER, LocalAirflow
    from corpus_ops.recipe import Recipe

    recipe = Recipe.load(recipe_file) if recipe_file else Recipe.from_dict({})
    settings: dict[str, Any] = {} if recipe_file else {"allowed_sources": _every_prefix()}
    if store or not recipe_file:
        settings["store"] = Recipe.from_dict({"store": store or recipe.store}).store
    if sources or not recipe_file:
        recipe = recipe.with_sources(sources or [_sample()])
        settings |= {"name": recipe.name, "sources": msgspec.to_builtins(recipe.sources)}
    variables = {SETTINGS_VARIABLE: json.dumps(settings)}
    if recipe_file:
        variables[RECIPE_VARIABLE] = str(recipe_file.absolute())

    home = (home or Path(".corpus-ops", f"airflow-{recipe.name}")).absolute()
    airflow = LocalAirflow(home, port, variables, scheduled=recipe_file is not None)
    # SIGINT too, since a shell starts background commands with it ignored.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    click.echo(f"Starting Airflow in {home}", err=True)
    with contextlib.suppress(KeyboardInterrupt), airflow.running():
        click.echo(f"Open      {airflow.url}/dags/corpus_refresh\nUser      {USER}\nPassword  {airflow.password}")
        click.echo(
            f"Store     {settings.get('store', recipe.store)}\nPress Trigger to start a run. Ctrl-C stops Airflow."
        )
        airflow.watch()


def _every_prefix() -> list[str]:
    import fsspec

    return ["/", *(f"{scheme}://" for scheme in fsspec.available_protocols() if scheme != "file")]


def _sample() -> str:
    from corpus_ops.sample import write_sample

    return os.fspath(write_sample(Path(".corpus-ops", "sample").absolute()))
