"""Turns batches into pieces: consecutive rows, taken through the steps and hashed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus_ops.basics.digests import mix
from corpus_ops.errors import StepError
from corpus_ops.formats.documents import Batch, Documents
from corpus_ops.stages.curate.batches import Batches
from corpus_ops.stages.curate.early_steps import urls_in
from corpus_ops.steps.applying import NO_RULE, Application, DocumentFailure, Prepared
from corpus_ops.steps.candidates import Candidates
from corpus_ops.steps.cleaning import MinChars
from corpus_ops.store.index_rows import ROW, RULE_SHIFT, Table
from corpus_ops.store.manifests import RawFile, Reason
from corpus_ops.texts import Texts

MOST_LINES = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What is done to each batch of a job."""

    files: list[RawFile]
    normalize: Prepared | None  # before all else, so a text counts as having come in normalised
    steps: list[Prepared]
    with_signatures: bool
    has_html_rows: bool


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Consecutive rows. In `rows` the documents come first, and `file` is the number of a row's batch."""

    batches: Batches
    original: Texts  # the documents' texts as the steps got them
    applied: Application
    rows: Table
    signatures: NDArray[np.uint8] | None  # of the documents that may be kept
    urls: dict[int, bytes]  # of the web pages, by their place in `rows`

    @property
    def documents(self) -> Documents:
        return Documents(self.applied.text, self.applied.meta)


def examine(examination: Examination, parse: Callable[[], Batches]) -> Piece:
    numbered = parse()
    batches = [batch for _, batch in numbered]
    text, meta = batches[0].documents.text, batches[0].documents.meta
    if len(batches) > 1:
        text = Texts.concatenate(batch.documents.text for batch in batches)
        meta = Texts.concatenate(batch.documents.meta for batch in batches)
    if examination.normalize:
        text = examination.normalize.measure(Candidates(text, meta)).text or text
    rows = _rows_of(batches)
    try:
        applied = Application(examination.steps, text, meta)
    except DocumentFailure as failure:
        number, batch = numbered[rows["file"][failure.row]]
        place = " ".join(filter(None, [examination.files[number].uri, batch.member]))
        raise StepError(f"{place} line {rows['line'][failure.row]}: {failure.cause}") from None

    documents = rows[: len(text)]
    is_removed = applied.rules != NO_RULE
    documents["digest"] = applied.digests
    documents["text_size"] = np.where(is_removed, text.sizes, applied.text.sizes)
    documents["meta_size"] = np.where(is_removed, meta.sizes, applied.meta.sizes)
    documents["reason"][is_removed] = _reasons(examination.steps)[applied.rules[is_removed]]
    documents["reason"][documents["text_size"] == 0] = Reason.EMPTY  # a step has left nothing of it
    signed = None
    if examination.with_signatures:
        from corpus_ops.similarity.minhash import signatures

        signed = signatures(applied.text)[documents["reason"] == Reason.KEPT]
    urls = _urls(batches, rows, examination.has_html_rows)
    return Piece(batches=numbered, original=text, applied=applied, rows=rows, signatures=signed, urls=urls)


def _rows_of(batches: list[Batch]) -> Table:
    """The documents of all batches, then their empty rows, their rejected ones and their skipped pages."""
    rejected_lines = [np.array([row.line for row in batch.rejected], np.int64) for batch in batches]
    kinds = [[batch.lines for batch in batches], [batch.empty_lines for batch in batches], rejected_lines]
    reasons = [Reason.KEPT, Reason.EMPTY, Reason.REJECTED]
    if skipped := [page for batch in batches for page in batch.skipped]:
        kinds.append([np.array([page.line for page in batch.skipped], np.int64) for batch in batches])
        reasons.append(Reason.NO_MAIN_TEXT)
    parts = [part for kind in kinds for part in kind]
    sizes = [len(part) for part in parts]
    lines = np.concatenate(parts)
    rows = np.zeros(len(lines), ROW)
    rows["line"] = np.minimum(lines, MOST_LINES)
    rows["file"] = np.repeat(np.tile(np.arange(len(batches)), len(kinds)), sizes)
    rows["reason"] = np.repeat(np.repeat(reasons, len(batches)), sizes)
    rows["reason"][len(rows) - len(skipped) :] = [Reason[page.reason.upper()] for page in skipped]
    documents = sum(sizes[: len(batches)])
    rows["prefix"][documents:] = mix(lines[documents:].astype(np.uint64))
    return rows


def _urls(batches: list[Batch], rows: Table, has_html_rows: bool) -> dict[int, bytes]:
    urls: dict[int, bytes] = {}
    place = 0
    for batch in batches:
        if has_html_rows or batch.format in ("warc", "wet"):
            urls.update(enumerate(urls_in(batch.documents.meta), place))
        place += len(batch.lines)
    if skipped := [page.meta for batch in batches for page in batch.skipped]:
        urls.update(enumerate(urls_in(Texts.of(skipped)), len(rows) - len(skipped)))
    return {place: url for place, url in urls.items() if url}


def _reasons(steps: list[Prepared]) -> NDArray[np.uint32]:
    """By rule, what a row that it removes has as its `reason`."""
    owners = [prepared.step for prepared in steps for _ in prepared.rules]
    reasons = [
        Reason.SHORT if isinstance(step, MinChars) else Reason.REMOVED | number << RULE_SHIFT
        for number, step in enumerate(owners)
    ]
    return np.array(reasons, np.uint32)
