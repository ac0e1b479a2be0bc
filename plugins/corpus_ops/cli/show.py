"""`corpus-ops show`."""

from typing import Any

import click

from corpus_ops.basics.names import LATEST
from corpus_ops.cli.options import corpus_option, open_existing, store_options, tag_option
from corpus_ops.cli.output import print_fields, print_json, print_table, sample_text, snapshot_fields

_SHOWN_ROWS = 10


@click.command()
@corpus_option
@tag_option
@store_options
def show(corpus: str | None, tag: str, recipe_path: str | None, store: str | None, as_json: bool) -> None:
    """List snapshots, tags, drops and counts, and where the files are."""
    from corpus_ops.explain.overview import overview
    from corpus_ops.snapshot.finding import find_corpus, find_snapshot
    from corpus_ops.store.log import Log, corpus_names

    opened, named = open_existing(recipe_path, store, corpus)
    corpora = []
    for name in [find_corpus(opened, named)] if corpus or tag != LATEST else corpus_names(opened):
        log = Log(opened, name)
        shown = find_snapshot(opened, name, tag) if tag != LATEST or tag in log.tags else None
        corpora.append(overview(opened, log, shown))
    if as_json:
        print_json({"store": opened.root, "corpora": corpora})
        return
    click.echo(f"Store {opened.root}{'' if corpora else ' holds no corpus yet.'}")
    for each in corpora:
        _print_corpus(each, tag)


def _print_corpus(corpus: dict[str, Any], tag: str) -> None:
    click.secho(f"\nCorpus {corpus['corpus']}", bold=True)
    snapshots = [each for number, each in enumerate(corpus["snapshots"]) if number < _SHOWN_ROWS or each["tags"]]
    header = ["snapshot", "created", "tags", "drops", "documents", "tokens", "vocabulary", "learned from"]
    print_table(header, map(_snapshot_row, snapshots))
    _print_rest(len(corpus["snapshots"]) - len(snapshots), "older snapshots")
    if corpus["shown"]["snapshot"]:
        click.secho(f"\n{corpus['corpus']}:{tag}", bold=True)
        print_fields(snapshot_fields(corpus["shown"]))
        click.echo()
        reasons = [reason for reason, count in corpus["shown"]["documents"]["dropped"].items() if count]
        rows = [
            [
                *(drop["date"] or "undated", drop["files"], drop["documents"]["read"], drop["documents"]["kept"]),
                *(drop["documents"]["dropped"].get(reason, 0) for reason in reasons),
                drop["tokens"],
            ]
            for drop in corpus["drops"][-_SHOWN_ROWS:]
        ]
        print_table(["drop", "files", "read", "kept", *reasons, "tokens"], rows)
        _print_rest(len(corpus["drops"]) - len(rows), "earlier drops")
    if corpus["unpublished_drops"]:
        print_fields([("not in it", ", ".join(drop or "undated" for drop in corpus["unpublished_drops"]))])
    print_fields(("forgotten", " ".join(filter(None, each.values()))) for each in corpus["forgotten"])


def _snapshot_row(snapshot: dict[str, Any]) -> list[str | int]:
    names = [snapshot["id"], snapshot["created"], ", ".join(snapshot["tags"])]
    counts = [snapshot["drops"], snapshot["documents"]["kept"], snapshot["tokens"], snapshot["vocab_size"]]
    return [*names, *counts, sample_text(snapshot["tokenizer_sample"])]


def _print_rest(count: int, what: str) -> None:
    if count:
        click.echo(f"  and {count:,} {what}, which --json lists")
