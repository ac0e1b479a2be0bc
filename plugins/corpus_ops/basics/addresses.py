"""Paths and URLs as users write them."""

import os
import re
from pathlib import Path


def is_url(uri: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", uri) is not None


def anchored(uri: str, folder: Path) -> str:
    """A path made absolute against `folder`; a URL as it is."""
    uri = uri.removeprefix("file://")
    return uri if is_url(uri) or not uri else os.path.normpath(folder / Path(uri).expanduser())


def names_file(typed: str, uri: str) -> bool:
    """Whether a user's words mean the file at `uri`: its address, the end of it, or a relative path to it."""
    return f"/{uri}".endswith(f"/{typed}") or uri == os.path.abspath(typed)  # noqa: PTH100 - links stay as typed


def as_tuple(uri: str | tuple[str, ...]) -> tuple[str, ...]:
    """A setting that takes one address or several."""
    return (uri,) if isinstance(uri, str) else uri
