"""Web pages: crawl files, HTML, and the main text of a page. The libraries are those of the extra `web`."""

import functools
from importlib.util import find_spec

from corpus_ops.errors import SettingsError


def libraries_of(extractor: str) -> tuple[str, ...]:
    """Those that decide a page's text."""
    return ("fastwarc", "resiliparse", *(("trafilatura", "lxml") if extractor == "trafilatura" else ()))


@functools.cache
def require_libraries(extractor: str) -> None:
    if missing := [library for library in libraries_of(extractor) if not find_spec(library)]:
        raise SettingsError(f"reading web pages needs {missing[0]}: pip install 'corpus-ops[web]'")
