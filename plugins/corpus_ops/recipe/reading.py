"""The settings of a source that decide how its files become documents."""

import codecs
from typing import Annotated, Literal

from msgspec import Meta

from corpus_ops.errors import SettingsError
from corpus_ops.recipe.section import Section

Format = Literal["jsonl", "json", "parquet", "csv", "tsv", "text", "lines"]
END_OF_TEXT = "<|endoftext|>"


class ReadSettings(Section, frozen=True, kw_only=True):
    text_field: str = "text"
    format: Format | None = None
    encoding: str = "utf-8"
    separator: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    # The lines that divide a text file into documents; "" is a blank line. None stands for END_OF_TEXT.
    divider: str | tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise SettingsError(f"unknown encoding {self.encoding!r}") from None


def read_settings(source: ReadSettings) -> ReadSettings:
    """Those settings alone, without the rest of the source."""
    return ReadSettings(**{name: getattr(source, name) for name in ReadSettings.__struct_fields__})
