"""`corpus-ops gc`."""

import click

from corpus_ops.basics.phrases import some_of
from corpus_ops.basics.sizes import format_size
from corpus_ops.cli.options import load_recipe, open_existing, store_options
from corpus_ops.cli.output import print_json, print_table


@click.command()
@click.option("--delete", is_flag=True, help="Delete. Without this, only show the plan.")
@click.option(
    "--keep-days",
    type=click.FloatRange(0),
    metavar="N",
    help="Keep snapshots for N days after they lose their last tag. Default: each corpus's keep_days.",
)
@click.option("--corpus", metavar="NAME", help="Apply --keep-days to this corpus only.")
@store_options
def gc(
    delete: bool, keep_days: float | None, corpus: str | None, recipe_path: str | None, store: str | None, as_json: bool
) -> None:
    """Free what no tag, recent snapshot or file in the log needs."""
    from corpus_ops.snapshot.finding import find_corpus
    from corpus_ops.store.log import corpus_names
    from corpus_ops.upkeep.gc import collect

    recipe = load_recipe(recipe_path, store)
    opened, _ = open_existing(recipe_path, store, None)
    days = {recipe.name: recipe.keep_days} if recipe.sources else {}
    if keep_days is not None:
        days |= dict.fromkeys([find_corpus(opened, corpus)] if corpus else corpus_names(opened), keep_days)
    result = collect(opened, days, delete)
    for name in (name for name, each in result["keep_days"].items() if each is None):
        click.echo(f"{name} keeps all its snapshots, as its keep_days is not known before its next run.", err=True)
    if count := result["aborted_uploads"]:
        click.echo(f"Aborted {count:,} unfinished upload(s).", err=True)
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
