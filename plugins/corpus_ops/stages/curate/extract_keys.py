"""Which files are read through an extract, and under which key an extract holds them."""

from msgspec import structs

from corpus_ops.formats.detection import ARCHIVES, format_of
from corpus_ops.formats.hive import partition_columns
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.store.extracts import Extract
from corpus_ops.store.keys import key_of
from corpus_ops.store.manifests import RawFile


class HoldsPages(Exception):
    """A file that was read without an extract has web pages after all."""


def needs_extract(file: RawFile, settings: ReadSettings) -> bool:
    return not file.blob or settings.html or (settings.format or format_of(file.name)) in ("warc", "html")


def may_need_extract(file: RawFile, settings: ReadSettings) -> bool:
    """Only reading tells whether an archive or a WET file holds HTML."""
    return needs_extract(file, settings) or _kind(file, settings) in (*ARCHIVES, "wet")


def extract_key(file: RawFile, settings: ReadSettings) -> str:
    """It leaves out what cannot change the file's rows, since another key means extracting them again."""
    kind = _kind(file, settings)
    name: object = file.name
    if kind in ("warc", "wet"):
        name = list(partition_columns(file.name).items())
        settings = ReadSettings(extractor=settings.extractor)
    elif kind == "html":
        settings = ReadSettings(extractor=settings.extractor, encoding=settings.encoding)
    elif kind not in (*ARCHIVES, "text", "lines"):
        settings = structs.replace(settings, divider=None)
    return key_of(file.sha256, kind, name, settings, revision=Extract.revision)


def _kind(file: RawFile, settings: ReadSettings) -> str | None:
    by_name = format_of(file.name)
    return by_name if by_name in ARCHIVES else settings.format or by_name
