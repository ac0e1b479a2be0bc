"""A store under an S3 prefix.

It calls the API through s3fs's client. The file methods of s3fs add a HEAD to each read and a listing to each miss, and
they repeat botocore's retries up to 25 times over, so that a stalled store would hold a run for hours.
"""

import errno
import io
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO, Any, TypeVar

from aiohttp import ClientPayloadError
from botocore import exceptions
from fsspec.asyn import sync

from corpus_ops.basics.redaction import redact, scrub
from corpus_ops.errors import CorpusError, SettingsError, TransientError
from corpus_ops.sources.credentials import Credentials, open_filesystem, secrets_of
from corpus_ops.sources.transfer import CHUNK_SIZE, Interrupted, Patience, persist
from corpus_ops.store.backends.contract import Backend, Draft, Stat

T = TypeVar("T")
_PART_BYTES = 16 << 20
_MOST_PARTS = 10_000
_DELETIONS_AT_ONCE = 1000
# For the two faults that botocore does not retry: a body that breaks off, and conditional writes that collide.
_PATIENCE = Patience(attempts=4, first_pause=0.2)


class S3Draft(Draft):
    def __init__(self, backend: "S3Backend", file: IO[bytes]) -> None:
        self.backend, self.file = backend, file

    def commit(self, path: str, *, durable: bool = True) -> None:
        self.backend.upload(path, self.file)


