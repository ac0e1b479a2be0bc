"""Takes in the files of a source whose raw bytes are not kept. A job holds one at a time, in a file without a name."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

from corpus_ops.engine import Context
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Source
from corpus_ops.sources.files import SourceFile
from corpus_ops.stages.curate.early_steps import EarlySteps
from corpus_ops.stages.curate.extracting import Extraction, ExtractWriter
from corpus_ops.stages.curate.scan_settings import reading_of, steps_for
from corpus_ops.stages.outside import Lookups
from corpus_ops.stages.run import Run
from corpus_ops.store.manifests import RawFile
from corpus_ops.store.store import Store


@dataclass(frozen=True)
class Streaming:
    extraction: Extraction
    taken_before: set[str]  # the hashes of files that may only have moved, and whose text the store has

    def open(self, store: Store, context: Context, stack: ExitStack) -> "Streamer":
        return Streamer(ExtractWriter(store, self.extraction, context, stack), self.taken_before)


class StreamPlanner:
    def __init__(self, run: Run, lookups: Lookups) -> None:
        self._run = run
        self._lookups = lookups
        self._alike: defaultdict[object, set[str]] = defaultdict(set)
        for _, file in run.log.held():
            for mark in _marks(file) if not file.blob or format_of(file.name) in ("warc", "html") else ():
                self._alike[mark].add(file.sha256)

    def plan(self, source: Source, files: list[SourceFile]) -> Streaming:
        run = self._run
        early_steps = EarlySteps(run.store, run.request.run_id, steps_for(run.recipe, source, "", self._lookups))
        hashes = {sha256 for file in files for mark in _marks(file) for sha256 in self._alike.get(mark, ())}
        return Streaming(Extraction(reading_of(run.recipe, source), early_steps), hashes)


class Streamer:
    def __init__(self, writer: ExtractWriter, taken_before: set[str]) -> None:
        self._writer = writer
        self._taken_before = taken_before

    def take(self, file: RawFile, content: IO[bytes]) -> None:
        if file.sha256 not in self._taken_before:
            self._writer.add(file, content, earlier=None, share=0)

    def commit(self) -> None:
        self._writer.commit()


def _marks(file: RawFile | SourceFile) -> tuple[object, ...]:
    return file.name.rpartition("/")[2], file.size
