"""What an `aws` connection says, read as Airflow's Amazon provider reads it, and the botocore client that follows."""

import json
import math
import time
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import botocore.session
import msgspec
from botocore.config import Config
from msgspec import Struct, field

from corpus_ops.errors import SettingsError
from corpus_ops.sources.credentials import Credentials

_JSON_KEYS = ("config_kwargs", "service_config", "assume_role_kwargs")
_ROLE_SECONDS = 3600  # unless DurationSeconds is given
_CONFIG = {
    "max_pool_connections": 32,
    "retries": {"total_max_attempts": 1},  # `persist` repeats requests
    # Several S3-compatible stores refuse the checksum trailers that botocore would add. Uploads carry an MD5 instead.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}


class _Service(Struct, frozen=True):
    endpoint_url: str | None = None
    requester_pays: bool = False


class _Services(Struct, frozen=True):
    s3: _Service = _Service()
    sts: _Service = _Service()


class S3Settings(Struct, frozen=True):
    """The names are those of the connection's extra."""

    aws_access_key_id: str | None = None
    aws_secret_access_key: str | None = None
    aws_session_token: str | None = None
    profile_name: str | None = None
    region_name: str | None = None
    endpoint_url: str | None = None
    verify: bool | str | None = None  # a str is the path of a bundle of certificates
    anon: bool = False
    requester_pays: bool = False
    role_arn: str | None = None
    assume_role_method: str = "assume_role"
    assume_role_kwargs: dict[str, Any] = field(default_factory=dict)
    config_kwargs: dict[str, Any] = field(default_factory=dict)
    service_config: _Services = _Services()

    def __repr__(self) -> str:
        return "S3Settings(***)"

    def __rich_repr__(self) -> list[Any]:
        return []


class Connected(NamedTuple):
    client: Any
    renew_at: float  # by time.monotonic


def s3_settings(credentials: Credentials | None) -> S3Settings:
    credentials = credentials or Credentials()
    extra = {key: value for key, value in credentials.extra.items() if value not in (None, "")}
    if credentials.login:
        extra["aws_access_key_id"] = credentials.login
    if credentials.password:
        extra["aws_secret_access_key"] = credentials.password
    # In a connection's URI, every value is a string.
    if str(extra.get("verify")).lower() in ("true", "false"):
        extra["verify"] = str(extra["verify"]).lower() == "true"
    try:
        extra |= {key: json.loads(extra[key]) for key in _JSON_KEYS if isinstance(extra.get(key), str)}
        settings = msgspec.convert(extra, S3Settings, strict=False)
    except (ValueError, msgspec.ValidationError) as error:
        raise SettingsError(f"the connection's extra is not valid: {error}") from None
    if settings.role_arn and settings.assume_role_method != "assume_role":
        raise SettingsError(
            f"assume_role_method {settings.assume_role_method!r} is not supported: "
            "set up the role in an AWS profile, and name that in profile_name"
        )
    return settings


def connect(settings: S3Settings, timeout: float) -> Connected:
    """A new client, which looks up its credentials afresh. It raises what botocore raises."""
    session = botocore.session.Session(profile=settings.profile_name)
    config = _CONFIG | {"connect_timeout": timeout, "read_timeout": timeout} | settings.config_kwargs
    if settings.anon or config.get("signature_version") == "unsigned":
        config["signature_version"] = botocore.UNSIGNED
    options = {
        "aws_access_key_id": settings.aws_access_key_id,
        "aws_secret_access_key": settings.aws_secret_access_key,
        "aws_session_token": settings.aws_session_token,
        "region_name": settings.region_name,
        "verify": settings.verify,
        "config": Config(**config),
    }
    renew_at = math.inf
    if settings.role_arn:
        sts = session.create_client("sts", endpoint_url=_sts_endpoint(settings), **options)
        role = {"RoleSessionName": "corpus-ops", **settings.assume_role_kwargs, "RoleArn": settings.role_arn}
        renew_at = time.monotonic() + role.get("DurationSeconds", _ROLE_SECONDS) / 2
        keys = sts.assume_role(**role)["Credentials"]
        options["aws_access_key_id"] = keys["AccessKeyId"]
        options["aws_secret_access_key"] = keys["SecretAccessKey"]
        options["aws_session_token"] = keys["SessionToken"]
    endpoint = settings.service_config.s3.endpoint_url or settings.endpoint_url
    return Connected(session.create_client("s3", endpoint_url=endpoint, **options), renew_at)


def _sts_endpoint(settings: S3Settings) -> str | None:
    """An S3-compatible store gives out its own roles, while an S3 endpoint at Amazon gives out none."""
    if settings.service_config.sts.endpoint_url:
        return settings.service_config.sts.endpoint_url
    at_amazon = ".amazonaws.com" in urlsplit(settings.endpoint_url or "").netloc
    return None if at_amazon else settings.endpoint_url
