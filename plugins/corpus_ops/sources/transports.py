"""Which transport serves a file, and with which credentials."""

from contextlib import AbstractContextManager

from corpus_ops.basics.redaction import is_http
from corpus_ops.sources import local
from corpus_ops.sources.credentials import S3_SCHEMES, Credentials, scheme_of
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.transfer import Body, ByteRange, Patience


def open_file(
    file: SourceFile,
    credentials: Credentials | None,
    patience: Patience,
    span: ByteRange | None = None,
    known_version: str | None = None,
) -> AbstractContextManager[Body]:
    """One attempt at `file`. The body may be empty if the file is still at `known_version`."""
    scheme = scheme_of(file.uri)
    if not scheme:
        return local.open_path(file.uri, span)
    credentials = _credentials_for(file, credentials)
    # Network libraries take long to import, and local files need none.
    if scheme in S3_SCHEMES:
        from corpus_ops.sources.s3 import S3Tree

        return S3Tree(file.uri, credentials, patience).open_body(file.uri, span)
    from corpus_ops.sources import http, http_requests, hub

    if is_http(file.uri):
        url = file.uri
        headers = http_requests.credential_headers(url, credentials)
    elif scheme == "hf":
        url, headers = hub.download_address(file.uri, credentials)
    else:
        from corpus_ops.sources.remote import RemoteTree

        return RemoteTree(file.uri, credentials).open_body(file.uri, span)
    return http.open_url(url, secret_headers=headers, span=span, known_version=known_version, patience=patience)


def _credentials_for(file: SourceFile, credentials: Credentials | None) -> Credentials | None:
    """A list may name any server. The connection is for the list's own, or for its own `host` if the list is local."""
    if credentials is None or file.listed_in is None:
        return credentials
    from corpus_ops.sources.http_requests import same_origin

    home = file.listed_in if scheme_of(file.listed_in) else _address_of(credentials)
    if is_http(file.uri) and is_http(home):
        return credentials if same_origin(home, file.uri) else None
    return credentials if scheme_of(file.uri) == scheme_of(home) else None


def _address_of(credentials: Credentials) -> str:
    kind = credentials.conn_type
    host = credentials.host
    if kind not in ("http", "https"):
        return {"aws": "s3://", "huggingface": "hf://"}.get(kind or "", f"{kind}://")
    if not host:
        return ""
    address = host.rstrip("/") if is_http(host) else f"{credentials.schema or kind}://{host}"
    return f"{address}:{credentials.port}" if credentials.port else address
