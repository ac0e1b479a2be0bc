"""`corpus-ops run`."""

from datetime import datetime
from typing import Any

import click

from corpus_ops.basics.names import LATEST
from corpus_ops.cli.export import print_export
from corpus_ops.cli.options import json_option, load_recipe, parse_settings, recipe_option, store_option
from corpus_ops.cli.output import print_fields, print_json, progress_display
from corpus_ops.cli.run_outcome import headline, outcome_fields


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@recipe_option
@store_option
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Take in this drop only.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set a key, as in shuffle.seed=7.")
@click.option("--workers", type=int, metavar="N", help="Worker processes. Default: one for each core.")
@click.option("--memory", metavar="SIZE", help="Memory for all processes, as in 4GB. Default: 80% of the machine.")
@click.option("--cluster", metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")
@click.option("--tag", default=LATEST, metavar="NAME", help="Publish under this tag, and leave `latest` alone.")
@click.option("--retrain", is_flag=True, help="Replace the pinned tokenizer.")
@click.option("--airflow", is_flag=True, help="Run the real DAG on an embedded Airflow.")
@json_option
def run(
    sources: tuple[str, ...],
    recipe_path: str | None,
    store: str | None,
    date: datetime | None,
    assignments: tuple[str, ...],
    tag: str,
    retrain: bool,
    airflow: bool,
    as_json: bool,
    **machine: Any,
) -> None:
    """Take in what is new, and publish the corpus.

    A SOURCE is a file, folder, glob or URL, and makes a corpus of its own. Without one, the recipe's sources are read.
    """
    from corpus_ops import pipeline
    from corpus_ops.stages.request import Request, dates_for

    recipe = load_recipe(recipe_path, store)
    if sources:
        if recipe.sources:  # its export is for those
            recipe = recipe.with_settings({"export": None})
        recipe = recipe.with_sources(sources)
    settings = parse_settings(assignments) | {key: value for key, value in machine.items() if value is not None}
    request = Request(recipe.with_settings(settings), tag=tag, retrain=retrain, dates=dates_for(date))
    if airflow:
        from corpus_ops.cli.embedded import run_dag

        outcome = pipeline.read_outcome(request, run_dag(request, progress_display()))
    else:
        outcome = pipeline.run_stages(request, progress_display())
    assert outcome.summary
    exported = None
    try:
        if request.recipe.export:
            from corpus_ops.snapshot.exporting.nightly import export_latest

            exported = export_latest(pipeline.open_store(request), request, progress_display())
    finally:  # the snapshot is published, whatever becomes of its export
        (print_json if as_json else _print_summary)(outcome.summary | {"export": exported})
    outcome.raise_problems()


def _print_summary(summary: dict[str, Any]) -> None:
    click.secho(headline(summary, timed=True), bold=True)
    print_fields(outcome_fields(summary))
    if summary["export"]:
        click.echo()
        print_export(summary["export"])
