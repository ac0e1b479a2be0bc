"""Removes the documents that quote an item of a benchmark."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import msgspec
from msgspec import Meta, structs

from corpus_ops.basics.addresses import anchored, as_tuple
from corpus_ops.basics.phrases import some_of
from corpus_ops.steps.contract import Measure, Measures, Rule, Step, by_detail, no_values
from corpus_ops.steps.inputs import Built, Input, Items, Loaded

if TYPE_CHECKING:
    from corpus_ops.steps.candidates import Candidates
    from corpus_ops.texts import Texts

_OF_A_SOURCE = ("exclude", "config", "format", "encoding", "separator", "quoting", "columns", "rows_field", "divider")


class Decontaminate(Step, frozen=True, kw_only=True):
    uri: str | Annotated[tuple[str, ...], Meta(min_length=1)]
    fields: Annotated[tuple[str, ...], Meta(min_length=1)] = ("text",)
    conn_id: str | None = None
    # As in a source.
    exclude: tuple[str, ...] | None = None
    config: str | None = None
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None
    columns: tuple[str, ...] | None = None
    rows_field: str | None = None
    divider: str | tuple[str, ...] | None = None

    def anchored(self, folder: Path) -> Self:
        return structs.replace(self, uri=tuple(anchored(uri, folder) for uri in as_tuple(self.uri)))

    def inputs(self) -> dict[str, Input]:
        reading = {name: value for name in _OF_A_SOURCE if (value := getattr(self, name)) is not None}
        return {"uri": Items(as_tuple(self.uri), self.conn_id, self.fields, reading, _build)}

    def measurer(self, inputs: Mapping[str, Loaded]) -> Measure:
        from corpus_ops.steps.quotes.index import NO_ITEM, Index

        index_part, places_part = inputs["uri"].parts
        index = Index(index_part, inputs["uri"].name)
        places = msgspec.json.decode(places_part)

        def measure(documents: "Candidates") -> Measures:
            items = index.find(documents.text).tolist()
            return Measures(no_values(len(items)), ["" if item == NO_ITEM else places[item] for item in items])

        return measure

    def rules(self) -> list[Rule]:
        return [by_detail("quote", "item that it quotes", "none", bool)]


def _build(items: "Texts", places: list[str]) -> Built:
    from corpus_ops.steps.quotes.building import build_index
    from corpus_ops.steps.quotes.index import Index

    index = build_index(items)
    notices: tuple[str, ...] = ()
    if skipped := [places[item] for item in Index(index).skipped.tolist()]:
        count = f"{len(skipped):,} of {len(items):,}"
        notices = (f"{count} benchmark items are too short or too plain to be looked for: {some_of(skipped)}.",)
    return Built([index, msgspec.json.encode(places)], notices)


STEP = Decontaminate
