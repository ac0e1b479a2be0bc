"""Addresses and messages as they may be shown and stored: without secrets."""

import hashlib
import logging
import os
import re
from urllib.parse import unquote

from corpus_ops.basics.addresses import is_url

# The second branch is a password that holds an unescaped "/", "?" or "#": what follows the colon is no port.
_USER_INFO = re.compile(r"(?<=://)(?:[^/?#:@\[]*:(?!\d*(?:[/?#]|$))[^@]*@)?(?:[^/?#]*@)?")
_SIGNING_KEY = re.compile(
    r"x-(amz|goog|oss|ms)-.*|response-.*|q-.*|s[eiprstv]|s[dr][dt]|sip|spr|ses|ss|sk(oid|tid|[estv])|hdn[et][as]s?"
    r"|sig|exp|policy|nonce|key|jwt|pwd?|pass|pin|otp|auth|authorization|sas"
    r"|.*(token|secret|signature|password|passwd|credential|expir|hmac|(api|access|auth)[-_]?(key|id)|key-pair).*",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|credential|auth|bearer|cookie|header|dsn", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w/%{}.-]+\.(jsonl?|ndjson|parquet|[ct]sv|txt)(\.\w{2,4})?", re.IGNORECASE)
_HARMLESS = re.compile(r"|\d{1,3}|\d{4}-\d\d-\d\d|\{date\}|true|false|~[0-9a-f]{12}")
_URL_OR_QUERY = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{0,20}://[^\s'\"<>]+|\?[^\s'\"<>]+")
_TALKATIVE_LIBRARIES = ("urllib3", "botocore", "httpx", "httpx2", "httpcore", "httpcore2")


def redact(uri: str) -> str:
    """`uri` without user info and signatures. Other query values could be secrets too, and become fingerprints."""
    if not is_url(uri):
        return printable(uri)
    uri = printable(without_user_info(uri))
    if is_http(uri):
        uri = uri.partition("#")[0]
    elif not re.search(r"\?[\w.-]+=", uri):
        return uri  # in an object's key, "?" is a letter or a wildcard
    address, _, query = uri.partition("?")
    return address + _redact_query(query)


def without_named_secrets(value: object, is_secret: bool = False) -> object:
    """The user's own settings, with each string masked that stands under a name such as `api_key`."""
    if isinstance(value, dict):
        return {
            name: without_named_secrets(item, is_secret or bool(_SECRET_NAME.search(str(name))))
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [without_named_secrets(item, is_secret) for item in value]
    return "***" if is_secret and isinstance(value, str) else value


def hidden_query(url: str) -> list[str]:
    """The pairs of an HTTP address's query that `redact` leaves out altogether."""
    query = url.partition("#")[0].partition("?")[2]
    return [pair for pair in query.split("&") if pair and not _redact_query(pair)]


def without_user_info(url: str) -> str:
    return _USER_INFO.sub("", url, count=1)


def is_http(uri: str) -> bool:
    return uri[:8].lower().startswith(("http://", "https://"))


def printable(path: str) -> str:
    """A path as valid UTF-8: bytes that are none are spelled `\\xe9`."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "backslashreplace")


def fingerprint(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def scrub(text: object, *secrets: str | None) -> str:
    """A library's message with each URL in it redacted, and each of `secrets` masked."""
    message = _URL_OR_QUERY.sub(
        lambda found: _redact_query(found[0][1:]) if found[0][0] == "?" else redact(found[0]), str(text)
    )
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(secret, "***")
    return message


def guard_library_logs() -> None:
    """Transfer libraries log signed URLs and request headers below WARNING, and urllib3 logs URLs in warnings too."""
    for name in _TALKATIVE_LIBRARIES:
        if (logger := logging.getLogger(name)).level < logging.WARNING:
            logger.setLevel(logging.WARNING)
    for name in ("urllib3.connection", "urllib3.connectionpool", "huggingface_hub.utils._http"):
        logging.getLogger(name).addFilter(_scrub_record)


def _scrub_record(record: logging.LogRecord) -> bool:
    record.msg, record.args, record.exc_info = scrub(record.getMessage()), None, None
    return True


def _redact_query(query: str) -> str:
    kept = []
    for pair in filter(None, query.split("&")):
        key, equals, value = pair.partition("=")
        if not value.strip("="):  # a bare token, perhaps with Base64's padding
            key, equals, value = "", "", pair
        if _FILE_NAME.fullmatch(value):
            kept.append(pair)
        elif not _SIGNING_KEY.fullmatch(unquote(key)):
            kept.append(pair if _HARMLESS.fullmatch(value) else f"{key}{equals}~{fingerprint(value)}")
    return "?" + "&".join(kept) if kept else ""
