"""`corpus-ops ui`: a local Airflow with the DAG ready."""

import contextlib
import json
import os
import signal
from pathlib import Path
from typing import Any

import click

from corpus_ops.cli.options import DEFAULT_RECIPE, load_recipe, recipe_option, store_option


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@recipe_option
@store_option
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True, help="The port on 127.0.0.1.")
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Airflow's database, logs and password.  [default: a folder for this corpus in .corpus-ops]",
)
@click.option("--no-schedule", is_flag=True, help="Start no scheduled runs, so that a backfill can come first.")
def ui(
    sources: tuple[str, ...],
    recipe_path: str | None,
    store: str | None,
    port: int,
    home: Path | None,
    no_schedule: bool,
) -> None:
    """Start a local Airflow with the DAG ready. Ctrl-C stops it.

    With a recipe, the DAG also runs on its schedule, the first time at once. Without one,
    the form may read any source.
    """
    import msgspec

    from corpus_ops.cli.embedded.environment import RECIPE_VARIABLE, SETTINGS_VARIABLE
    from corpus_ops.cli.embedded.server import USER, LocalAirflow

    recipe, recipe_file = load_recipe(recipe_path, store), Path(recipe_path or DEFAULT_RECIPE)
    has_recipe = recipe_file.is_file()
    settings: dict[str, Any] = {} if has_recipe else {"allowed_sources": _every_prefix()}
    if store or not has_recipe:
        settings["store"] = recipe.store
    if sources and recipe.sources:  # its export is for those
        settings["export"] = None
    if sources or not has_recipe:
        recipe = recipe.with_sources(sources or [_sample()])
        settings |= {"name": recipe.name, "sources": msgspec.to_builtins(recipe.sources)}
    variables = {RECIPE_VARIABLE: str(recipe_file.absolute()) if has_recipe else os.devnull}
    variables[SETTINGS_VARIABLE] = json.dumps(settings)

    home = (home or Path(".corpus-ops", f"airflow-{recipe.name}")).absolute()
    airflow = LocalAirflow(home, port, variables, scheduled=has_recipe and not no_schedule)
    # SIGINT too, since a shell starts background commands with it ignored.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    click.echo(f"Starting Airflow in {home}", err=True)
    with contextlib.suppress(KeyboardInterrupt), airflow.running():
        click.echo(f"Open      {airflow.url}/dags/corpus_refresh\nUser      {USER}\nPassword  {airflow.password}")
        click.echo(f"Store     {recipe.store}\nPress Trigger to start a run. Ctrl-C stops Airflow.")
        airflow.watch()


def _every_prefix() -> list[str]:
    import fsspec

    return ["/", *(f"{scheme}://" for scheme in fsspec.available_protocols() if scheme != "file")]


def _sample() -> str:
    from corpus_ops.cli.sample_text import write_sample

    return os.fspath(write_sample(Path(".corpus-ops", "sample").absolute()))
