"""The one way to S3, for sources and the store. It calls the API directly, so that keys stay exactly as they are."""

import functools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from corpus_ops.basics.redaction import guard_library_logs, redact
from corpus_ops.sources.credentials import Credentials, secrets_of
from corpus_ops.sources.s3_faults import BeyondEnd, ConditionFailed, Refused, StaleCredentials, fault_of
from corpus_ops.sources.s3_settings import Connected, S3Settings, connect, s3_settings

_READ_SIZE = 1 << 16  # a read that stalls loses what it has gathered


class _Shared:
    """A botocore client is slow to make, so threads share one until its credentials fail or grow old."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connected: Connected | None = None

    def client(self, settings: S3Settings, timeout: float) -> Any:
        with self._lock:
            if self._connected is None or time.monotonic() >= self._connected.renew_at:
                self._connected = connect(settings, timeout)
            return self._connected.client

    def discard(self, client: Any) -> None:
        with self._lock:
            if self._connected and self._connected.client is client:  # or another thread has replaced it already
                self._connected = None


_finding_shared = threading.Lock()


@functools.lru_cache(maxsize=16)
def _shared_for(settings: bytes, timeout: float, process: int, variables: frozenset[tuple[str, str]]) -> _Shared:
    guard_library_logs()
    return _Shared()


class S3Client:
    """Each method makes one attempt, and raises only the errors of `s3_faults`. Callers repeat it with `persist`."""

    def __init__(self, credentials: Credentials | None, setting: str, timeout: float) -> None:
        """`setting` is the recipe's key that names the connection, for messages."""
        self._credentials = credentials
        self._setting = setting
        self._timeout = timeout
        self._settings = s3_settings(credentials)
        variables = frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
        with _finding_shared:
            self._shared = _shared_for(msgspec.json.encode(self._settings), timeout, os.getpid(), variables)

    def endpoint(self) -> str:
        with self._faults():
            return redact(self._shared.client(self._settings, self._timeout).meta.endpoint_url)

    def call(self, operation: str, **arguments: Any) -> Any:
        if self._settings.requester_pays or self._settings.service_config.s3.requester_pays:
            arguments["RequestPayer"] = "requester"
        client = None
        try:
            with self._faults():
                client = self._shared.client(self._settings, self._timeout)
                return getattr(client, operation)(**arguments)
        except (ConditionFailed, BeyondEnd):
            raise
        except (StaleCredentials, Refused):  # keys may have been rotated, too
            self._shared.discard(client)
            raise

    def chunks(self, answer: dict[str, Any]) -> Iterator[bytes]:
        """The body of an answer to `get_object`, which the caller closes."""
        with self._faults():
            yield from answer["Body"].iter_chunks(_READ_SIZE)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise fault_of(error, self._setting, secrets_of(self._credentials)) from None


def listing_pages(request: Callable[..., Any], **options: Any) -> Iterator[dict[str, Any]]:
    """The answers to `list_objects_v2`. `request` is `S3Client.call`, or a function that repeats it."""
    while True:
        page = request("list_objects_v2", **options)
        yield page
        if not page.get("IsTruncated"):
            return
        options["ContinuationToken"] = page["NextContinuationToken"]
