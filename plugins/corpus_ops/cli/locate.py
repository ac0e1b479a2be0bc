"""`corpus-ops locate`."""

import re
from typing import Any

import click

from corpus_ops.cli.options import corpus_option, open_existing, store_options, tag_option
from corpus_ops.cli.output import origin_text, print_fields, print_json, printable


@click.command()
@click.argument("token_file")
@click.argument("offset", type=int)
@corpus_option
@tag_option
@store_options
def locate(
    token_file: str,
    offset: int,
    corpus: str | None,
    tag: str,
    recipe_path: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Go from a token back to its text, metadata and source row.

    OFFSET counts tokens from 0. The whole path of TOKEN_FILE also names its store and its snapshot.
    """
    from corpus_ops.explain.locate import locate as find_document
    from corpus_ops.explain.locate import snapshot_with
    from corpus_ops.explain.origins import open_origins

    whole = re.fullmatch(r"(?:(.+)/)?(tokens/[\w-]+)/(?:train|holdout)/[^/]+", token_file)
    opened, corpus = open_existing(recipe_path, store or (whole and whole[1]) or None, corpus)
    origins = open_origins(opened, corpus, (whole and snapshot_with(opened, whole[2])) or tag)
    answer = find_document(origins, token_file[whole.start(2) :] if whole else token_file, offset)
    (print_json if as_json else _print_answer)(answer)


def _print_answer(answer: dict[str, Any]) -> None:
    within = answer["offset"] - answer["document_offset"]
    print_fields(
        [
            (
                "token",
                f"{within:,} of a document of {answer['document_tokens']:,}, from offset {answer['document_offset']}",
            ),
            ("row", origin_text(answer)),
            ("digest", answer["digest"]),
            ("partition", f"{answer['partition']} line {answer['partition_line']}"),
            ("meta", bytes(answer["meta"]).decode()),
        ]
    )
    click.echo(f"\n{printable(answer['text'])}")
