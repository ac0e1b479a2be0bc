"""Addresses on the Hugging Face Hub, and who may read them."""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from corpus_ops.errors import SettingsError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.http_faults import refusal
from corpus_ops.sources.http_requests import credential_headers, finish, follow
from corpus_ops.sources.transfer import Patience, persist

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repository>[\w.-]+/[\w.-]+)(@(?P<revision>refs/(convert|pr)/[\w.-]+|[^/]+))?(/(?P<path>.*))?",
    re.DOTALL,
)


class HubAddress(NamedTuple):
    repository: str
    revision: str | None  # as it was written
    path: str

    @property
    def root(self) -> str:
        return f"hf://datasets/{self.repository}" + (f"@{self.revision}" if self.revision else "")


def hub_address(uri: str) -> HubAddress:
    if found := _ADDRESS.fullmatch(uri):
        return HubAddress(found["repository"], found["revision"], found["path"] or "")
    raise SettingsError("an address on the Hub reads hf://datasets/OWNER/NAME[@REVISION][/PATH]")


def hub_options(credentials: Credentials | None) -> dict[str, str | None]:
    """The endpoint and the token, under the names that the Hub's file system takes."""
    from huggingface_hub import constants, get_token

    credentials = credentials or Credentials()
    endpoint = credentials.extra.get("endpoint") or os.environ.get("HF_ENDPOINT") or constants.ENDPOINT
    token = credentials.password or credentials.extra.get("token") or get_token()
    return {"endpoint": endpoint.rstrip("/"), "token": token and token.strip()}


def download_address(uri: str, credentials: Credentials | None) -> tuple[str, dict[str, str]]:
    """The HTTP address of a file on the Hub, and the headers that open it."""
    file = hub_address(uri)
    options = hub_options(credentials)
    revision = quote(unquote(file.revision or "main"), safe="")
    url = f"{options['endpoint']}/datasets/{file.repository}/resolve/{revision}/{quote(file.path)}"
    return url, credential_headers(url, Credentials(password=options["token"]))


def require_access(uri: str, credentials: Credentials | None, patience: Patience) -> None:
    """Anyone may list a gated data set. Asking for one of its files tells whether the others can be fetched."""
    url, secret_headers = download_address(uri, credentials)

    def attempt() -> None:
        response = follow(url, {}, secret_headers, patience, method="HEAD")
        finish(response)
        if response.status in (401, 403, 429):  # other answers concern this file alone
            raise refusal(response.status, response.headers)

    persist(attempt, f"cannot read {hub_address(uri).root}", patience)
