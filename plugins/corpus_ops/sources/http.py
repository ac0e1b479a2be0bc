"""One attempt at a file over HTTP(S): credentials, redirects, ranges and validators."""

import functools
import os
import re
import ssl
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote, unquote, urljoin

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.redaction import guard_library_logs, is_http, redact, scrub
from corpus_ops.errors import CorpusError, InputError, SettingsError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, Interrupted, Missing, Patience, Span

_MOST_REDIRECTS = 10
_PASSING_STATUSES = (408, 425, 429)
# In the extra of an `http` connection these are options of Airflow's hook; every other key is a header.
_HOOK_OPTIONS = {"timeout", "allow_redirects", "proxies", "proxy", "stream", "verify", "verify_ssl", "cert"}
_HOOK_OPTIONS |= {"max_redirects", "trust_env", "check_response"}


def credential_headers(url: str, credentials: Credentials | None) -> dict[str, str]:
    """The headers that prove who asks for `url`, from its user info or from a connection."""
    headers = {}
    if credentials:
        headers = {key.title(): str(value) for key, value in credentials.extra.items() if key not in _HOOK_OPTIONS}
        if credentials.login:
            headers["Authorization"] = _basic(credentials.login, credentials.password or "")
        elif credentials.password:
            headers["Authorization"] = f"Bearer {credentials.password.strip()}"
    if user_info := _parse(url).auth:
        headers["Authorization"] = _basic(*map(unquote, user_info.partition(":")[::2]))
    if not all(re.fullmatch(r"[\w-]+:[ -~]*", f"{key}:{value}", re.ASCII) for key, value in headers.items()):
        raise SettingsError("the connection holds a line break or another character that no HTTP header may hold")
    return headers


def same_origin(url: str, other: str) -> bool:
    """Whether what was meant for `url` may go to `other`: the same server, or its step up to HTTPS."""
    here, there = _origin(url), _origin(other)
    return here == there or (here, there) == (("http", here[1], 80), ("https", here[1], 443))


@contextmanager
def open_body(
    url: str, secret_headers: Mapping[str, str], span: Span | None, known_version: str | None, patience: Patience
) -> Iterator[Body]:
    # Asked for no encoding, some object stores unpack a .gz on the way.
    is_gzip = compression_of(_parse(url).path or "") == "gzip"
    headers = {"User-Agent": "corpus-ops", "Accept-Encoding": "gzip" if is_gzip else "identity"}
    range_headers = {}
    if span:
        range_headers["Range"] = span.range_header
        if span.token:
            range_headers["If-Range"] = span.token
    elif known_version and re.fullmatch(r'(W/)?"[ -~]*"', known_version):
        headers["If-None-Match"] = known_version
    response = _follow(url, headers | range_headers, secret_headers, patience)
    try:
        if span and response.status in (206, 412, 416) and not _gives_span(response, span):
            _finish(response)
            span = None
            response = _follow(url, headers, secret_headers, patience)
        if response.status == 304 and "If-None-Match" in headers:
            yield Body(iter(()), known_version, None)
        else:
            yield _body(response, span, patience)
    finally:
        _finish(response)


def _follow(
    url: str, headers: Mapping[str, str], secret_headers: Mapping[str, str], patience: Patience
) -> BaseHTTPResponse:
    for _ in range(_MOST_REDIRECTS + 1):
        address = _parse(url)._replace(auth=None, fragment=None)
        try:
            response = _pool(address).request(
                "GET",
                address.url,
                headers={**secret_headers, **headers},
                preload_content=False,
                decode_content=False,
                redirect=False,
                retries=False,
                timeout=patience.stall,
            )
        except (exceptions.HTTPError, OSError) as error:
            raise _fault(error, patience) from None
        if not (location := response.get_redirect_location()):
            return response
        _finish(response)
        try:
            # Header bytes arrive as Latin-1; a server that sends raw UTF-8 wants the same bytes back.
            target = urljoin(address.url, quote(location, safe="%/:=&?~#+!$,;'@()*[]", encoding="latin-1"))
        except ValueError:
            target = ""
        if not is_http(target):
            raise InputError(f"the server redirects to {redact(target)!r}, which is no HTTP address")
        if not same_origin(url, target):
            secret_headers = {}
        url = target
    raise InputError(f"the server redirects more than {_MOST_REDIRECTS} times")


