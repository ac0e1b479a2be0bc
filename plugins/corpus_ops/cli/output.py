"""What commands print: results on stdout, progress and notices on stderr."""

import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.basics.progress import Advance, Display, log, log_lines
from corpus_ops.basics.sizes import format_size


def printable(text: str) -> str:
    """Corpus text and file names must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def print_json(result: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(result))


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    for name, value in fields:
        click.echo(f"  {click.style(f'{name:<12}', dim=True)}{printable(value).replace(chr(10), chr(10) + ' ' * 14)}")


def print_table(header: list[str], rows: Iterable[list[str | int]]) -> None:
    rows = list(rows)
    numeric = [bool(rows) and isinstance(rows[0][column], int) for column in range(len(header))]
    cells = [header, *([f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        aligned = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
        click.secho(f"  {'  '.join(aligned)}".rstrip(), dim=number == 0)


def origin_text(origin: dict[str, Any]) -> str:
    return f"{origin['file']} line {origin['line']} (source {origin['source']}, {drop_label(origin['drop'])})"


def snapshot_fields(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    documents, drops = summary["documents"], summary["drops"]
    counts = [f"{count:,} {reason.replace('_', ' ')}" for reason, count in documents["dropped"].items() if count]
    dropped = f"; dropped {', '.join(counts)}" if counts else ""
    yield "documents", f"{documents['kept']:,} kept of {documents['read']:,} read{dropped}"
    if documents["repaired"]:
        yield "", f"{documents['repaired']:,} had a lone surrogate, which became ?"
    if summary["formats"]:
        yield "formats", ", ".join(f"{count:,} {name}" for name, count in sorted(summary["formats"].items()))
    for number, step in enumerate(summary["steps"]):
        yield "" if number else "steps", _step_text(step)
    yield "tokens", f"{summary['tokens']:,} from {format_size(summary['text_bytes'])} of text"
    yield "drops", _drops(drops)
    if summary["scope"] == "drop":
        yield "order", f"shuffled within each drop (seed {summary['seed']}); Snapshot reads all drops as one shuffle"
    else:
        yield "order", f"shuffled across the whole corpus (seed {summary['seed']}); read the files in turn"
    yield "partitions", _files(summary["partitions"])
    yield "token files", _files(summary["token_files"], f" {summary['token_format']}")
    if summary["holdout"]:
        yield "holdout", f"{documents['holdout']:,} documents, {summary['holdout_tokens']:,} tokens"
        yield "", f"{_files(summary['holdout'])}\n{_files(summary['holdout_token_files'])}"
    yield "tokenizer", f"{summary['tokenizer']} ({summary['vocab_size']:,} tokens)"
    if summary["tokenizer_sample"]:
        yield "", f"learned from {sample_text(summary['tokenizer_sample'])}"
    if summary["tokenizer_provisional"]:
        yield "", "provisional: too little text to fill its vocabulary, so it is not pinned and ids will change"
    if summary["rejected_files"]:
        yield "rejected", _files(summary["rejected_files"])
    yield "report", summary["report"]


def sample_text(sample: dict[str, Any] | None) -> str:
    """What a tokenizer learned from."""
    if sample is None:
        return ""
    other = ", not this snapshot's text" if sample["differs_from_snapshot"] else ""
    return f"{format_size(sample['text_bytes'])} (drops: {_drops(sample['drops'])}){other}"


def _step_text(step: dict[str, Any]) -> str:
    rules = sorted(((count, name) for name, count in step["rules"].items() if count), reverse=True)
    by_rule = (
        f" ({some_of([f'{count:,} {name}' for count, name in rules])})" if len(step["rules"]) > 1 and rules else ""
    )
    rewritten = f", rewrote {step['rewritten']:,}" if step["rewritten"] else ""
    return f"{step['name']} saw {step['seen']:,}, removed {step['removed']:,}{by_rule}{rewritten}"


def _drops(drops: list[str]) -> str:
    names = [drop or "undated" for drop in drops]
    return ", ".join(names) if len(names) < 4 else f"{len(names):,}, from {names[0]} to {names[-1]}"


def _files(paths: list[str], kind: str = "") -> str:
    """Exact folders, since a store holds other snapshots' files beside them."""
    if len(paths) < 2:
        return paths[0] if paths else "none"
    folders = list(dict.fromkeys(os.path.dirname(path) + "/" for path in paths))  # noqa: PTH120 - also URLs
    if len(folders) > 3:
        folders[2:] = [f"and {len(folders) - 2:,} more folders, which --json lists"]
    return f"{len(paths):,}{kind} files in{chr(10) if len(folders) > 1 else ' '}" + "\n".join(folders)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)  # rich swaps sys.stderr while it draws a bar


def progress_display() -> Display:
    """Bars on a terminal, and lines elsewhere."""
    log.handlers = [_Notes()]
    log.setLevel(logging.INFO)
    return _bar if sys.stderr.isatty() else log_lines


@contextmanager
def _bar(activity: str) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description:<24}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5, redirect_stdout=False) as progress:
        task = progress.add_task(activity, total=1)
        yield lambda share: progress.advance(task, share)
        progress.update(task, completed=1)
