"""A store's requests of S3: repeated while they are interrupted, and with errors that name the file."""

import base64
import errno
import hashlib
import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import IO, Any

from corpus_ops.basics.redaction import redact
from corpus_ops.errors import CorpusError, SettingsError, TransientError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.s3_client import S3Client
from corpus_ops.sources.s3_faults import BeyondEnd, ConditionFailed, Refused, Unsupported, key_fault
from corpus_ops.sources.transfer import PATIENCE, Missing, Patience, Result, persist

_PART_BYTES = 16 << 20
_MOST_PARTS = 10_000


class UnsupportedByStore(SettingsError):
    """An S3-compatible store lacks something that was asked of it."""


class Bucket:
    """Paths are relative to the store's prefix."""

    def __init__(self, root: str, credentials: Credentials | None) -> None:
        if not root.startswith("s3://") or "@" in root.split("/")[2] or "?" in root:
            raise SettingsError(f"store must be a folder or a plain s3://bucket/prefix, not {redact(root)}")
        self.root = root.rstrip("/")
        self.name, _, self.prefix = f"{self.root}/".removeprefix("s3://").partition("/")
        attempts = os.environ.get("AWS_MAX_ATTEMPTS", "")
        self._patience = Patience(attempts=int(attempts)) if attempts.isdecimal() else PATIENCE
        self.client = S3Client(credentials, setting="store_conn_id", timeout=self._patience.stall)

    def call(self, operation: str, path: str, **arguments: Any) -> Any:
        """A request about one object."""
        return self.request(operation, path, Key=self.prefix + path, **arguments)

    def request(self, operation: str, path: str, **arguments: Any) -> Any:
        """Any request. `path` is only for messages."""
        return self.persist(path, lambda: self.client.call(operation, Bucket=self.name, **arguments))

    def chunks(self, path: str, **options: str) -> Iterator[bytes]:
        """One attempt at an object's bytes."""
        answer = self.client.call("get_object", Bucket=self.name, Key=self.prefix + path, **options)
        with closing(answer["Body"]):
            yield from self.client.chunks(answer)

    def persist(self, path: str, attempt: Callable[[], Result]) -> Result:
        url = f"{self.root}/{path}"
        try:
            return persist(attempt, f"cannot use {url}", self._patience)
        except Missing:
            raise FileNotFoundError(errno.ENOENT, "No such object", url) from None
        except ConditionFailed:
            raise FileExistsError(errno.EEXIST, "The object exists", url) from None
        except BeyondEnd:
            raise EOFError(url) from None
        except Unsupported as error:
            raise UnsupportedByStore(str(error)) from None
        except Refused as error:  # no input is at fault
            raise SettingsError(str(error)) from None

    def delete(self, paths: list[str]) -> None:
        keys = [{"Key": self.prefix + path} for path in paths]

        def attempt() -> None:
            answer = self.client.call("delete_objects", Bucket=self.name, Delete={"Objects": keys, "Quiet": True})
            for refused in answer.get("Errors", ()):
                if refused["Code"] != "NoSuchKey":
                    raise key_fault(refused["Code"], refused["Key"])

        self.persist(os.path.commonpath(paths), attempt)

    def uploads(self) -> Iterator[dict[str, Any]]:
        """The unfinished ones below the prefix."""
        markers: dict[str, str] = {}
        while True:
            page = self.request("list_multipart_uploads", "", Prefix=self.prefix, **markers)
            yield from page.get("Uploads", ())
            if not page.get("IsTruncated"):
                return
            markers = {"KeyMarker": page["NextKeyMarker"], "UploadIdMarker": page["NextUploadIdMarker"]}

    def put(self, path: str, data: bytes, **conditions: str) -> None:
        self.call("put_object", path, **_checked_body(data), **conditions)

    def upload(self, path: str, file: IO[bytes]) -> None:
        size = file.seek(0, os.SEEK_END)
        if size <= _PART_BYTES:
            file.seek(0)
            self.put(path, file.read())
            return
        part_size = max(_PART_BYTES, math.ceil(size / _MOST_PARTS))
        for _ in range(2):
            # An upload is gone once gc has aborted it, or once it is complete and the answer was lost.
            with suppress(FileNotFoundError):
                return self._upload_in_parts(path, file, part_size)
        raise TransientError(f"cannot write {self.root}/{path}: its upload keeps being aborted")

    def _upload_in_parts(self, path: str, file: IO[bytes], part_size: int) -> None:
        upload = self.call("create_multipart_upload", path)["UploadId"]
        parts: list[dict[str, Any]] = []
        file.seek(0)
        try:
            while part := file.read(part_size):
                number = len(parts) + 1
                answer = self.call("upload_part", path, UploadId=upload, PartNumber=number, **_checked_body(part))
                parts.append({"PartNumber": number, "ETag": answer["ETag"]})
            self.call("complete_multipart_upload", path, UploadId=upload, MultipartUpload={"Parts": parts})
        except Exception:
            with suppress(CorpusError, FileNotFoundError):
                self.call("abort_multipart_upload", path, UploadId=upload)
            raise


def _checked_body(data: bytes) -> dict[str, Any]:
    """MD5 is the one checksum that every S3-compatible store knows."""
    digest = hashlib.md5(data, usedforsecurity=False).digest()
    return {"Body": data, "ContentMD5": base64.b64encode(digest).decode()}
