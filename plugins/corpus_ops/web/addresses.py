"""Addresses on the API server. They start at the root of the host, to hold behind a proxy or a forwarded port."""

from urllib.parse import urlsplit

from airflow.sdk.configuration import conf

PREFIX = "/corpus-ops"


def report_address(dag_id: str, query: str) -> str:
    return f"{_root()}{PREFIX}/reports/{dag_id}?{query}"


def login_address(query: str) -> str:
    return f"{_root()}/api/v2/auth/login?{query}"


def _root() -> str:
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
