"""The settings of one entry of `[[sources]]`."""

from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta

from corpus_ops.basics.addresses import anchored, as_tuple
from corpus_ops.basics.names import check_name
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import SettingsError
from corpus_ops.recipe.reading import WEB_FORMATS, ReadSettings, is_path_list

Text = Annotated[str, Meta(min_length=1)]


class Source(ReadSettings, frozen=True, kw_only=True):
    name: str
    uri: Text | Annotated[tuple[Text, ...], Meta(min_length=1)]
    exclude: tuple[Text, ...] = ()
    closed: bool | tuple[Text, ...] = False  # all of its addresses, or some
    config: str | None = None  # of a data set on the Hub
    weight: Annotated[float, Meta(ge=0, le=100)] = 1.0
    url_list: bool = False
    keep_raw: bool = True
    conn_id: str | None = None
    sha256: Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")] | None = None

    def __post_init__(self) -> None:
        check_name("source name", self.name)
        super().__post_init__()

    @property
    def addresses(self) -> tuple[str, ...]:
        return as_tuple(self.uri)

    @property
    def open_addresses(self) -> tuple[str, ...]:
        """Those that runs still look at."""
        closed = self.addresses if self.closed is True else self.closed or ()
        return tuple(address for address in self.addresses if address not in closed)

    def anchored(self, folder: Path) -> Self:
        addresses = tuple(anchored(address, folder) for address in self.addresses)
        closed = self.closed
        if not isinstance(closed, bool):
            as_shown = {redact(address): address for address in addresses}
            closed = tuple(as_shown.get(address) or anchored(address, folder) for address in closed)
            if strangers := [redact(address) for address in closed if address not in addresses]:
                raise SettingsError(f"source {self.name}: closed names {strangers[0]}, which is not in its uri")
        are_path_lists = self.format in (None, *WEB_FORMATS) and all(map(is_path_list, addresses))
        uri = addresses[0] if len(addresses) == 1 else addresses
        return msgspec.structs.replace(self, uri=uri, closed=closed, url_list=self.url_list or are_path_lists)
