"""`corpus-ops verify`."""

from contextlib import closing

import click

from corpus_ops.basics.sizes import format_size
from corpus_ops.cli.options import corpus_option, open_existing, store_options, tag_option
from corpus_ops.cli.output import print_json, printable, progress_display
from corpus_ops.errors import SettingsError


@click.command()
@click.option("--repair", is_flag=True, help="Have the next run rebuild what is damaged.")
@corpus_option
@tag_option
@store_options
def verify(
    repair: bool, corpus: str | None, tag: str, recipe_path: str | None, store: str | None, as_json: bool
) -> None:
    """Check every hash, count and index of a snapshot.

    Exits with 1 if anything is damaged, unless --repair is given.
    """
    from corpus_ops.engine.subprocesses import LocalEngine
    from corpus_ops.snapshot.finding import find_corpus, find_snapshot
    from corpus_ops.store.log import Log
    from corpus_ops.upkeep import verify as verifying

    opened, corpus = open_existing(recipe_path, store, corpus)
    snapshot = find_snapshot(opened, corpus, tag)
    snapshot_id = snapshot.rpartition("/")[2]
    with closing(LocalEngine(None, None, progress_display())) as engine:
        found = verifying.Verification(opened, snapshot, engine)
    remedies = {}
    if repair and found.damage:
        log = Log(opened, find_corpus(opened, corpus))
        if not log.tags_of(snapshot_id):
            raise SettingsError(f"the snapshot {snapshot_id} is damaged, but no run would rebuild it: no tag holds it")
        remedies = verifying.repair(opened, log, found)
    damaged = [
        {"file": opened.url(path), "problem": what, "remedy": remedies.get(path)}
        for path, what in sorted(found.damage.items())
    ]
    if as_json:
        print_json(
            {"snapshot": snapshot_id, "ok": not damaged, "files": found.files, "bytes": found.size, "damaged": damaged}
        )
    else:
        state = "DAMAGED" if damaged else "whole"
        click.secho(
            f"Snapshot {snapshot_id} is {state}: checked {found.files:,} files, {format_size(found.size)}", bold=True
        )
        for each in damaged:
            click.echo(printable(f"  {each['file']} {each['problem']}" + (f"; {each['remedy']}" if repair else "")))
        if damaged and not repair:
            click.echo("With --repair, the next run rebuilds these.")
    if damaged and not repair:
        raise click.exceptions.Exit(1)
