"""A store under an S3 prefix."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

from corpus_ops.errors import SettingsError, TransientError
from corpus_ops.sources.credentials import Credentials, open_filesystem
from corpus_ops.sources.redaction import redact
from corpus_ops.store.backend import Backend, Draft, Stat

_PART_BYTES = 16 << 20
_MOST_PARTS = 9000


class S3Draft(Draft):
    def __init__(self, backend: "S3Backend", file: IO[bytes]) -> None:
        self.backend, self.file = backend, file

    def commit(self, path: str, *, durable: bool = True) -> None:
        part_bytes = max(_PART_BYTES, self.file.seek(0, 2) // _MOST_PARTS)
        self.file.seek(0)
        with self.backend.reaching(path) as key:
            # Closing is what publishes the object, so a failure must not close it.
            upload = self.backend.fs.open(key, "wb", block_size=part_bytes)
            try:
                while part := self.file.read(part_bytes):
                    upload.write(part)
            except BaseException:
                upload.closed = True
                upload.discard()
                raise
            upload.close()


class S3Backend(Backend):
    is_local = False

    def __init__(self, root: str, credentials: Credentials | None) -> None:
        if not root.startswith("s3://") or "@" in root.split("/")[2] or "?" in root:
            raise SettingsError(f"store must be a folder or a plain s3://bucket/prefix, not {redact(root)}")
        self.root = root.rstrip("/")
        self.fs, self._prefix = open_filesystem(self.root, credentials)

    @contextmanager
    def reaching(self, path: str) -> Iterator[str]:
        """Give the object's key, and name the file in whatever goes wrong."""
        from botocore.exceptions import NoCredentialsError

        try:
            yield f"{self._prefix}/{path}"
        except (FileNotFoundError, FileExistsError) as error:
            if "bucket does not exist" in str(error):
                raise SettingsError(f"the bucket of the store {self.root} does not exist") from None
            raise
        except (PermissionError, NoCredentialsError) as error:
            raise SettingsError(f"no access to {self.url(path)}: {error}") from None
        except Exception as error:
            raise TransientError(f"cannot reach {self.url(path)}: {error}") from None

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with tempfile.TemporaryFile() as file:
            yield S3Draft(self, file)

    def create(self, path: str, data: bytes) -> bool:
        try:
            with self.reaching(path) as key:
                self.fs.pipe_file(key, data, mode="create")
        except FileExistsError:
            return False
        return True

    def read(self, path: str) -> bytes:
        return self._get(path)

    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        data = self._get(path, start=start, end=start + len(buffer)) if len(buffer) else b""
        buffer[: len(data)] = data
        return len(data)

    @contextmanager
    def open_local(self, path: str) -> Iterator[IO[bytes]]:
        size = self.size(path)
        if size is None:
            raise FileNotFoundError(self.url(path))
        with tempfile.TemporaryFile() as file:
            for start in range(0, size, _PART_BYTES):
                file.write(self._get(path, start=start, end=min(size, start + _PART_BYTES)))
            file.seek(0)
            yield file

    def size(self, path: str) -> int | None:
        try:
            with self.reaching(path) as key:
                return int(self.fs.size(key))
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[str]:
        try:
            with self.reaching(folder) as key:
                return sorted(name.rstrip("/").rpartition("/")[2] for name in self.fs.ls(key))
        except FileNotFoundError:
            return []

    def walk(self, folder: str) -> dict[str, Stat]:
        with self.reaching(folder) as key:
            found = self.fs.find(key, detail=True)
        start = len(self._prefix) + 1
        return {key[start:]: Stat(info["size"], info["LastModified"].timestamp()) for key, info in found.items()}

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self.reaching(path) as key:
                self.fs.rm_file(key)

    def sweep_drafts(self) -> None:
        """Drafts are nameless local files, which end with their process."""

    def _get(self, path: str, **span: int) -> bytes:
        with self.reaching(path) as key:
            return bytes(self.fs.cat_file(key, **span))
