"""`corpus-ops forget`."""

import click

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.cli.options import corpus_option, open_existing, store_options
from corpus_ops.cli.output import print_json, print_table, printable


@click.command()
@click.argument("target", metavar="FILE | YYYY-MM-DD")
@click.option("--date", metavar="YYYY-MM-DD", help="The drop of FILE, if several have it.")
@corpus_option
@store_options
def forget(
    target: str, date: str | None, corpus: str | None, recipe_path: str | None, store: str | None, as_json: bool
) -> None:
    """Take a file or a drop out of the corpus for good.

    No later run takes it in again, under any tag. FILE is a source file's address, or the end of it.
    """
    from corpus_ops.snapshot.finding import find_corpus
    from corpus_ops.store.log import Log
    from corpus_ops.upkeep.forget import forget as take_out

    opened, corpus = open_existing(recipe_path, store, corpus)
    result = take_out(opened, Log(opened, find_corpus(opened, corpus)), target, date)
    if as_json:
        print_json(result)
        return
    click.echo(
        printable(f"Forgot, of {drop_label(result['drop'])}: {some_of(result['files']) or 'whatever it brings'}")
    )
    if result["snapshots"]:
        click.echo(
            "The next run publishes without it. These snapshots hold it until they lose their tags and gc frees them:"
        )
        print_table(["snapshot", "tags"], [[each["id"], ", ".join(each["tags"])] for each in result["snapshots"]])
    else:
        click.echo("No snapshot holds it.")
