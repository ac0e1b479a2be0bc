"""Makes one export."""

import posixpath
from contextlib import closing
from functools import partial
from typing import Any

from msgspec import structs

from corpus_ops.basics.progress import Display, log_lines
from corpus_ops.basics.sizes import parse_size
from corpus_ops.engine.base import Context
from corpus_ops.engine.machine import machine_cores, plan_workers
from corpus_ops.errors import SettingsError, TransientError
from corpus_ops.formats.token_files import LAYOUTS, fits_in_metadata
from corpus_ops.recipe.export import PARQUET, ExportSettings, parse_count
from corpus_ops.snapshot.begin_token import begin_id_of
from corpus_ops.snapshot.exporting import record as names
from corpus_ops.snapshot.exporting.dealing import OpenWriter, write_side
from corpus_ops.snapshot.exporting.placing import Place
from corpus_ops.snapshot.exporting.readme import readme
from corpus_ops.snapshot.exporting.record import DataFile, ExportedSource, ExportRecord, as_json, read_record
from corpus_ops.snapshot.exporting.rows import RowForm
from corpus_ops.snapshot.exporting.summed_files import SummedFiles
from corpus_ops.snapshot.exporting.trainers import instructions_for, tokenizer_name
from corpus_ops.snapshot.exporting.windows import ChosenRows
from corpus_ops.snapshot.exporting.writers import ParquetWriter, TokenWriter
from corpus_ops.snapshot.mixing import select
from corpus_ops.snapshot.sides import Side
from corpus_ops.sources.credentials import Credentials
from corpus_ops.store.keys import key_of
from corpus_ops.store.snapshots import SnapshotManifest
from corpus_ops.store.store import Store
from corpus_ops.tokenization.transformers_config import CONFIG_FILE, files_for

_MOST_THREADS = 4  # more would wait for the one that hashes
_PARQUET_WRITER_BYTES = 130_000_000  # pyarrow, and the row groups that it is given


def export_key(snapshot: SnapshotManifest, settings: ExportSettings) -> str:
    """A hash of all that decides an export's files."""
    return key_of(
        snapshot.id,
        settings.format or snapshot.token_format,
        sorted((source, float(share)) for source, share in (settings.mix or {}).items()),
        settings.tokens and parse_count("tokens", settings.tokens),
        settings.by_source,
        settings.begin_token,
        parse_count("file_tokens", settings.file_tokens),
        settings.trainer_path or settings.path,
    )


def export_snapshot(
    store: Store,
    snapshot: SnapshotManifest,
    settings: ExportSettings,
    *,
    credentials: Credentials | None = None,
    workers: int | None = None,
    memory: str | int | None = None,
    display: Display = log_lines,
) -> dict[str, Any]:
    """Write the export unless it is there, and return what `--json` prints."""
    place = Place(settings.path, credentials)
    key = export_key(snapshot, settings)
    if found := read_record(place.backend):
        _require_same(place, found, key)
        return found.summary(place.path, up_to_date=True)
    place.require_vacant()
    most_threads = min(workers or machine_cores(), _MOST_THREADS)
    threads, thread_memory = plan_workers(most_threads, None if memory is None else parse_size("memory", memory))
    window_memory = threads * thread_memory - _PARQUET_WRITER_BYTES * (settings.format == PARQUET)
    exporter = _Exporter(store, snapshot, settings)
    try:
        with display("Exporting") as advance, place.building() as backend, closing(SummedFiles(backend)) as files:
            context = Context(window_memory, threads, lambda tokens: advance(tokens / exporter.tokens))
            record = exporter.write(files, context)
            backend.write(names.RECORD, as_json(record))
    except (SettingsError, TransientError):
        if (found := read_record(place.backend)) and found.key == key:  # another process was quicker
            return found.summary(place.path, up_to_date=True)
        raise
    return record.summary(place.path, up_to_date=False)


def _require_same(place: Place, found: ExportRecord, key: str) -> None:
    if found.key != key:
        raise SettingsError(
            f"{place.path} holds another export, of the snapshot {found.snapshot_id}, which a training job may be "
            "reading: delete it, or choose a new folder"
        )
    for (path, expected), size in zip(found.sizes.items(), place.backend.sizes(list(found.sizes)), strict=True):
        if size != expected:
            fault = "is missing" if size is None else "has changed"
            raise SettingsError(f"{place.path} holds this export, but {path} {fault}: delete the folder, and try again")


