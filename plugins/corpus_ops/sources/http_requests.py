"""One HTTP(S) request: its credentials, its proxy and its redirects."""

import functools
import os
import re
import urllib.request
from collections.abc import Mapping
from urllib.parse import quote, unquote, urljoin

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from corpus_ops.basics.redaction import guard_library_logs, is_http, redact
from corpus_ops.errors import InputError, SettingsError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.http_faults import connection_fault
from corpus_ops.sources.transfer import Patience

_MOST_REDIRECTS = 10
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
    if user_info := parse_url(url).auth:
        login, _, password = user_info.partition(":")
        headers["Authorization"] = _basic(unquote(login), unquote(password))
    if not all(re.fullmatch(r"[\w-]+:[ -~]*", f"{key}:{value}", re.ASCII) for key, value in headers.items()):
        raise SettingsError("the connection holds a line break or another character that no HTTP header may hold")
    return headers


def same_origin(url: str, other: str) -> bool:
    """Whether what was meant for `url` may go to `other`: the same server, or its step up to HTTPS."""
    here = _origin(url)
    there = _origin(other)
    return here == there or (here, there) == (("http", here[1], 80), ("https", here[1], 443))


def follow(
    url: str, headers: Mapping[str, str], secret_headers: Mapping[str, str], patience: Patience, method: str = "GET"
) -> BaseHTTPResponse:
    for _ in range(_MOST_REDIRECTS + 1):
        address = parse_url(url)._replace(auth=None, fragment=None)
        try:
            response = _pool(address).request(
                method,
                address.url,
                headers={"User-Agent": "corpus-ops", **secret_headers, **headers},
                preload_content=False,
                decode_content=False,
                redirect=False,
                retries=False,
                timeout=patience.stall,
            )
        except (exceptions.HTTPError, OSError) as error:
            raise connection_fault(error, patience) from None
        if not (location := response.get_redirect_location()):
            return response
        finish(response)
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


def finish(response: BaseHTTPResponse) -> None:
    if response.length_remaining == 0:
        response.drain_conn()  # keeps the connection for the next file
    else:
        response.close()
    response.release_conn()


def parse_url(url: str) -> urllib3.util.Url:
    try:
        if (address := urllib3.util.parse_url(url)).host:
            return address
    except ValueError:
        pass
    raise InputError("this is not a valid URL; special characters in a password must be %-escaped")


def _origin(url: str) -> tuple[str | None, str | None, int]:
    address = parse_url(url)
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
    address = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = credential_headers(address.url, None).get("Authorization")
    headers = {"Proxy-Authorization": login} if login else None
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=headers, maxsize=32)
