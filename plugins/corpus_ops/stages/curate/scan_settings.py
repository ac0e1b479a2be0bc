"""All that decides a scan, beside its files."""

from msgspec import Struct

from corpus_ops.basics.libraries import versions_of
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Recipe, Source
from corpus_ops.recipe.reading import ReadSettings, read_settings
from corpus_ops.store.manifests import RawFile

_OUR_OWN_FORMATS = ("jsonl", "json", "csv", "tsv", "text", "lines")


class ScanSettings(Struct, frozen=True):
    read: ReadSettings
    nfc: bool
    min_chars: int
    near: bool


def settings_for(recipe: Recipe, source: Source) -> ScanSettings:
    return ScanSettings(
        read=read_settings(source), nfc=recipe.clean.nfc, min_chars=recipe.clean.min_chars, near=recipe.dedup.near
    )


def libraries_for(settings: ScanSettings, files: list[RawFile]) -> dict[str, str]:
    libraries = ["unicode"] if settings.nfc else []
    if any((settings.read.format or format_of(file.name)) not in _OUR_OWN_FORMATS for file in files):
        libraries.append("pyarrow")
    return versions_of(*libraries)
