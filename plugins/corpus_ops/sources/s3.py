"""Listing and reading a source's objects on S3."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from corpus_ops.basics.redaction import redact, without_user_info
from corpus_ops.errors import SettingsError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.s3_client import S3Client, listing_pages
from corpus_ops.sources.s3_faults import BeyondEnd, ConditionFailed, Refused
from corpus_ops.sources.transfer import Body, ByteRange, Missing, Patience
from corpus_ops.sources.tree import Entry, Tree


class S3Tree(Tree):
    def __init__(self, uri: str, credentials: Credentials | None, patience: Patience) -> None:
        if without_user_info(uri) != uri:
            raise SettingsError(
                f"cannot open {redact(uri)}: "
                "keys belong in a connection (conn_id) or the AWS_* variables, not in the address"
            )
        self._client = S3Client(credentials, setting="conn_id", timeout=patience.stall)
        self._walked: dict[str, list[Entry]] = {}

    def entry(self, path: str) -> Entry | None:
        bucket, key = _split(path)
        name = path.rpartition("/")[2]
        refusal = None
        try:
            if key:
                head = self._client.call("head_object", Bucket=bucket, Key=key)
                if head["ContentLength"]:  # an empty object may only mark a folder
                    return Entry(name, "file", head["ContentLength"], head["ETag"])
                empty = Entry(name, "file", 0, head["ETag"])
                return Entry(name, "folder") if self._holds_objects(path) else empty
        except Missing:
            pass
        except Refused as error:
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
        for page in listing_pages(self._client.call, Bucket=bucket, Prefix=start + prefix, **options):
            for item in page.get("CommonPrefixes", ()):
                yield Entry(item["Prefix"][len(start) : -1], "folder")
            for item in page.get("Contents", ()):
                yield Entry(item["Key"][len(start) :], "file", item["Size"], item.get("ETag"))

    @contextmanager
    def open_body(self, uri: str, span: ByteRange | None) -> Iterator[Body]:
        bucket, key = _split(uri)
        part = {"Range": span.range_header} if span else {}
        if span and span.token:
            part["IfMatch"] = span.token
        try:
            answer = self._client.call("get_object", Bucket=bucket, Key=key, **part)
        except (ConditionFailed, BeyondEnd):
            answer = self._client.call("get_object", Bucket=bucket, Key=key)
        content_range = answer.get("ContentRange")
        with closing(answer["Body"]):
            yield Body(
                self._client.chunks(answer),
                version=answer.get("ETag"),
                size=int(content_range.rpartition("/")[2]) if content_range else answer.get("ContentLength"),
                offset=span.offset if span and content_range else 0,
                resume_token=answer.get("ETag"),
                content_encoding=answer.get("ContentEncoding", ""),
                is_part=bool(content_range),
            )


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.partition("://")[2].partition("/")
    return bucket, key
