"""`corpus-ops gc`."""

import click

from corpus_ops.basics.phrases import some_of
from corpus_ops.basics.sizes import format_size
from corpus_ops.cli.options import load_recipe, open_existing, store_options
from corpus_ops.cli.output import print_json, print_table


@click.command()
@click.option("--delete", is_flag=True, help="Delete. Without this, only show the plan.")
@click.option(
    "--keep-days", type=click.FloatRange(0), metavar="N", help="Keep the snapshots of the last N days. Default: 30."
)
@store_options
def gc(delete: bool, keep_days: float | None, recipe_path: str | None, store: str | None, as_json: bool) -> None:
    """Free what no tag, recent snapshot or file in the log needs."""
    from corpus_ops.upkeep.gc import collect

    days = load_recipe(recipe_path, store).keep_days if keep_days is None else keep_days
    result = collect(open_existing(recipe_path, store, None)[0], days, delete)
    if as_json:
        print_json(result)
    elif not result["files"]:
        click.echo("Nothing to free.")
    else:
        click.secho(f"{'Freed' if delete else 'Would free'} {format_size(result['bytes'])}", bold=True)
        rows = result["folders"].items()
        print_table(
            ["folder", "files", "size"], [[name, each["files"], format_size(each["bytes"])] for name, each in rows]
        )
        if result["snapshots"]:
            click.echo(f"Snapshots: {some_of(result['snapshots'])}")
        if not delete:
            click.echo("Nothing was deleted. --delete carries this out, and --json lists each file.")
