"""A store under an S3 prefix."""

import errno
import functools
import io
import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO, Any

from corpus_ops.errors import CorpusError, SettingsError, TransientError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.s3_client import listing_pages
from corpus_ops.store.backends.bucket_requests import Bucket, UnsupportedByStore
from corpus_ops.store.backends.contract import Backend, Draft, Stat, Upload, new_draft_path

_DELETIONS_AT_ONCE = 1000


class S3Draft(Draft):
    def __init__(self, bucket: Bucket, file: IO[bytes]) -> None:
        self._bucket = bucket
        self.file = file

    def commit(self, path: str, *, durable: bool = True) -> None:
        self._bucket.upload(path, self.file)


class S3Backend(Backend):
    is_local = False

    def __init__(self, root: str, credentials: Credentials | None) -> None:
        self._bucket = Bucket(root, credentials)
        self._prefix = self._bucket.prefix
        self.root = self._bucket.root

    def require_safe_writes(self) -> None:
        path = new_draft_path()
        try:
            self.create(path, b"first")
            if self.create(path, b"second"):
                raise self._unsafe("ignores")
        finally:
            with suppress(CorpusError, FileNotFoundError):  # gc removes what is left
                self._bucket.call("delete_object", path)

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with _temporary_file() as file:
            yield S3Draft(self._bucket, file)

    def write(self, path: str, data: bytes, *, durable: bool = True) -> None:
        self._bucket.upload(path, io.BytesIO(data))

    def create(self, path: str, data: bytes) -> bool:
        try:
            self._bucket.put(path, data, IfNoneMatch="*")
        except FileExistsError:
            return False
        except UnsupportedByStore:
            raise self._unsafe("does not implement") from None
        return True

    def touch(self, path: str) -> None:
        self._bucket.put(path, b"")

    def read(self, path: str) -> bytes:
        content = io.BytesIO()
        self._download(path, content)
        return content.getvalue()

    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        def attempt() -> int:
            filled = 0
            for chunk in self._bucket.chunks(path, Range=f"bytes={start}-{start + len(buffer) - 1}"):
                buffer[filled : filled + len(chunk)] = chunk
                filled += len(chunk)
            return filled

        try:
            return self._bucket.persist(path, attempt) if len(buffer) else 0
        except EOFError:
            return 0

    @contextmanager
    def open_local(self, path: str) -> Iterator[IO[bytes]]:
        with _temporary_file() as file:
            self._download(path, file)
            file.seek(0)
            yield file

    def size(self, path: str) -> int | None:
        try:
            return int(self._bucket.call("head_object", path)["ContentLength"])
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[str]:
        start = len(self._folder_key(folder))
        keys = set()
        for page in self._pages(folder, Delimiter="/"):
            keys |= {item["Key"] for item in page.get("Contents", ())}
            keys |= {item["Prefix"][:-1] for item in page.get("CommonPrefixes", ())}
        return sorted(key[start:] for key in keys if key[start:])

    def walk(self, folder: str) -> dict[str, Stat]:
        return {
            item["Key"].removeprefix(self._prefix): Stat(item["Size"], item["LastModified"].timestamp())
            for page in self._pages(folder)
            for item in page.get("Contents", ())
            if not item["Key"].endswith("/")  # consoles mark folders with such keys
        }

    def delete(self, paths: Iterable[str]) -> None:
        left = iter(dict.fromkeys(paths))
        while batch := list(islice(left, _DELETIONS_AT_ONCE)):
            self._bucket.delete(batch)

    def sweep_drafts(self) -> None:
        """Drafts are nameless local files, which end with their process."""

    def unfinished_uploads(self, folders: Iterable[str]) -> list[Upload]:
        starts = tuple(map(self._folder_key, folders))
        try:
            items = [item for item in self._bucket.uploads() if item["Key"].startswith(starts)]
        except SettingsError as error:  # the right to list them is one of its own, and gc can do the rest without
            logging.getLogger("corpus_ops").warning("Unfinished uploads cannot be listed, and stay: %s", error)
            return []
        return [
            Upload(item["Key"].removeprefix(self._prefix), item["UploadId"], item["Initiated"].timestamp())
            for item in items
        ]

    def abort_uploads(self, uploads: Iterable[Upload]) -> None:
        for upload in uploads:
            with suppress(FileNotFoundError):
                self._bucket.call("abort_multipart_upload", upload.path, UploadId=upload.id)

    def _folder_key(self, folder: str) -> str:
        return f"{self._prefix}{folder}/" if folder else self._prefix

    def _pages(self, folder: str, **options: str) -> Iterator[dict[str, Any]]:
        request = functools.partial(self._bucket.request, path=folder)
        return listing_pages(request, Prefix=self._folder_key(folder), **options)

    def _download(self, path: str, target: IO[bytes]) -> None:
        def attempt() -> None:
            target.seek(0)
            target.truncate()
            target.writelines(self._bucket.chunks(path))

        self._bucket.persist(path, attempt)

    def _unsafe(self, fault: str) -> SettingsError:
        return SettingsError(
            f"{self.root} cannot hold a store: {self._bucket.client.endpoint()} {fault} conditional writes "
            "(If-None-Match), so two runs could overwrite each other. Use a service that has them, or a folder"
        )


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    """Objects pass through the local disk, which a message must not confuse with the store."""
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise TransientError(
            f"no room in {tempfile.gettempdir()}: {error.strerror}; free some, or set TMPDIR"
        ) from None
