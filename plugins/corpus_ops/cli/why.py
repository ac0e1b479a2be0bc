"""`corpus-ops why`."""

import re
import sys
from typing import Any

import click

from corpus_ops.cli.options import corpus_option, open_existing, store_options, tag_option
from corpus_ops.cli.output import origin_text, print_fields, print_json

_MEANINGS = {
    "kept": "Kept",
    "holdout": "Kept, in the holdout",
    "rejected": "Dropped as rejected",
    "empty": "Dropped as empty: its text is empty, or only whitespace",
    "short": "Dropped as short: it is below clean.min_chars",
    "blocked": "Dropped as blocked: it is in dedup.blocklist, or a near duplicate of a text that is",
    "duplicate": "Dropped as duplicate",
    "near_duplicate": "Dropped as near_duplicate",
    "downsampled": "Dropped as downsampled: its source's weight is below 1",
}


@click.command()
@click.argument("subject", required=False, metavar="[TEXT | DIGEST | URL | FILE:LINE]")
@click.option("--text", help="A whole document's text, or - to read it from standard input.")
@click.option("--digest", metavar="HEX", help="The SHA-256 of a text.")
@click.option("--url", help="The address of a web page, as its crawl has it.")
@click.option("--file", metavar="FILE", help="A source file, by its address or the end of it.")
@click.option("--line", type=int, default=1, help="The line or row of --file, from 1.")
@click.option("--date", metavar="YYYY-MM-DD", help="The drop of --file, if several have it.")
@corpus_option
@tag_option
@store_options
def why(
    subject: str | None,
    text: str | None,
    digest: str | None,
    url: str | None,
    file: str | None,
    line: int,
    date: str | None,
    corpus: str | None,
    tag: str,
    recipe_path: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Say whether a document is kept and where, or why not and which one won."""
    from corpus_ops.explain.origins import open_origins
    from corpus_ops.explain.why import digest_of_text, why_digest, why_line, why_url

    if sum(value is not None for value in (subject, text, digest, url, file)) != 1:
        raise click.UsageError("give one of a text, a digest, a URL, or a file and line")
    if subject is not None and re.fullmatch(r"https?://\S+", subject, re.IGNORECASE):
        url = subject
    if subject is not None and (place := re.fullmatch(r"(\S+\.\w+):(\d+)", subject)):
        file, line = place[1], int(place[2])
    elif subject is not None:
        text, digest = (None, subject) if _is_digest(subject) else (subject, None)
    if digest is not None and not _is_digest(digest):
        raise click.UsageError("a digest is 64 hex digits")
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    origins = open_origins(*open_existing(recipe_path, store, corpus), tag)
    # A subject that no page has for its address may still be a text, or a line of a file on the web.
    answer = why_url(origins, url) if url is not None else {}
    if not answer.get("count") and file is not None:
        answer = why_line(origins, file, line, date)
    elif not answer.get("count") and (digest or text) is not None:
        answer |= why_digest(origins, digest or digest_of_text(origins, text or ""))
    (print_json if as_json else _print_answer)(answer)


def _is_digest(text: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{64}", text) is not None


def _print_answer(answer: dict[str, Any]) -> None:
    from corpus_ops.report.wording import PAGE_REASONS

    meanings = _MEANINGS | {reason: f"Dropped as {reason}: {meaning}" for reason, meaning in PAGE_REASONS.items()}
    if not answer["count"] and "url" in answer:
        click.echo(f"Never read: no page behind the snapshot {answer['snapshot']} has exactly this address.")
    elif not answer["count"]:
        click.echo(
            f"Never read: no document behind the snapshot {answer['snapshot']} has the digest {answer['digest']}."
        )
        click.echo("A text must match whole, down to its last line break.")
    for each in answer["occurrences"]:
        click.secho(meanings.get(each["verdict"], f"Removed by the step {each['verdict']}"), bold=True)
        fields = [("row", origin_text(each)), ("digest", each["digest"]), ("came in as", each.get("original_digest"))]
        fields += [("reason", each.get("reason")), ("kept aside", each.get("kept_aside_in"))]
        if winner := each.get("winner"):
            fields += [("lost to", origin_text(winner)), ("", winner["digest"] != each["digest"] and winner["digest"])]
        for place in each.get("places", []):
            fields.append(("partition", f"{place['partition']} line {place['line']}"))
            fields.append(("tokens", f"{place['token_file']} offset {place['offset']}, {place['tokens']:,} tokens"))
        print_fields((name, value) for name, value in fields if value)
    if more := answer["count"] - len(answer["occurrences"]):
        click.echo(f"It occurs {more:,} more times.")
