"""Where the API server serves reports."""

from urllib.parse import urlsplit

from airflow.sdk.configuration import conf

PREFIX = "/corpus-ops"


def report_address(dag_id: str, query: str) -> str:
    """From the root of the host, so that it holds behind a proxy and through a forwarded port."""
    root = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
    return f"{root}{PREFIX}/reports/{dag_id}?{query}"
