"""Compares what the sources list with what the log holds."""

from dataclasses import dataclass, field

from corpus_ops.basics.redaction import redact
from corpus_ops.formats.detection import suffixes_of
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import read_settings
from corpus_ops.sources.files import Listing, SourceFile
from corpus_ops.sources.identity import variant_of
from corpus_ops.stages.download.copy_job import described, fits
from corpus_ops.stages.download.copying import Wanted
from corpus_ops.stages.run import Run
from corpus_ops.stages.selection import Selected
from corpus_ops.store.forgotten import Forgotten
from corpus_ops.store.log import Held


@dataclass
class Comparison:
    wanted: list[Wanted] = field(default_factory=list)  # the files that may differ from what the store holds
    befores: list[Held | None] = field(default_factory=list)  # what the log holds in the place of each of them
    present: set[Held] = field(default_factory=set)  # the files in the log that are listed
    passed_over: list[tuple[str, str]] = field(default_factory=list)


def compare(
    run: Run, listings: dict[str, Listing], held: list[Held], selected: list[Selected], forgotten: Forgotten
) -> Comparison:
    logged = {each.identity: each for each in held} | {match.placed.identity: match.logged for match in selected}
    of_forgotten_drops = {
        each.file.address for each in held if each.drop in forgotten.drops and not each.file.listed_in
    }
    forgotten_stems = {(each.drop, _stem(each.file.uri)) for each in held if each in forgotten}
    # A file that overlapping sources would read alike belongs to the one that has taken it in, or else to the first.
    settings = {source.name: read_settings(source) for source in run.recipe.sources}
    owners = {(drop, file.address, settings[file.source]): file.source for (drop, file), _, _ in selected}
    result = Comparison()
    for source in run.recipe.sources:
        result.passed_over += listings[source.name].passed_over
        for file in listings[source.name].files:
            address = file.address
            before = logged.pop((file.drop, source.name, address), None)
            if before is None and file.variant and not file.listed_in:
                before = logged.pop((file.drop, source.name, redact(file.uri)), None)  # taken in without its variant
            owner = owners.setdefault((file.drop, address, settings[source.name]), source.name)
            if before:
                result.present.add(before)
                is_forgotten = before in forgotten
            else:
                is_forgotten = _is_another_form(file, forgotten_stems)
            if forgotten.has_address(file.drop, address) or address in of_forgotten_drops:
                result.passed_over.append((redact(file.uri), "forgotten"))
            elif owner != source.name:
                result.passed_over.append((redact(file.uri), f"source {owner} has it too"))
            elif is_forgotten:
                result.passed_over.append((redact(file.uri), "forgotten"))
            elif before and before.file.blob in run.log.damaged:
                result.wanted.append(Wanted(source, file, None))
                result.befores.append(before)
            elif not (before and _is_unchanged(before, file, source)):
                result.wanted.append(Wanted(source, file, before.file if before else None))
                result.befores.append(before)
    return result


def _is_another_form(file: SourceFile, stems: set[tuple[str, str]]) -> bool:
    """Whether a new file's address differs from a known one only in its compression or its login."""
    return bool(stems) and (file.drop, _stem(redact(file.uri))) in stems and not variant_of(file.uri, from_list=False)


def _stem(uri: str) -> str:
    return uri.removesuffix(suffixes_of(uri)[1])


def _is_unchanged(before: Held, file: SourceFile, source: Source) -> bool:
    same_list = not file.listed_in or before.file.listed_in == described(before.file, file, source).listed_in
    same_version = bool(file.version) and before.file.version == file.version
    return same_version and same_list and before.file.is_meant and fits(before.file, file, source)
