"""`corpus-ops export`."""

from typing import Any

import click

from corpus_ops.cli.options import corpus_option, load_recipe, open_existing, store_options, tag_option
from corpus_ops.cli.output import print_fields, print_json, print_table, printable, progress_display
from corpus_ops.errors import SettingsError


@click.command()
@click.argument("out")
@click.option(
    "--format",
    type=click.Choice(["megatron", "datatrove", "llm.c", "parquet"]),
    help="Default: the format of the snapshot's token files.",
)
@click.option("--mix", multiple=True, metavar="SOURCE=SHARE,...", help="Shares of the tokens, as in web=0.7,code=0.3.")
@click.option("--tokens", metavar="COUNT", help="Training tokens, as in 20M. Default: as many as need no repeats.")
@click.option("--by-source", is_flag=True, help="Give each source its own files and validation files.")
@click.option("--begin-token", metavar="TOKEN", help="Put this special token before each document.")
@click.option("--file-tokens", metavar="COUNT", help="About the most tokens in a file. Default: 250M.")
@click.option("--trainer-path", metavar="PATH", help="Where the trainer will find the folder, if not at OUT.")
@click.option("--conn-id", metavar="ID", help="The connection for an s3:// OUT. Default: that of the store.")
@click.option("--memory", metavar="SIZE", help="The most memory to use, as in 1GB. Default: the recipe's.")
@corpus_option
@tag_option
@store_options
def export(
    out: str,
    mix: tuple[str, ...],
    memory: str | None,
    corpus: str | None,
    tag: str,
    recipe_path: str | None,
    store: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Write a snapshot to a new folder, ready for a trainer.

    OUT is a folder or an s3:// URL. The arguments for the trainer are printed.
    """
    from corpus_ops.snapshot.exporting.exporter import export_snapshot
    from corpus_ops.snapshot.exporting.placing import require_outside_sources
    from corpus_ops.snapshot.finding import find_snapshot
    from corpus_ops.sources.credentials import credentials_from_environment
    from corpus_ops.store.snapshots import SnapshotManifest

    table = {"path": out, "mix": _parse_mix(",".join(mix)) if mix else None, **options}
    recipe = load_recipe(recipe_path, store)
    settings = recipe.with_settings(
        {"export": {key: value for key, value in table.items() if value is not None}}
    ).export
    assert settings
    require_outside_sources(settings.path, recipe)
    opened, named = open_existing(recipe_path, store, corpus)
    conn_id = settings.conn_id or recipe.store_conn_id
    summary = export_snapshot(
        opened,
        opened.load(find_snapshot(opened, named, tag), SnapshotManifest),
        settings,
        credentials=credentials_from_environment(conn_id) if conn_id else None,
        workers=recipe.workers,
        memory=memory or recipe.memory,
        display=progress_display(),
    )
    (print_json if as_json else print_export)(summary)


def print_export(summary: dict[str, Any]) -> None:
    done = "is already exported to" if summary["up_to_date"] else "is exported to"
    click.secho(printable(f"Snapshot {summary['snapshot_id']} {done} {summary['path']}"), bold=True)
    print_fields([("train", _amount(summary, "")), ("holdout", _amount(summary, "holdout_"))])
    click.echo()
    rows = [
        [name, summary["documents_by_source"][name], tokens, f"{tokens / summary['tokens']:7.2%}", f"{epochs:6.2f}"]
        for (name, tokens), epochs in zip(
            summary["tokens_by_source"].items(), summary["epochs_by_source"].values(), strict=True
        )
    ]
    print_table(["source", "documents", "tokens", "  share", "epochs"], rows)
    click.secho(f"\nFor {summary['trainer']}:", bold=True)
    click.echo(printable("\n\n".join([summary["arguments"], *summary["notices"]])))


def _amount(summary: dict[str, Any], side: str) -> str:
    if not (count := len(summary[f"{side}files"])):
        return "none"
    files = f"{count:,} {summary['format']} file{'s' * (count > 1)}"
    return f"{summary[f'{side}tokens']:,} tokens of {summary[f'{side}documents']:,} documents in {files}"


def _parse_mix(text: str) -> dict[str, float]:
    shares: dict[str, float] = {}
    for pair in filter(str.strip, text.split(",")):
        source, _, share = map(str.strip, pair.partition("="))
        if source in shares:
            raise SettingsError(f"--mix names {source} twice")
        try:
            shares[source] = float(share)
        except ValueError:
            raise SettingsError(f"--mix takes SOURCE=SHARE, as in web=0.7,code=0.3, not {pair!r}") from None
    return shares
