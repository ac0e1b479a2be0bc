"""The settings of a source that decide how its files become documents."""

from typing import Annotated

from msgspec import Meta

from corpus_ops.basics.section import Section
from corpus_ops.errors import SettingsError

WEB_FORMATS = ("html", "warc", "wet")
FORMATS = ("jsonl", "json", "parquet", "arrow", "csv", "tsv", "text", "lines", *WEB_FORMATS)
EXTRACTORS = ("resiliparse", "trafilatura")
QUOTINGS = ("double", "backslash", "none")
END_OF_TEXT = "<|endoftext|>"


class ReadSettings(Section, frozen=True, kw_only=True):
    text_field: str = "text"
    format: str | None = None
    every_split: bool = False  # also read test and validation splits that lie beside a train split
    encoding: str = "utf-8"
    separator: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    quoting: str | None = None
    columns: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None  # of a CSV file that has no header
    # The array of rows inside a JSON object. None looks for one, and "" takes the object itself for a row.
    rows_field: str | None = None
    # The lines that divide a text file into documents; "" is a blank line. None stands for END_OF_TEXT.
    divider: str | tuple[str, ...] | None = None
    html: bool = False  # the text of each row is a web page
    extractor: str = "resiliparse"

    def __post_init__(self) -> None:
        _check_choice("format", self.format, FORMATS)
        _check_choice("quoting", self.quoting, QUOTINGS)
        _check_choice("extractor", self.extractor, EXTRACTORS)
        try:
            "".encode(self.encoding)  # also refuses codecs that are not for text, such as hex
        except (LookupError, ValueError):
            raise SettingsError(
                f"unknown encoding {self.encoding!r}: `encoding` is one of Python's,"
                " such as utf-8, utf-16, cp1252, latin-1, gb18030 or shift_jis"
            ) from None
        if self.separator and (not self.separator.isascii() or self.separator in '"\r\n\0'):
            raise SettingsError(
                f"`separator` must be an ASCII character other than a quote or a line end, not {self.separator!r}"
            )
        if any("\n" in line for line in divider_lines(self)):
            raise SettingsError(f'`divider` must be one line, or "" for a blank line, not {self.divider!r}')


def _check_choice(setting: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise SettingsError(f"`{setting}` must be one of {', '.join(choices)}, not {value!r}")


def is_path_list(address: str) -> bool:
    """Whether it is named as Common Crawl's lists of files are."""
    return address.partition("?")[0].removesuffix(".gz").endswith(".paths")


def divider_lines(settings: ReadSettings) -> list[str]:
    """Each divider without the blanks around it."""
    given = END_OF_TEXT if settings.divider is None else settings.divider
    return [line.strip(" \t\r\n") for line in ([given] if isinstance(given, str) else given)]


def read_settings(source: ReadSettings) -> ReadSettings:
    """Those settings alone, without the rest of the source."""
    return ReadSettings(**{name: getattr(source, name) for name in ReadSettings.__struct_fields__})
