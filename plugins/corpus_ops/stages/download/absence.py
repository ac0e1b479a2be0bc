"""Tells what it means that a source lacks something: a fault, a notice, or nothing at all."""

from collections.abc import Iterator

from corpus_ops.basics.phrases import drop_label, some_of
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError
from corpus_ops.recipe import Source
from corpus_ops.sources.files import UNDATED, Dates, Listing
from corpus_ops.sources.listing import list_source
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import Selected


def require_a_match(run: Run, source: Source, listing: Listing) -> None:
    """For a source that has taken in nothing yet. A date without a drop is no fault of a source that has others."""
    if listing.files or listing.broken or not source.open_addresses:
        return
    credentials = run.request.credentials_for(source.conn_id)
    everything = list_source(source, credentials, Dates(run.request.dates.own), run.store.root)
    if not everything.files:
        addresses = some_of([redact(address) for address in source.open_addresses])
        hint = f"; passed over: {with_reasons(everything.passed_over)}" if everything.passed_over else ""
        raise never_matched(source, f"there is none at {addresses}{hint}")


def never_matched(source: Source, cause: str) -> InputError:
    return InputError(f"source {source.name} has never matched a file: {cause}")


def missing_source(source: Source, address: str) -> str:
    closed = "true" if len(source.addresses) == 1 else f'["{address}"]'
    return (
        f"source {source.name}: there is nothing at {address}. Its files stay in the corpus. "
        f"If it is gone on purpose, give the source closed = {closed}"
    )


def unread_drops(source: Source, listing: Listing, selected: list[Selected], forgotten: set[str]) -> Iterator[str]:
    """The new drops that have files, but none that is read."""
    settled = {UNDATED, *forgotten, *listing.broken, *(file.drop for file in listing.files)}
    settled |= {match.placed.drop for match in selected if match.placed.file.source == source.name}
    for drop in sorted(listing.unread.keys() - settled):
        reasons = with_reasons(listing.unread[drop])
        yield f"{drop_label(drop)}, source {source.name}: all of its files are passed over: {reasons}"


def vanished_files(source: Source, listing: Listing, dates: Dates, absent: list[Selected]) -> list[Selected]:
    """Those of the files that are not listed whose absence the listing proves."""
    return [
        match
        for match in absent
        if match.placed.file.source == source.name
        and listing.complete
        and match.placed.drop in dates
        and match.placed.drop not in listing.broken
        and match.address in source.open_addresses
        and redact(match.address) not in listing.missing
    ]


def with_reasons(passed_over: list[tuple[str, str]]) -> str:
    return some_of([f"{uri} ({why})" for uri, why in passed_over])
