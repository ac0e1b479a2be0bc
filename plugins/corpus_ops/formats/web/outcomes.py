"""Turns the pages of a batch into their main text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from corpus_ops.formats.documents import Batch, Documents, Skipped
from corpus_ops.formats.web import nesting, reasons
from corpus_ops.formats.web.extractor_pool import main_texts
from corpus_ops.texts import Texts

Outcome = bytes | str  # a page's text, or the reason for which it has none
_REASON_BY_SHAPE = {nesting.TOO_DEEP: reasons.TOO_NESTED, nesting.TOO_WIDE: reasons.TOO_LARGE}


def extract(pages: Texts, extractor: str, settled: Mapping[int, Outcome]) -> list[Outcome]:
    """`settled` has the outcome of the pages that are not to be extracted, by their place."""
    outcomes = {**_refusals(pages), **settled}
    wanted = [place for place in range(len(pages)) if place not in outcomes]
    for place, text in zip(wanted, main_texts([pages[place] for place in wanted], extractor), strict=True):
        outcomes[place] = reasons.PARSER_CRASHED if text is None else text or reasons.NO_MAIN_TEXT
    return [outcomes[place] for place in range(len(pages))]


def with_outcomes(batch: Batch, outcomes: Sequence[Outcome]) -> Batch:
    """The batch with these in the place of its pages."""
    rows = [(line, outcomes[place], batch.documents.meta[place]) for place, line in enumerate(batch.lines.tolist())]
    made = batch_of(rows, is_html=False)
    skipped = sorted([*batch.skipped, *made.skipped])
    return replace(batch, documents=made.documents, lines=made.lines, skipped=skipped, is_html=False)


def batch_of(rows: list[tuple[int, Outcome, bytes]], is_html: bool) -> Batch:
    """Each row is a line, what it gave, and its metadata."""
    kept = [(line, text, meta) for line, text, meta in rows if isinstance(text, bytes)]
    return Batch(
        documents=Documents(Texts.of([text for _, text, _ in kept]), Texts.of([meta for _, _, meta in kept])),
        lines=np.array([line for line, _, _ in kept], np.int64),
        rejected=[],
        empty_lines=np.zeros(0, np.int64),
        skipped=[Skipped(line, reason, meta) for line, reason, meta in rows if isinstance(reason, str)],
        is_html=is_html,
    )


def _refusals(pages: Texts) -> dict[int, Outcome]:
    shapes = nesting.shapes_of(pages)
    shapes[pages.sizes > reasons.LARGEST_PAGE] = nesting.TOO_WIDE
    return {place: _REASON_BY_SHAPE[shapes[place]] for place in np.flatnonzero(shapes).tolist()}
