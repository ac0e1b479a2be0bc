"""Reading and committing the manifests and files of artifacts."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeVar

from corpus_ops.errors import BrokenPromise, CorpusError, DamagedError, DamagedFile, ScratchLost, SettingsError
from corpus_ops.store import layout
from corpus_ops.store.backends import open_backend
from corpus_ops.store.kinds import File
from corpus_ops.store.sealing import seal, unseal

if TYPE_CHECKING:
    from corpus_ops.sources.credentials import Credentials

T = TypeVar("T")


class Store:
    """Light to pickle: a job carries one, and opens its own connection. Only store/ uses its `backend`."""

    def __init__(
        self, root: str, credentials: "Credentials | None" = None, promised: dict[str, str] | None = None
    ) -> None:
        self._credentials = credentials
        self.backend = open_backend(root, credentials)
        self.root: str = self.backend.root
        self.is_local: bool = self.backend.is_local
        self.promised = promised or {}  # the SHA-256 that each file under repair must get again, by path
        self._manifests: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.root, self._credentials, self.promised)

    def url(self, path: str) -> str:
        return self.backend.url(path)

    def prepare(self) -> None:
        """Before the first write: make the store if it is new, and refuse one that is unsafe or of a newer format."""
        try:
            is_new = self.read(layout.MARKER, str) is None
            self.backend.require_safe_writes()
            if is_new:
                self.backend.create(layout.MARKER, seal("A corpus-ops store. `corpus-ops show` says what it holds."))
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise SettingsError(f"cannot keep a store in {self.root}: {error.strerror}") from None

    def require(self) -> None:
        if self.read(layout.MARKER, str) is None:
            raise SettingsError(f"there is no store at {self.root}")

    def sweep_drafts(self) -> None:
        """Remove the half-written files of writers that died."""
        self.backend.sweep_drafts()

    def has(self, path: str) -> bool:
        return self.backend.size(path) is not None

    def side_by_side(self, request: Callable[[str], T], paths: Iterable[str]) -> list[T]:
        """Make many small requests, at once where the store is remote."""
        return self.backend.each(request, list(paths))

    def read(self, path: str, kind: type[T]) -> T | None:
        try:
            content = unseal(self.url(path), self.backend.read(path), kind)
        except FileNotFoundError:
            return None
        if content is None:
            raise self.damage(path, "is damaged")
        return content

    def write(self, path: str, content: object) -> None:
        self.backend.write(path, seal(content), durable=not layout.is_scratch(path))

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
        if not self.is_local:
            self.side_by_side(lambda artifact: self.find(artifact, kind), artifacts)

    def load(self, artifact: str, kind: type[T]) -> T:
        manifest = self.find(artifact, kind)
        if manifest is None:
            raise self.damage(layout.manifest(artifact), "is missing")
        return manifest

    def commit(self, artifact: str, manifest: object) -> None:
        """Finish an artifact whose files are all in place."""
        self.write(layout.manifest(artifact), manifest)
        self._manifests.pop(artifact, None)
        self.backend.delete(self._own_files(layout.receipts(artifact)))

    def commit_first(self, artifact: str, manifest: T) -> T:
        """Finish an artifact unless it is finished, and return the manifest that stands."""
        if self.find(artifact, type(manifest)) is None:
            self.backend.create(layout.manifest(artifact), seal(manifest))
        return self.load(artifact, type(manifest))

    def receipts(self, artifact: str, kind: type[T]) -> dict[int, T]:
        """The results of the jobs that an unfinished artifact has behind it, as far as they are of this kind."""

        def read(path: str) -> T | None:
            try:
                return self.read(path, kind)
            except (DamagedError, ScratchLost):
                return None  # its job runs again

        paths = self._own_files(layout.receipts(artifact))
        found = zip(paths, self.side_by_side(read, paths), strict=True)
        return {int(path.rpartition("/")[2].removesuffix(".json")): each for path, each in found if each is not None}

    def withdraw(self, artifact: str) -> None:
        """Make the artifact unfinished again."""
        self._manifests.pop(artifact, None)
        self.backend.delete([layout.manifest(artifact), *self._own_files(layout.receipts(artifact))])

    def discard(self, *artifacts: str, outputs: Iterable[str] = ()) -> None:
        """Remove working artifacts, with those of their files that a template named."""
        files = [path for paths in self.side_by_side(self._own_files, artifacts) for path in paths]
        # Manifests first, so that nothing looks finished while its files go.
        manifests = {path for path in files if path == layout.manifest(layout.artifact_of(path))}
        self.backend.delete(manifests)
        self.backend.delete([*outputs, *(path for path in files if path not in manifests)])

    def artifacts_in(self, folder: str) -> set[str]:
        """Finished or not."""
        return {f"{folder}/{name}" for name in self.backend.children(folder)}

    def write_file(self, path: str, data: bytes) -> File:
        sha256 = hashlib.sha256(data).hexdigest()
        self.require_promised(path, sha256)
        self.backend.write(path, data, durable=not layout.is_scratch(path))
        return File(path, len(data), sha256)

    def create_file(self, path: str, data: bytes) -> None:
        """Write the file unless it is there."""
        self.backend.create(path, data)

    def require_promised(self, path: str, sha256: str) -> None:
        """Called before a file is put in place."""
        if self.promised.get(path, sha256) != sha256:
            raise BrokenPromise(path)

    def read_file(self, file: File) -> bytes:
        with self.open_file(file) as opened:
            return opened.read()

    @contextmanager
    def open_file(self, file: File) -> Iterator[IO[bytes]]:
        """The whole file on a local disk, checked against its hash."""
        with self.open_unchecked(file.path) as opened:
            self.check(file.path, opened, file.sha256)
            yield opened

    @contextmanager
    def open_unchecked(self, path: str) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            try:
                opened = stack.enter_context(self.backend.open_local(path))
            except FileNotFoundError:
                raise self.damage(path, "is missing") from None
            yield opened

    def check(self, path: str, opened: Any, sha256: str) -> None:
        if not self.matches(opened, sha256):
            raise self.damage(path, "does not match its sha256")

    @staticmethod
    def matches(opened: Any, sha256: str) -> bool:
        found = hashlib.file_digest(opened, "sha256").hexdigest()
        opened.seek(0)
        return found == sha256

    def require_sizes(self, files: list[File]) -> None:
        """A quick look for holes. `verify` checks the contents."""
        for file, size in zip(files, self.backend.sizes([file.path for file in files]), strict=True):
            if size != file.size:
                raise self.damage(file.path, "is missing" if size is None else f"has {size:,} bytes, not {file.size:,}")

    def damage(self, path: str, what: str) -> CorpusError:
        if layout.is_scratch(path):
            return ScratchLost(path)
        return DamagedFile(self.url(path), path, what)

    def _own_files(self, folder: str) -> list[str]:
        return [path for path in self.backend.walk(folder) if layout.is_own(path)]