def _body(response: BaseHTTPResponse, span: Span | None, patience: Patience) -> Body:
    status, headers = response.status, response.headers
    offset, size = 0, response.length_remaining
    if status == 206 and (content_range := _content_range(response)):
        offset, size = content_range
    if status not in (200, 203, 204, 206) or (status == 206 and not content_range) or (offset and not span):
        raise _refusal(response)
    version = headers.get("ETag") or ((modified := _settled_time(response)) and f"{modified}; {size}")
    return Body(
        _chunks(response, patience),
        version=version,
        size=size,
        offset=offset,
        resume_token=_resume_token(response),
        content_encoding=headers.get("Content-Encoding", ""),
        content_type=headers.get("Content-Type", ""),
        is_span=status == 206 and span is not None,
    )


def _chunks(response: BaseHTTPResponse, patience: Patience) -> Iterator[bytes]:
    try:
        while chunk := response.read1(CHUNK_SIZE, decode_content=False):
            yield chunk
    except (exceptions.HTTPError, OSError) as error:
        raise _fault(error, patience) from None


def _gives_span(response: BaseHTTPResponse, span: Span) -> bool:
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
    then, now = _timestamp(modified), _timestamp(response.headers.get("Date"))
    return modified if then and now and now - then > 1 else None


def _timestamp(http_date: str | None) -> float | None:
    parsed = parsedate_tz(http_date)
    return mktime_tz(parsed) if parsed and parsed[0] <= 9999 else None


def _refusal(response: BaseHTTPResponse) -> CorpusError:
    from http.client import responses

    status = response.status
    cause = f"the server answers {status} {responses.get(status, '')}".strip()
    if status in (404, 410):
        return Missing(cause)
    if status in (401, 403):
        return InputError(f"{cause}: check the source's conn_id, or whether its signature has expired")
    if status in _PASSING_STATUSES or status >= 500:
        asked = response.headers.get("Retry-After", "").strip()
        now = _timestamp(response.headers.get("Date")) or time.time()
        return Interrupted(cause, float(asked) if asked.isdecimal() else (_timestamp(asked) or now) - now)
    return InputError(cause)


def _fault(error: Exception, patience: Patience) -> CorpusError:
    reason = error.args[0] if error.args else None
    if isinstance(reason, ssl.SSLCertVerificationError):
        return InputError(f"the server's certificate is not trusted ({reason.verify_message}); see SSL_CERT_FILE")
    if isinstance(error, exceptions.NewConnectionError):
        return Interrupted(f"cannot connect: {scrub(error.__cause__ or error)}")
    if isinstance(error, exceptions.TimeoutError):
        return Interrupted(f"the server sent nothing for {patience.stall:g} s")
    return Interrupted(f"the connection broke: {scrub(error.args[-1] if error.args else error)}")


def _finish(response: BaseHTTPResponse) -> None:
    if response.length_remaining == 0:
        response.drain_conn()  # keeps the connection for the next file
    else:
        response.close()
    response.release_conn()


def _parse(url: str) -> urllib3.util.Url:
    try:
        if (address := urllib3.util.parse_url(url)).host:
            return address
    except ValueError:
        pass
    raise InputError("this is not a valid URL; special characters in a password must be %-escaped")


def _origin(url: str) -> tuple[str | None, str | None, int]:
    address = _parse(url)
    return address.scheme, address.host, address.port or (443 if address.scheme == "https" else 80)


def _basic(login: str, password: str) -> str:
    return urllib3.make_headers(basic_auth=f"{login}:{password}".encode().decode("latin-1"))["authorization"]


def _pool(address: urllib3.util.Url) -> urllib3.PoolManager:
    proxy = urllib.request.getproxies().get(address.scheme or "")
    if proxy and urllib.request.proxy_bypass(address.netloc or ""):
        proxy = None
    return _pool_through(proxy, os.getpid())


@functools.cache
def _pool_through(proxy: str | None, process: int) -> urllib3.PoolManager:
    guard_library_logs()
    if proxy is None:
        return urllib3.PoolManager(maxsize=32)
    address = _parse(proxy if "://" in proxy else f"http://{proxy}")
    login = credential_headers(address.url, None).get("Authorization")
    headers = {"Proxy-Authorization": login} if login else None
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=headers, maxsize=32)
