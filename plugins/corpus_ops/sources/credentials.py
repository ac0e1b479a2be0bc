"""An Airflow connection as plain data."""

import json
import os
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
from msgspec import Struct, field

from corpus_ops.basics.addresses import is_url
from corpus_ops.errors import SettingsError

S3_SCHEMES = ("s3", "s3a")
# Masking these keys' values would only garble logs: every "false" or "eu-west-1" in them.
_PUBLIC_EXTRAS = {"anon", "endpoint_url", "region_name", "requester_pays", "verify"}


class Credentials(Struct, frozen=True):
    conn_type: str | None = None
    host: str | None = None
    port: int | None = None
    schema: str | None = None
    login: str | None = None
    password: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Credentials(conn_type={self.conn_type!r}, ***)"

    def __rich_repr__(self) -> list[Any]:
        return [("conn_type", self.conn_type)]


def secrets_of(credentials: Credentials | None) -> list[str]:
    """The values that `scrub` must mask in a library's message."""
    values = [os.environ.get(name) for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "HF_TOKEN")]
    if credentials:
        values += [credentials.login, credentials.password]
        values += [value for key, value in credentials.extra.items() if key not in _PUBLIC_EXTRAS]
    return [value for value in values if isinstance(value, str) and len(value) > 3]


def credentials_from_environment(conn_id: str) -> Credentials:
    """Read AIRFLOW_CONN_<ID>, a URI or JSON, as Airflow does."""
    variable = f"AIRFLOW_CONN_{conn_id.upper()}"
    value = os.environ.get(variable, "").strip()
    if not value:
        raise SettingsError(f"the connection {conn_id!r} is not defined: outside Airflow, set {variable}")
    try:
        settings = json.loads(value) if value.startswith("{") else _parse_connection_uri(value)
        extra = settings.get("extra") or {}
        settings["extra"] = json.loads(extra) if isinstance(extra, str) else extra
        return msgspec.convert(settings, Credentials, strict=False)
    except (ValueError, msgspec.ValidationError):
        pass  # raised below, so that no chained error quotes the value
    raise SettingsError(f"{variable} is neither a connection URI (with special characters %-escaped) nor its JSON form")


def _parse_connection_uri(uri: str) -> dict[str, Any]:
    if not is_url(uri):
        raise ValueError
    conn_type, _, rest = uri.partition("://")
    protocol, rest = rest.split("://", 1) if is_url(rest) else ("", rest)  # as in http://https://example.org
    parts = urlsplit(f"//{rest}")
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    host = unquote(parts.hostname or "")
    return {
        "conn_type": conn_type.replace("-", "_"),
        "host": f"{protocol}://{host}" if protocol else host or None,
        "port": parts.port,
        "schema": unquote(parts.path[1:]) or None,
        "login": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or None,
        "extra": query.get("__extra__", query),
    }


def scheme_of(uri: str) -> str:
    return uri.partition("://")[0].lower() if is_url(uri) else ""