class _Exporter:
    """Making one chooses the documents, and so meets every wrong setting before anything is written."""

    def __init__(self, store: Store, snapshot: SnapshotManifest, settings: ExportSettings) -> None:
        self._store = store
        self._snapshot = snapshot
        self._settings = settings
        self._format = settings.format or snapshot.token_format
        self._trainer_path = (settings.trainer_path or settings.path).rstrip("/")
        if self._format == "datatrove" and not fits_in_metadata(tokenizer_name(self._trainer_path)):
            raise SettingsError(f"a .ds.metadata file cannot name {self._trainer_path!r}: it has a | or a line break")
        self._form = RowForm(
            layout=LAYOUTS.get(self._format),
            vocab_size=snapshot.tokenizer.vocab_size,
            begin_id=begin_id_of(store, snapshot.tokenizer, settings.begin_token),
        )
        side = Side(store, snapshot, holdout=False)
        if not side.tokens:
            raise SettingsError(f"the snapshot {snapshot.id} has no documents to train on")
        self._sources = side.sources
        self._is_wanted = [settings.mix is None or bool(settings.mix.get(source)) for source in side.sources]
        self._train = ChosenRows(side, select(side, settings.mix, settings.tokens, self._form.added_tokens), self._form)
        holdout = Side(store, snapshot, holdout=True)
        self._holdout = ChosenRows(holdout, select(holdout, settings.mix, None, added=0), self._form)
        self.tokens = int(self._train.totals.tokens.sum() + self._holdout.totals.tokens.sum())

    def write(self, files: SummedFiles, context: Context) -> ExportRecord:
        """Everything but the record."""
        tokenizer_files = self._tokenizer_files()
        write = partial(
            write_side,
            open_writer=self._writer_for(files),
            context=context,
            by_source=self._settings.by_source,
            file_tokens=parse_count("file_tokens", self._settings.file_tokens),
        )
        record = self._record(write(self._train, names.TRAIN), write(self._holdout, names.HOLDOUT))
        instructions = instructions_for(record, self._trainer_path, CONFIG_FILE in tokenizer_files)
        record = structs.replace(record, **vars(instructions))
        for name, content in tokenizer_files.items():
            files.write(f"{names.TOKENIZER}/{name}", [content])
        files.write(names.README, [readme(record, self._snapshot, self._settings).encode()])
        files.write(names.CHECKSUMS, [f"{file.sha256}  {file.path}\n".encode() for file in files.committed])
        return structs.replace(record, sizes={file.path: file.size for file in files.committed})

    def _writer_for(self, files: SummedFiles) -> OpenWriter:
        if not self._form.layout:
            return partial(ParquetWriter, files, sources=self._sources)
        tokenizer = tokenizer_name(self._trainer_path)
        return partial(
            TokenWriter, files, layout=self._form.layout, vocab_size=self._form.vocab_size, tokenizer=tokenizer
        )

    def _tokenizer_files(self) -> dict[str, bytes]:
        pinned = self._snapshot.tokenizer
        content = self._store.read_file(pinned.file)
        extras = {
            posixpath.basename(file.path): self._store.read_file(file) for file in self._snapshot.tokenizer_extras
        }
        return {"tokenizer.json": content, **(extras or files_for(content, pinned.end_token))}

    def _record(self, train: list[DataFile], holdout: list[DataFile]) -> ExportRecord:
        trained, held_out = self._train.totals, self._holdout.totals
        sources = {
            name: ExportedSource(
                documents=int(trained.documents[number]),
                tokens=int(trained.tokens[number]),
                epochs=round(int(trained.tokens[number]) / max(int(trained.available_tokens[number]), 1), 6),
                holdout_documents=int(held_out.documents[number]),
                holdout_tokens=int(held_out.tokens[number]),
            )
            for number, name in enumerate(self._sources)
            if self._is_wanted[number]
        }
        return ExportRecord(
            key=export_key(self._snapshot, self._settings),
            corpus=self._snapshot.corpus,
            snapshot_id=self._snapshot.id,
            format=self._format,
            vocab_size=self._form.vocab_size,
            end_id=self._snapshot.tokenizer.end_id,
            begin_id=self._form.begin_id,
            sources=sources,
            train=train,
            holdout=holdout,
        )
