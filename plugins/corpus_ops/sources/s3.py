"""Listing and reading objects on S3. It calls the API through s3fs's client, so that keys stay exactly as they are."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore import exceptions
from fsspec.asyn import sync

from corpus_ops.basics.redaction import scrub
from corpus_ops.errors import CorpusError, InputError
from corpus_ops.sources.credentials import Credentials, open_filesystem, secrets_of
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, Interrupted, Missing, Patience, Span
from corpus_ops.sources.tree import Entry, Tree

_PASSING_CODES = ("RequestTimeout", "SlowDown", "Throttling", "ThrottlingException")
_PASSING_ERRORS = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)


class _Changed(Interrupted):
    pass


class S3Tree(Tree):
    def __init__(self, uri: str, credentials: Credentials | None, patience: Patience) -> None:
        self._filesystem, _ = open_filesystem(uri, credentials)
        self._credentials, self._patience = credentials, patience
        self._walked: dict[str, list[Entry]] = {}

    def entry(self, path: str) -> Entry | None:
        bucket, key = _split(path)
        name, refusal = path.rpartition("/")[2], None
        try:
            if key:
                head = self._call("head_object", Bucket=bucket, Key=key)
                if head["ContentLength"]:  # an empty object may only mark a folder
                    return Entry(name, "file", head["ContentLength"], head["ETag"])
                empty = Entry(name, "file", 0, head["ETag"])
                return Entry(name, "folder") if self._holds_objects(path) else empty
        except Missing:
            pass
        except InputError as error:
            refusal = error  # with rights to one prefix only, that is the answer for a folder too
        if self._holds_objects(path):
            return Entry(name, "folder")
        if refusal:
            raise refusal
        return None

    def entries(self, folder: str, prefix: str = "") -> list[Entry]:
        if folder in self._walked:
            return self._walked[folder]
        return [entry for entry in self._list(folder, prefix, Delimiter="/") if entry.name or entry.kind == "folder"]

    def expect_walk(self, folder: str) -> None:
        if folder in self._walked:
            return
        walked: dict[str, list[Entry]] = {folder: []}
        for entry in self._list(folder, ""):
            *parents, name = entry.name.split("/")
            path = folder
            for parent in parents:
                if f"{path}/{parent}" not in walked:
                    walked[path].append(Entry(parent, "folder"))
                    walked[f"{path}/{parent}"] = []
                path = f"{path}/{parent}"
            if name:
                walked[path].append(entry._replace(name=name))
        self._walked |= walked

    def _holds_objects(self, folder: str) -> bool:
        return next(self._list(folder, "", MaxKeys=1), None) is not None

    def _list(self, folder: str, prefix: str, **options: Any) -> Iterator[Entry]:
        bucket, start = _split(f"{folder}/")
        while True:
            page = self._call("list_objects_v2", Bucket=bucket, Prefix=start + prefix, **options)
            for item in page.get("CommonPrefixes", ()):
                yield Entry(item["Prefix"][len(start) : -1], "folder")
            for item in page.get("Contents", ()):
                yield Entry(item["Key"][len(start) :], "file", item["Size"], item.get("ETag"))
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    @contextmanager
    def open_body(self, uri: str, span: Span | None) -> Iterator[Body]:
        bucket, key = _split(uri)
        rest = {"Range": span.range_header} if span else {}
        if span and span.token:
            rest["IfMatch"] = span.token
        try:
            answer = self._call("get_object", Bucket=bucket, Key=key, **rest)
        except _Changed:
            answer = self._call("get_object", Bucket=bucket, Key=key)
        part = answer.get("ContentRange")
        offset = span.offset if span and part else 0
        tag, stream = answer.get("ETag"), answer["Body"]
        try:
            size = int(part.rpartition("/")[2]) if part else answer["ContentLength"]
            yield Body(
                self._chunks(stream), tag, size, offset, tag, answer.get("ContentEncoding", ""), is_span=bool(part)
            )
        finally:
            self._filesystem.loop.call_soon_threadsafe(stream.close)

    def _chunks(self, stream: Any) -> Iterator[bytes]:
        while chunk := self._wait(lambda: asyncio.wait_for(stream.read(CHUNK_SIZE), self._patience.stall)):
            yield chunk

    def _call(self, method: str, **arguments: Any) -> Any:
        return self._wait(lambda: getattr(self._filesystem.s3, method)(**arguments))

    def _wait(self, start: Any) -> Any:
        async def run() -> Any:
            return await start()

        try:
            return sync(self._filesystem.loop, run)
        except Exception as error:
            raise self._fault(error) from None

    def _fault(self, error: Exception) -> CorpusError:
        if isinstance(error, exceptions.ClientError):
            code = error.response.get("Error", {}).get("Code", "")
            metadata = error.response.get("ResponseMetadata", {})
            status = metadata.get("HTTPStatusCode", 0)
            cause = f"S3 answers {status} {code}".removesuffix(f" {status}")  # its message may quote a key
            if status == 404 and code != "NoSuchBucket":
                return Missing(cause)
            if status in (412, 416):
                return _Changed(cause)
            if status >= 500 or status == 429 or code in _PASSING_CODES:
                wait = metadata.get("HTTPHeaders", {}).get("retry-after", "")
                return Interrupted(cause, float(wait) if wait.isdecimal() else 0)
            return InputError(cause + ": check the source's conn_id or the AWS_* variables" * (status in (401, 403)))
        if isinstance(error, exceptions.NoCredentialsError):
            return InputError("no AWS credentials: set conn_id or the AWS_* variables (a public bucket: anon=true)")
        cause = scrub(error, *secrets_of(self._credentials)) or f"S3 sent nothing for {self._patience.stall:g} s"
        permanent = isinstance(error, exceptions.BotoCoreError) and not isinstance(error, _PASSING_ERRORS)
        return InputError(cause) if permanent else Interrupted(cause)


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.partition("://")[2].partition("/")
    return bucket, key
