"""One attempt at a file over HTTP(S): ranges and validators."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from urllib3 import BaseHTTPResponse, exceptions

from corpus_ops.basics.compression import compression_of
from corpus_ops.sources.http_faults import connection_fault, refusal, timestamp
from corpus_ops.sources.http_requests import finish, follow, parse_url
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, ByteRange, Patience


@contextmanager
def open_url(
    url: str, secret_headers: Mapping[str, str], span: ByteRange | None, known_version: str | None, patience: Patience
) -> Iterator[Body]:
    # Asked for no encoding, some object stores unpack a .gz on the way.
    is_gzip = compression_of(parse_url(url).path or "") == "gzip"
    headers = {"Accept-Encoding": "gzip" if is_gzip else "identity"}
    range_headers = {}
    if span:
        range_headers["Range"] = span.range_header
        if span.token:
            range_headers["If-Range"] = span.token
    elif known_version and re.fullmatch(r'(W/)?"[ -~]*"', known_version):
        headers["If-None-Match"] = known_version
    response = follow(url, headers | range_headers, secret_headers, patience)
    try:
        if span and response.status in (206, 412, 416) and not _gives_part(response, span):
            finish(response)
            span = None
            response = follow(url, headers, secret_headers, patience)
        if response.status == 304 and "If-None-Match" in headers:
            yield Body(iter(()), known_version, None)
        else:
            yield _body(response, span, patience)
    finally:
        finish(response)


def _body(response: BaseHTTPResponse, span: ByteRange | None, patience: Patience) -> Body:
    status = response.status
    headers = response.headers
    offset = 0
    size = response.length_remaining
    if status == 206 and (content_range := _content_range(response)):
        offset, size = content_range
    if status not in (200, 203, 204, 206) or (status == 206 and not content_range) or (offset and not span):
        raise refusal(status, headers)
    version = headers.get("ETag")
    if not version and (modified := _settled_time(response)):
        version = f"{modified}; {size}"
    return Body(
        _chunks(response, patience),
        version=version,
        size=size,
        offset=offset,
        resume_token=_resume_token(response),
        content_encoding=headers.get("Content-Encoding", ""),
        content_type=headers.get("Content-Type", ""),
        is_part=status == 206 and span is not None,
    )


def _chunks(response: BaseHTTPResponse, patience: Patience) -> Iterator[bytes]:
    try:
        while chunk := response.read1(CHUNK_SIZE, decode_content=False):
            yield chunk
    except (exceptions.HTTPError, OSError) as error:
        raise connection_fault(error, patience) from None


def _gives_part(response: BaseHTTPResponse, span: ByteRange) -> bool:
    """Not every server heeds If-Range, so the answer itself must show the same file at the right place."""
    offset, _ = _content_range(response) or (None, None)
    return response.status == 206 and offset == span.offset and span.token in (None, _resume_token(response))


def _content_range(response: BaseHTTPResponse) -> tuple[int, int] | None:
    found = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", response.headers.get("Content-Range", "").strip())
    return (int(found[1]), int(found[2])) if found else None


def _resume_token(response: BaseHTTPResponse) -> str | None:
    if tag := response.headers.get("ETag"):
        return None if tag.startswith("W/") else tag
    return _settled_time(response)


def _settled_time(response: BaseHTTPResponse) -> str | None:
    """Last-Modified, unless it is so recent that the file can change again within the same second."""
    modified = response.headers.get("Last-Modified")
    then = timestamp(modified)
    now = timestamp(response.headers.get("Date"))
    return modified if then and now and now - then > 1 else None
