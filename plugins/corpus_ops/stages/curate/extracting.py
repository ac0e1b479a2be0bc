"""Reads source files into an extract. No page whose text the store has goes to the extractor again."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, NamedTuple

from corpus_ops.basics.libraries import versions_of
from corpus_ops.engine import Context
from corpus_ops.formats.documents import Parser
from corpus_ops.formats.input_file import InputFile
from corpus_ops.formats.web import libraries_of
from corpus_ops.recipe.reading import ReadSettings
from corpus_ops.stages.curate.early_steps import EarlySteps
from corpus_ops.stages.curate.extract_keys import extract_key
from corpus_ops.stages.curate.stored_batches import HELD_BACK, StoredBatch, StoredReader
from corpus_ops.store import layout
from corpus_ops.store.extracts import Extract, ExtractedFile, StoredText
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.pages import PageWriter, writing
from corpus_ops.store.store import Store


@dataclass(frozen=True)
class Extraction:
    """How the files of one source are read."""

    settings: ReadSettings
    early_steps: EarlySteps


class _Packed(NamedTuple):
    page: bytes
    documents: int
    held_back: int
    is_html: bool


class ExtractWriter:
    def __init__(self, store: Store, extraction: Extraction, context: Context, stack: ExitStack) -> None:
        self._store = store
        self._extraction = extraction
        self._context = context
        self._stack = stack
        # What it holds depends on what was extracted before, so no inputs could name it.
        self._artifact = Extract.artifact(os.urandom(16).hex())
        self._earlier = StoredReader(store)
        self._writer: PageWriter | None = None
        self._pages = 0
        self._files: list[ExtractedFile] = []
        self._has_html = False

    def add(self, file: RawFile, opened: IO[bytes], earlier: StoredText | None, share: float) -> None:
        """Raises InputError for a file that cannot be read, and can then go on. `share` is its part of the job."""
        from corpus_ops.formats.reader import read_unextracted

        settings = self._extraction.settings
        parsers = read_unextracted(InputFile(opened, file.name, settings, self._context.memory))
        known: Iterator[Any] = self._earlier.packed_batches(earlier) if earlier else iter(())
        calls = map(partial(partial, self._pack), parsers, itertools.chain(known, itertools.repeat(None)))
        path = layout.index_file(self._artifact, 0, "batches")
        self._writer = self._writer or self._stack.enter_context(writing(self._store, path))
        first_page = self._pages
        documents = held_back = reached = 0
        for packed in self._context.in_order(calls):
            self._writer.page(packed.page)
            self._pages += 1
            self._has_html |= packed.is_html
            documents += packed.documents
            held_back += packed.held_back
            position = max(reached, file.size if opened.closed else opened.tell())
            self._context.advance(share * (position - reached) / max(file.size, 1))
            reached = position
        extracted = ExtractedFile(
            key=extract_key(file, settings),
            sha256=file.sha256,
            first_page=first_page,
            pages=self._pages - first_page,
            documents=documents,
            held_back=held_back,
            held_back_by=self._extraction.early_steps.key if held_back else "",
        )
        self._files.append(extracted)

    def commit(self) -> list[StoredText]:
        if self._writer and self._files:
            libraries = libraries_of(self._extraction.settings.extractor) if self._has_html else ()
            manifest = Extract(self._files, self._writer.commit(), libraries=versions_of(*libraries))
            self._store.commit(self._artifact, manifest)
        return [StoredText(self._artifact, file) for file in self._files]

    def _pack(self, parse: Parser, earlier_page: Any) -> _Packed:
        from corpus_ops.formats.web.outcomes import Outcome, extract

        batch = parse()
        text = batch.documents.text
        outcomes: list[Outcome]
        if batch.is_html:
            settled: dict[int, Outcome] = dict.fromkeys(
                self._extraction.early_steps.removed(batch.documents.meta), HELD_BACK
            )
            if earlier_page and (earlier := StoredBatch.unpacked(earlier_page)).lines == batch.lines.tolist():
                settled |= {place: outcome for place, outcome in enumerate(earlier.outcomes) if outcome != HELD_BACK}
            outcomes = extract(text, self._extraction.settings.extractor, settled)
        else:
            outcomes = [text[row] for row in range(len(text))]
        return _Packed(
            page=StoredBatch.of(batch, outcomes).packed(),
            documents=sum(isinstance(outcome, bytes) for outcome in outcomes),
            held_back=outcomes.count(HELD_BACK),
            is_html=batch.is_html,
        )
