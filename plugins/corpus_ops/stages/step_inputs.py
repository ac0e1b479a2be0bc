"""Reads what the steps need from outside, and stores it in the form in which workers use it."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import msgspec

from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.phrases import some_of
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.recipe import Source
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import Dates, SourceFile
from corpus_ops.sources.listing import list_source
from corpus_ops.sources.url_lists import file_name_in
from corpus_ops.stages.run import Run
from corpus_ops.steps.inputs import Built, Code, Input, Items, Lines, WholeFile
from corpus_ops.store import layout
from corpus_ops.store.keys import key_of
from corpus_ops.store.step_results import StepInput

_LIST_MEMORY = 256 << 20


class Found(NamedTuple):
    artifact: str | None  # None for an input that holds nothing
    versions: dict[str, str]  # of its files, by address. While they stay the same, it is not read again


def name_of(wanted: Input) -> str:
    """How the log knows an input."""
    match wanted:
        case Code():
            return f"code {wanted.module} in {wanted.folder}"
        case WholeFile():
            return f"file {redact(wanted.uri)} {wanted.sha256 or ''}".rstrip()
    how = (wanted.fields, wanted.reading) if isinstance(wanted, Items) else None
    return f"{wanted.build.__module__.rpartition('.')[2]} {shown_name(wanted)} {key_of(how)}"


def shown_name(wanted: Input) -> str:
    if isinstance(wanted, Code):
        return wanted.module
    return redact(wanted.uri) if isinstance(wanted, WholeFile) else ", ".join(map(redact, wanted.uris))


def read_step_input(wanted: Input, run: Run) -> Found:
    found = _read(run, wanted)
    assert found.artifact
    for notice in run.store.load(found.artifact, StepInput).notices:
        run.notes.notice(notice)
    return found


def _read(run: Run, wanted: Input) -> Found:
    if isinstance(wanted, Code):
        from corpus_ops.steps.own.bundle import collect

        return Found(_store(run, Built([collect(wanted.module, wanted.folder)])), {})
    if isinstance(wanted, WholeFile) and wanted.sha256:
        artifact = StepInput.artifact([wanted.sha256.lower()], ())
        if run.store.find(artifact, StepInput):  # its hash says all, so its server need not be there
            return Found(artifact, {})
    source, files = _files_of(run, wanted)
    with ExitStack() as stack:
        copies = _Copies(run, source, files, stack)
        before = run.log.lookups.get(name_of(wanted))
        if before and before.artifact and run.store.find(before.artifact, StepInput) and copies.are_at(before.versions):
            return Found(before.artifact, before.versions)
        opened = [(file, copies.of(file)) for file in files]
        if isinstance(wanted, WholeFile):
            return Found(_store_whole(run, opened[0][1]), copies.versions)
        return Found(_store(run, _build(wanted, source, opened)), copies.versions)


class _Copies:
    """Fetches each file at most once, into a temporary file."""

    def __init__(self, run: Run, source: Source, files: list[SourceFile], stack: ExitStack) -> None:
        self._source = source
        self._credentials = run.request.credentials_for(source.conn_id)
        self._files = files
        self._stack = stack
        self._copies: dict[str, IO[bytes]] = {}
        self.versions: dict[str, str] = {}

    def are_at(self, versions: dict[str, str]) -> bool:
        if versions.keys() != {file.address for file in self._files}:
            return False
        return all(self._fetch(file, versions[file.address]) == versions[file.address] for file in self._files)

    def of(self, file: SourceFile) -> IO[bytes]:
        if file.address not in self._copies:
            self._fetch(file, None)
        self._copies[file.address].seek(0)
        return self._copies[file.address]

    def _fetch(self, file: SourceFile, known_version: str | None) -> str | None:
        if known_version and file.version == known_version:
            return known_version
        copy = self._stack.enter_context(tempfile.SpooledTemporaryFile(1 << 20))  # noqa: SIM115
        if (fetched := fetch(file, self._source, self._credentials, copy, known_version)) is None:
            return known_version
        self._copies[file.address] = copy
        self.versions[file.address] = fetched.version or fetched.sha256
        return self.versions[file.address]


def _files_of(run: Run, wanted: WholeFile | Lines | Items) -> tuple[Source, list[SourceFile]]:
    if isinstance(wanted, WholeFile):
        uri = (
            _from_hub(wanted.uri) if wanted.uri.startswith("hf://") and "//datasets/" not in wanted.uri else wanted.uri
        )
        return Source(name="model", uri=uri, sha256=wanted.sha256), [SourceFile("", file_name_in(uri), uri)]
    reading = {"every_split": True, **(wanted.reading if isinstance(wanted, Items) else {"format": "lines"})}
    try:
        source = msgspec.convert({"name": "input", "uri": wanted.uris, "conn_id": wanted.conn_id, **reading}, Source)
    except msgspec.ValidationError as error:
        raise SettingsError(f"the step that reads {shown_name(wanted)}: {error}") from None
    files = []
    for uri in wanted.uris:
        one = msgspec.structs.replace(source, uri=uri)
        credentials = run.request.credentials_for(wanted.conn_id)
        listing = list_source(one, credentials, Dates(), run.store.root, wants_url_lists=isinstance(wanted, Lines))
        if listing.broken or not listing.files:
            cause = "; ".join(listing.broken.values()) or "there is no file that can be read"
            raise InputError(f"a step needs {redact(uri)}: {cause}")
        if passed_over := [f"{path} ({reason})" for path, reason in listing.passed_over]:
            run.notes.notice(f"Of the files that a step reads, these are passed over: {some_of(passed_over)}.")
        files += listing.files
    return source, files


def _from_hub(uri: str) -> str:
    """The path of a model's file in the Hub's own cache."""
    from huggingface_hub import hf_hub_download

    owner, _, rest = uri.removeprefix("hf://").partition("/")
    name, _, file = rest.partition("/")
    name, _, revision = name.partition("@")
    try:
        return str(hf_hub_download(f"{owner}/{name}", file or "model.bin", revision=revision or None))
    except Exception as error:  # the Hub's client lets the errors of its HTTP library through
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else type(error).__name__
        raise InputError(f"cannot fetch the model {uri} from the Hub ({cause}): check its name, and HF_TOKEN") from None


def _build(wanted: Lines | Items, source: Source, files: list[tuple[SourceFile, IO[bytes]]]) -> Built:
    if isinstance(wanted, Items):
        from corpus_ops.stages.curate.benchmark_rows import read_items

        return wanted.build(*read_items(source, wanted.fields, files))
    from corpus_ops.formats.decompression import decompressed

    def chunks(file: SourceFile, opened: IO[bytes]) -> Iterator[bytes]:
        try:
            yield from decompressed(opened, compression_of(file.name), _LIST_MEMORY)
        except InputError as error:
            raise InputError(f"cannot read {redact(file.uri)}: {error}") from None

    return wanted.build((redact(file.uri), chunks(file, opened)) for file, opened in files)


def _store(run: Run, built: Built) -> str:
    artifact = StepInput.artifact([hashlib.sha256(part).hexdigest() for part in built.parts], built.notices)
    if run.store.find(artifact, StepInput) is None:
        paths = [layout.index_file(artifact, number, "part") for number in range(len(built.parts))]
        run.store.commit(artifact, StepInput(list(map(run.store.write_file, paths, built.parts)), list(built.notices)))
    return artifact


def _store_whole(run: Run, opened: Any) -> str:
    """Without holding it in memory, as a model may take gigabytes."""
    from corpus_ops.store.pages import writing  # a run with nothing new does without NumPy

    artifact = StepInput.artifact([hashlib.file_digest(opened, "sha256").hexdigest()], ())
    if run.store.find(artifact, StepInput) is None:
        opened.seek(0)
        with writing(run.store, layout.index_file(artifact, 0, "part")) as writer:
            shutil.copyfileobj(opened, writer)
            run.store.commit(artifact, StepInput([writer.commit()], []))
    return artifact
