"""The program that takes the main text out of pages. It imports nothing of the package, and so starts at once.

It reads lists of pages from its input, and writes for each page its text, or None if the library failed on it.
"""

import os
import pickle
import re
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

Extractor = Callable[[str], str]
_HEAD_CHARACTERS = 50
_BLANK_LINES = re.compile(r"\n\s*\n")
_EMPTY_TABLE_ROW = re.compile(r"^\|[| ]*\n", re.MULTILINE)  # tables that lay a page out leave many
_SOURCE_SPACE = re.compile(r"[\s\0-\x1f]+", re.ASCII)


def _resiliparse() -> Extractor:
    from resiliparse.extract.html2text import extract_plain_text

    return partial(extract_plain_text, main_content=True, alt_texts=False, list_bullets=False)


def _trafilatura() -> Extractor:
    import trafilatura
    from lxml import etree, html
    from trafilatura.utils import repair_faulty_html

    # The library's own parser refuses fragments, and silently ends a page at its 256th level.
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False)

    def extract(page: str) -> str:
        repaired = repair_faulty_html(page, page[:_HEAD_CHARACTERS].lower()).encode()
        if not repaired or (tree := etree.fromstring(repaired, parser)) is None:
            return ""
        _join_source_lines(tree)
        # `deduplicate` would remember other pages.
        text = trafilatura.extract(tree, favor_precision=True, include_comments=False, deduplicate=False)
        return _EMPTY_TABLE_ROW.sub("", text or "")

    return extract


def _join_source_lines(tree: Any) -> None:
    """Around inline code trafilatura keeps the line breaks of the source, which no browser shows."""
    preformatted = {element for pre in tree.iter("pre") for element in pre.iter()}
    for element in tree.iter():
        if (text := element.text) and "\n" in text and element not in preformatted:
            element.text = _SOURCE_SPACE.sub(" ", text)
        if (tail := element.tail) and "\n" in tail and element.getparent() not in preformatted:
            element.tail = _SOURCE_SPACE.sub(" ", tail)


def _serve(extract: Extractor, requests: IO[bytes], answers: IO[bytes]) -> None:
    while True:
        for page in pickle.load(requests):
            pickle.dump(_text_of(page, extract), answers)
            answers.flush()  # so that a crash tells which page caused it


def _text_of(page: bytes, extract: Extractor) -> bytes | None:
    try:
        # Lines of blanks alone would count as repeated lines, and have good pages removed.
        return _BLANK_LINES.sub("\n\n", extract(page.decode())).strip().encode(errors="replace")
    except (MemoryError, ImportError):
        raise  # no fault of the page
    except BaseException:  # a panic in Rust is no Exception
        return None


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    own_output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer
    extractor = {"resiliparse": _resiliparse, "trafilatura": _trafilatura}[sys.argv[1]]()
    extractor("<html><p>A library that fails on this page is broken, and must not blame the pages of a crawl.</p>")
    pickle.dump(b"ready", own_output)
    own_output.flush()
    with suppress(EOFError, pickle.UnpicklingError):
        _serve(extractor, sys.stdin.buffer, own_output)
