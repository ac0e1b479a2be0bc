"""Removes the documents whose address is on the user's lists."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import structs

from corpus_ops.basics.addresses import anchored, as_tuple
from corpus_ops.errors import SettingsError
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, by_detail, no_values
from corpus_ops.steps.inputs import Built, Input, Lines, Loaded

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates


class Url(Step, frozen=True, kw_only=True):
    reads_text = False
    reads_meta = True

    uri: str | tuple[str, ...] = ()  # files with a domain or an address on each line
    block: tuple[str, ...] = ()  # further entries
    field: str = "url"
    conn_id: str | None = None

    def __post_init__(self) -> None:
        if not self.uri and not self.block:
            raise SettingsError("url needs `uri`, a file of domains and addresses, or `block`, a list of them")

    def anchored(self, folder: Path) -> Self:
        return structs.replace(self, uri=tuple(anchored(uri, folder) for uri in as_tuple(self.uri)))

    def inputs(self) -> dict[str, Input]:
        return {"uri": Lines(as_tuple(self.uri), self.conn_id, _build)} if self.uri else {}

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        import numpy as np

        from corpus_ops.steps.address_lists.lookup import UrlList, build_list

        parts = list(inputs["uri"].parts) if self.uri else []
        if self.block:
            parts.append(build_list(["\n".join(self.block).encode()], f"`block` of the step {self.reason}"))
        lists = list(map(UrlList, parts))

        def measure(documents: "Candidates") -> Measures:
            urls = [url if isinstance(url, str) else "" for url in documents.values_of(self.field)]
            entries = zip(*(each.find(urls) for each in lists), strict=True)
            details = [next((f"listed as {entry}" for entry in found if entry), "") for found in entries]
            return Measures(no_values(len(urls)), details, judged=np.array(list(map(bool, urls))))

        return measure

    def rules(self) -> list[Rule]:
        return [by_detail("listed", "address", "on no list", bool)]


def _build(files: Iterable[tuple[str, Iterable[bytes]]]) -> Built:
    from corpus_ops.steps.address_lists.lookup import UrlList, build_list

    lists = [(name, build_list(chunks, name)) for name, chunks in files]
    notices = tuple(f"The list {name} holds no domain or address." for name, part in lists if not len(UrlList(part)))
    return Built([part for _, part in lists], notices)


STEP = Url
