"""An Airflow connection as plain data, and the file systems that it opens."""

import functools
import json
import os
import threading
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
from msgspec import Struct, field

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.redaction import guard_library_logs, redact, scrub, without_user_info
from corpus_ops.errors import SettingsError

S3_SCHEMES = ("s3", "s3a")
_opening = threading.Lock()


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
        values += [value for key, value in credentials.extra.items() if key not in ("endpoint_url", "region_name")]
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


def open_filesystem(uri: str, credentials: Credentials | None = None) -> tuple[Any, str]:
    """An fsspec file system that caches no listing, and the path of `uri` in it."""
    import fsspec

    guard_library_logs()
    scheme = scheme_of(uri)
    try:
        if scheme in S3_SCHEMES:
            if without_user_info(uri) != uri:
                raise ValueError("keys belong in a connection (conn_id) or the AWS_* variables, not in the address")
            environment = sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))
            with _opening:
                filesystem = _s3(json.dumps(_s3_options(credentials)), os.getpid(), tuple(environment))
            return filesystem, uri.partition("://")[2].rstrip("/")
        options = _hub_options(credentials) if scheme == "hf" else _other_options(credentials)
        filesystem, path = fsspec.url_to_fs(uri, use_listings_cache=False, skip_instance_cache=True, **options)
        filesystem.invalidate_cache()
        return filesystem, path
    except (ImportError, ValueError, TypeError) as error:
        problem = scrub(error, *secrets_of(credentials))
    raise SettingsError(f"cannot open {redact(uri)}: {problem}")


@functools.lru_cache(maxsize=16)
def _s3(options: str, process: int, environment: tuple[tuple[str, str], ...]) -> Any:
    """A client is slow to make, so one is shared for as long as the process and its AWS_* variables stay the same."""
    import s3fs

    filesystem = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True, **json.loads(options))
    filesystem.connect()  # threads that race to connect would each make a client
    return filesystem


def _s3_options(credentials: Credentials | None) -> dict[str, Any]:
    """The fields of an `aws` connection, under s3fs's names."""
    credentials = credentials or Credentials()
    extra = credentials.extra
    if "role_arn" in extra:
        raise ValueError("role_arn is not read from a connection: put it in an AWS profile, and set profile_name")
    config = {"max_pool_connections": 32, "read_timeout": 60, **_nested(extra.get("config_kwargs", {}))}
    anonymous = config.get("signature_version") == "unsigned" or str(extra.get("anon")).lower() == "true"
    if anonymous:
        config.pop("signature_version", None)
    return {
        "anon": anonymous,
        "key": credentials.login or extra.get("aws_access_key_id"),
        "secret": credentials.password or extra.get("aws_secret_access_key"),
        "token": extra.get("aws_session_token"),
        "profile": extra.get("profile_name"),
        "endpoint_url": extra.get("endpoint_url"),
        "client_kwargs": {key: extra[key] for key in ("region_name", "verify") if key in extra},
        "config_kwargs": config,
    }


def _nested(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _hub_options(credentials: Credentials | None) -> dict[str, Any]:
    credentials = credentials or Credentials()
    return {
        "endpoint": credentials.extra.get("endpoint") or os.environ.get("HF_ENDPOINT", "").rstrip("/") or None,
        "token": credentials.password or credentials.extra.get("token"),
    }


def _other_options(credentials: Credentials | None) -> dict[str, Any]:
    if credentials is None:
        return {}
    login = {"username": credentials.login, "password": credentials.password}
    return {key: value for key, value in login.items() if value} | credentials.extra
