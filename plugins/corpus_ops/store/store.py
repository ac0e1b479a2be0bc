"""Reading and committing the manifests and files of artifacts."""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeVar

import msgspec

from corpus_ops.errors import CorpusError, DamagedError, DamagedFile, ScratchLost, SettingsError
from corpus_ops.store import layout
from corpus_ops.store.backends import open_backend
from corpus_ops.store.manifests import File, Listing, RawFile

if TYPE_CHECKING:
    from corpus_ops.sources.credentials import Credentials

T = TypeVar("T")
PACKED_FILE_BYTES = 1 << 20  # smaller source files share a blob


class _Version(msgspec.Struct):
    format: int


class _Envelope(_Version):
    sha256: str
    body: msgspec.Raw


class Store:
    """Light to pickle: a job carries one, and opens its own connection."""

    def __init__(self, root: str, credentials: "Credentials | None" = None) -> None:
        self._arguments = (root, credentials)
        self.backend = open_backend(root, credentials)
        self._manifests: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, self._arguments

    def url(self, path: str) -> str:
        return self.backend.url(path)

    def prepare(self) -> None:
        """Make the store if it is new, and refuse one that a newer release wrote."""
        try:
            if self.backend.size(layout.MARKER) is None:
                self.backend.create(layout.MARKER, seal("A corpus-ops store. `corpus-ops show` says what it holds."))
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise SettingsError(f"cannot keep a store in {self.backend.root}: {error.strerror}") from None
        self.require()

    def require(self) -> None:
        if self.read(layout.MARKER, str) is None:
            raise SettingsError(f"there is no store at {self.backend.root}")

    def read(self, path: str, kind: type[T]) -> T | None:
        try:
            return self.unseal(path, self.backend.read(path), kind)
        except FileNotFoundError:
            return None

    def write(self, path: str, content: object) -> None:
        self.backend.write(path, seal(content), durable=not layout.is_scratch(path))

    def unseal(self, path: str, data: bytes, kind: type[T]) -> T:
        try:
            version = msgspec.json.decode(data, type=_Version).format
            if version > layout.FORMAT_VERSION:
                raise SettingsError(
                    f"{self.url(path)} has store format version {version}, and this corpus-ops reads up to version "
                    f"{layout.FORMAT_VERSION}: upgrade corpus-ops"
                )
            envelope = msgspec.json.decode(data, type=_Envelope)
            if version == layout.FORMAT_VERSION and hashlib.sha256(envelope.body).hexdigest() == envelope.sha256:
                return msgspec.json.decode(envelope.body, type=kind)
        except (msgspec.DecodeError, UnicodeError):
            pass
        raise self.damage(path, "is damaged")

    def find(self, artifact: str, kind: type[T]) -> T | None:
        """The artifact's manifest, or None if it is not finished."""
        if artifact in self._manifests:
            return self._manifests[artifact]
        manifest = self.read(layout.manifest(artifact), kind)
        if manifest is not None and not layout.is_scratch(artifact):
            self._manifests[artifact] = manifest
        return manifest

    def prefetch(self, artifacts: Iterable[str], kind: type[T]) -> None:
        """Read many manifests side by side, for the `find` and `load` calls that follow."""
        if not self.backend.is_local:
            self.backend.each(lambda artifact: self.find(artifact, kind), list(artifacts))

    def load(self, artifact: str, kind: type[T]) -> T:
        manifest = self.find(artifact, kind)
        if manifest is None:
            raise self.damage(layout.manifest(artifact), "is missing")
        return manifest

    def commit(self, artifact: str, manifest: object) -> None:
        """Finish an artifact whose files are all in place."""
        self.write(layout.manifest(artifact), manifest)
        self.backend.delete(self._own_files(layout.receipts(artifact)))

    def commit_first(self, artifact: str, manifest: T) -> T:
        """Finish an artifact unless it is finished, and return the manifest that stands."""
        if self.find(artifact, type(manifest)) is None:
            self.backend.create(layout.manifest(artifact), seal(manifest))
        return self.load(artifact, type(manifest))

    def commit_listing(self, drop: str, files: Iterable[RawFile]) -> str:
        listing = Listing(drop, sorted(files, key=lambda file: (file.source, file.name)))
        artifact = layout.artifact(layout.Kind.LISTING, listing, label=drop)
        self.write(layout.manifest(artifact), listing)
        self._manifests[artifact] = listing
        return artifact

    def receipts(self, artifact: str, kind: type[T]) -> dict[int, T]:
        """The results of the jobs that an unfinished artifact has behind it, as far as they are of this kind."""

        def read(path: str) -> T | None:
            try:
                return self.read(path, kind)
            except (DamagedError, ScratchLost):
                return None  # its job runs again

        paths = self._own_files(layout.receipts(artifact))
        found = zip(paths, self.backend.each(read, paths), strict=True)
        return {int(path.rpartition("/")[2].removesuffix(".json")): each for path, each in found if each is not None}

    def withdraw(self, artifact: str) -> None:
        """Make the artifact unfinished again."""
        self._manifests.pop(artifact, None)
        self.backend.delete([layout.manifest(artifact), *self._own_files(layout.receipts(artifact))])

    def discard(self, *scratch_artifacts: str) -> None:
        files = [path for paths in self.backend.each(self._own_files, list(scratch_artifacts)) for path in paths]
        # Manifests first, so that nothing looks finished while its files go.
        manifests = {path for path in files if path == layout.manifest(layout.artifact_of(path))}
        self.backend.delete(manifests)
        self.backend.delete(path for path in files if path not in manifests)

    def write_file(self, path: str, data: bytes) -> File:
        self.backend.write(path, data)
        return File(path, len(data), hashlib.sha256(data).hexdigest())

    def read_file(self, file: File) -> bytes:
        with self.open_file(file) as opened:
            return opened.read()

    @contextmanager
    def open_file(self, file: File) -> Iterator[IO[bytes]]:
        """The whole file on a local disk, checked against its hash."""
        with ExitStack() as stack:
            opened = stack.enter_context(self._open(file.path))
            self._check(file.path, opened, file.sha256)
            yield opened

    def open_raw_files(self, files: Iterable[RawFile]) -> Iterator[IO[bytes]]:
        """Each source file in turn, checked. It is open until the next is asked for."""
        pack_path, pack = "", b""
        for file in files:
            if file.size >= PACKED_FILE_BYTES:
                with self.open_file(File(file.blob, file.size, file.sha256)) as opened:
                    yield opened
                continue
            if file.blob != pack_path:
                with self._open(file.blob) as opened:
                    pack_path, pack = file.blob, opened.read()
            content = io.BytesIO(pack[file.offset : file.offset + file.size])
            self._check(file.blob, content, file.sha256)
            yield content

    def damage(self, path: str, what: str) -> CorpusError:
        if layout.is_scratch(path):
            return ScratchLost(path)
        return DamagedFile(self.url(path), path, what)

    @contextmanager
    def _open(self, path: str) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            try:
                opened = stack.enter_context(self.backend.open_local(path))
            except FileNotFoundError:
                raise self.damage(path, "is missing") from None
            yield opened

    def _check(self, path: str, opened: Any, sha256: str) -> None:
        if hashlib.file_digest(opened, "sha256").hexdigest() != sha256:
            raise self.damage(path, "does not match its sha256")
        opened.seek(0)

    def _own_files(self, folder: str) -> list[str]:
        return [path for path in self.backend.walk(folder) if re.fullmatch(layout.OWN_PATH, path)]


def seal(content: object) -> bytes:
    """JSON that carries its format version and its own hash."""
    body = msgspec.json.encode(content, order="deterministic")
    envelope = _Envelope(layout.FORMAT_VERSION, hashlib.sha256(body).hexdigest(), msgspec.Raw(body))
    return msgspec.json.encode(envelope) + b"\n"