class S3Backend(Backend):
    is_local = False

    def __init__(self, root: str, credentials: Credentials | None) -> None:
        if not root.startswith("s3://") or "@" in root.split("/")[2] or "?" in root:
            raise SettingsError(f"store must be a folder or a plain s3://bucket/prefix, not {redact(root)}")
        self.root, self._credentials = root.rstrip("/"), credentials
        self._bucket, _, self._prefix = f"{self.root}/".removeprefix("s3://").partition("/")
        self._filesystem, _ = open_filesystem(self.root, credentials)

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        with _temporary_file() as file:
            yield S3Draft(self, file)

    def write(self, path: str, data: bytes, *, durable: bool = True) -> None:
        self.upload(path, io.BytesIO(data))

    def upload(self, path: str, file: IO[bytes]) -> None:
        size = file.seek(0, 2)
        file.seek(0)
        if size <= _PART_BYTES:
            self._call("put_object", path, Body=file.read())
            return
        upload, parts = self._call("create_multipart_upload", path)["UploadId"], list[dict[str, Any]]()
        try:
            while part := file.read(max(_PART_BYTES, math.ceil(size / _MOST_PARTS))):
                tag = self._call("upload_part", path, UploadId=upload, PartNumber=len(parts) + 1, Body=part)["ETag"]
                parts.append({"PartNumber": len(parts) + 1, "ETag": tag})
            self._call("complete_multipart_upload", path, UploadId=upload, MultipartUpload={"Parts": parts})
        except Exception:
            with suppress(CorpusError):
                self._call("abort_multipart_upload", path, UploadId=upload)
            raise

    def create(self, path: str, data: bytes) -> bool:
        try:
            self._call("put_object", path, Body=data, IfNoneMatch="*")
        except FileExistsError:
            return False
        return True

    def touch(self, path: str) -> None:
        self.write(path, b"")

    def read(self, path: str) -> bytes:
        content = io.BytesIO()
        self._download(path, content)
        return content.getvalue()

    def read_into(self, path: str, start: int, buffer: memoryview) -> int:
        def attempt() -> int:
            filled = 0
            for chunk in self._chunks(path, Range=f"bytes={start}-{start + len(buffer) - 1}"):
                buffer[filled : filled + len(chunk)] = chunk
                filled += len(chunk)
            return filled

        try:
            return self._persist(path, attempt) if len(buffer) else 0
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
            return int(self._call("head_object", path)["ContentLength"])
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[str]:
        start, keys = len(self._folder_key(folder)), set()
        for page in self._pages(folder, Delimiter="/"):
            keys |= {item["Key"] for item in page.get("Contents", ())}
            keys |= {item["Prefix"][:-1] for item in page.get("CommonPrefixes", ())}
        return sorted(key[start:] for key in keys if key[start:])

    def walk(self, folder: str) -> dict[str, Stat]:
        return {
            item["Key"][len(self._prefix) :]: Stat(item["Size"], item["LastModified"].timestamp())
            for page in self._pages(folder)
            for item in page.get("Contents", ())
            if not item["Key"].endswith("/")  # consoles mark folders with such keys
        }

    def delete(self, paths: Iterable[str]) -> None:
        left = iter(dict.fromkeys(paths))
        while batch := list(islice(left, _DELETIONS_AT_ONCE)):
            keys = [{"Key": self._prefix + path} for path in batch]
            answer = self._request("delete_objects", batch[0], Delete={"Objects": keys, "Quiet": True})
            for refused in answer.get("Errors", ()):
                kind = SettingsError if refused["Code"] == "AccessDenied" else TransientError
                raise kind(f"cannot remove s3://{self._bucket}/{refused['Key']}: S3 answers {refused['Code']}")

    def sweep_drafts(self) -> None:
        """Drafts are nameless local files, which end with their process."""

    def _folder_key(self, folder: str) -> str:
        return f"{self._prefix}{folder}/" if folder else self._prefix

    def _pages(self, folder: str, **options: str) -> Iterator[dict[str, Any]]:
        while True:
            yield (page := self._request("list_objects_v2", folder, Prefix=self._folder_key(folder), **options))
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _download(self, path: str, target: IO[bytes]) -> None:
        def attempt() -> None:
            target.seek(0)
            target.truncate()
            target.writelines(self._chunks(path))

        self._persist(path, attempt)

    def _chunks(self, path: str, **options: str) -> Iterator[bytes]:
        body = self._send("get_object", Key=self._prefix + path, **options)["Body"]
        try:
            while chunk := sync(self._filesystem.loop, body.read, CHUNK_SIZE):
                yield chunk
        except Exception as error:
            raise Interrupted(f"the transfer broke off: {self._describe(error)}") from None
        finally:
            self._filesystem.loop.call_soon_threadsafe(body.close)

    def _persist(self, path: str, attempt: Callable[[], T]) -> T:
        try:
            return persist(attempt, f"cannot use {self.url(path)}", _PATIENCE)
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "No such object", self.url(path)) from None

    def _call(self, method: str, path: str, **arguments: Any) -> Any:
        return self._request(method, path, Key=self._prefix + path, **arguments)

    def _request(self, method: str, path: str, **arguments: Any) -> Any:
        return self._persist(path, lambda: self._send(method, **arguments))

    def _send(self, method: str, **arguments: Any) -> Any:
        try:
            return sync(self._filesystem.loop, getattr(self._filesystem.s3, method), Bucket=self._bucket, **arguments)
        except Exception as error:
            raise self._fault(error) from None

    def _fault(self, error: Exception) -> Exception:
        if isinstance(error, exceptions.NoCredentialsError):
            return SettingsError("no AWS credentials: set store_conn_id or the AWS_* variables")
        if isinstance(error, exceptions.ParamValidationError):
            return SettingsError(self._describe(error))
        if isinstance(error, ClientPayloadError):  # in an answer that botocore reads itself, such as an error page
            return Interrupted(f"the transfer broke off: {self._describe(error)}")
        if not isinstance(error, exceptions.ClientError):
            return TransientError(self._describe(error))
        code = error.response.get("Error", {}).get("Code", "")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        cause = f"S3 answers {status} {code}".removesuffix(f" {status}")  # its message may quote a key
        match status, code:
            case _, "NoSuchBucket":
                return SettingsError("the bucket does not exist")
            case 404, "NoSuchKey" | "404":
                return FileNotFoundError(cause)
            case 409, "ConditionalRequestConflict":
                return Interrupted(cause)
            case 412, _:
                return FileExistsError(cause)
            case 416, _:
                return EOFError(cause)
            case 401 | 403, _:
                return SettingsError(f"{cause}: check store_conn_id or the AWS_* variables")
        return TransientError(cause)

    def _describe(self, error: Exception) -> str:
        return scrub(error, *secrets_of(self._credentials)) or type(error).__name__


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
