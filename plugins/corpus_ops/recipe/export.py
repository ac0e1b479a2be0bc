"""What an export holds: the recipe's `[export]` table, and the options of `corpus-ops export`."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from corpus_ops.basics.addresses import anchored, is_url
from corpus_ops.basics.redaction import redact
from corpus_ops.basics.section import Section
from corpus_ops.errors import SettingsError

PARQUET = "parquet"
_POWERS = {"": 0, "k": 3, "m": 6, "b": 9, "g": 9, "t": 12}
_ROUNDING = 0.0015  # three shares of 0.333 add up


class ExportSettings(Section, frozen=True, kw_only=True):
    path: Annotated[str, Meta(min_length=1)]
    format: Literal["megatron", "datatrove", "llm.c", "parquet"] | None = None  # by default the snapshot's own
    mix: dict[str, float] | None = None
    tokens: str | int | float | None = None
    by_source: bool = False
    begin_token: str | None = None
    file_tokens: str | int | float = "250M"
    trainer_path: str | None = None  # `path` as the trainer's machine sees it
    conn_id: str | None = None
    keep_days: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if is_url(self.path) and not re.fullmatch(r"file://.+|s3://[^/@?]+(/[^?]*)?", self.path):
            raise SettingsError(f"an export goes to a folder or a plain s3://bucket/prefix, not {redact(self.path)}")
        if self.mix is not None:
            checked_shares(self.mix)
        if self.tokens is not None:
            parse_count("tokens", self.tokens)
        if parse_count("file_tokens", self.file_tokens) > 10**9:
            raise SettingsError(f"file_tokens must be at most 1B, not {self.file_tokens}")
        if self.begin_token is not None and self.format == PARQUET:
            raise SettingsError("a Parquet export holds text, so it takes no begin token")

    def anchored(self, folder: Path) -> Self:
        path = anchored(self.path, folder)
        return msgspec.structs.replace(self, path=path.rstrip("/") if is_url(path) else path)


def parse_count(setting: str, count: str | float) -> int:
    """Tokens in `20M`, `1.5B`, `2e9` or a bare number."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\+?\d\d?)?) *([kmbgt]?)", str(count).strip().lower().replace("_", ""))
    tokens = int(Decimal(match[1]).scaleb(_POWERS[match[2]])) if match else 0
    if not tokens:
        raise SettingsError(f"{setting} must be a count of tokens such as 500k, 20M or 1.5B, not {count!r}")
    return tokens


def checked_shares(mix: Mapping[str, float]) -> dict[str, float]:
    """The shares by source, scaled to add up to exactly 1."""
    for source, share in mix.items():
        if not share >= 0:
            raise SettingsError(f"the share of {source} must be a number from 0 to 1, not {share}")
    total = math.fsum(mix.values())
    if abs(total - 1) > _ROUNDING:
        raise SettingsError(f"the shares of the mix add up to {total:g}, and must add up to 1")
    return {source: share / total for source, share in sorted(mix.items())}
