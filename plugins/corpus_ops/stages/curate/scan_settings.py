"""All that decides a scan, beside its files."""

from dataclasses import dataclass

from msgspec import Struct, structs

from corpus_ops.basics.libraries import versions_of
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Recipe, Source
from corpus_ops.recipe.reading import END_OF_TEXT, WEB_FORMATS, ReadSettings, read_settings
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.step_inputs import name_of, shown_name
from corpus_ops.steps.contract import Step
from corpus_ops.store.keys import key_of, without_defaults
from corpus_ops.store.manifests import RawFile

_OUR_OWN_FORMATS = ("jsonl", "json", "csv", "tsv", "text", "lines", *WEB_FORMATS)
_NO_BEARING = ("sources", "conn_id", "sha256")


class ScanSettings(Struct, frozen=True):
    read: ReadSettings
    nfc: bool
    min_chars: int
    near: bool
    steps: tuple[str, ...] = ()  # their keys


@dataclass(frozen=True, kw_only=True)
class PlannedStep:
    step: Step
    inputs: dict[str, tuple[str, str]]  # by setting, the input's artifact and its name in messages
    key: str  # of all that decides what it does
    memo_label: str = ""  # for a costly step: a key of what decides its measures, and of the drop


def steps_for(recipe: Recipe, source: Source, drop: str, lookups: Lookups) -> list[PlannedStep]:
    return [_planned(step, drop, lookups) for step in recipe.steps if source.name in (step.sources or [source.name])]


def settings_for(recipe: Recipe, source: Source, steps: list[PlannedStep]) -> ScanSettings:
    return ScanSettings(
        read=reading_of(recipe, source),
        nfc=recipe.clean.nfc,
        min_chars=recipe.clean.min_chars,
        near=recipe.dedup.near,
        steps=tuple(planned.key for planned in steps),
    )


def reading_of(recipe: Recipe, source: Source) -> ReadSettings:
    """The recipe's own end token divides a text file too, unless the source names a divider."""
    settings = read_settings(source)
    tokenizer = recipe.tokenizer
    end_token = tokenizer.end_token if tokenizer.pretrained else tokenizer.evident_end_token
    if settings.divider is None and end_token not in (None, END_OF_TEXT):
        return structs.replace(settings, divider=(END_OF_TEXT, end_token))
    return settings


def libraries_for(settings: ScanSettings, files: list[RawFile]) -> dict[str, str]:
    libraries = ["unicode"] if settings.nfc else []
    if any((settings.read.format or format_of(file.name)) not in _OUR_OWN_FORMATS for file in files):
        libraries.append("pyarrow")
    return versions_of(*libraries)


def _planned(step: Step, drop: str, lookups: Lookups) -> PlannedStep:
    inputs = {setting: (lookups[name_of(each)] or "", shown_name(each)) for setting, each in step.inputs().items()}
    contents = {setting: artifact for setting, (artifact, _) in inputs.items()}
    # Where an input lies, how it is reached, and which other sources have the step change nothing for this source.
    settings = {name: value for name, value in without_defaults(step).items() if name not in _NO_BEARING} | contents
    measuring = step.remembered_by()
    return PlannedStep(
        step=step,
        inputs=inputs,
        key=key_of(settings, revision=step.revision),
        memo_label="" if measuring is None else key_of(measuring, contents, drop, revision=step.revision),
    )
