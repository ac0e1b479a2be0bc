"""Pages and crawl files, written without the library that reads them."""

import gzip
import io
import os
import random
import re
import uuid
import zlib
from pathlib import Path

from corpus_ops.formats.reader import read_batches
from corpus_ops.formats.web.extractor_pool import end_idle_processes
from corpus_ops.recipe.reading import ReadSettings

DATE = "2026-01-01T10:00:00Z"
CRASH = "this-page-crashes"
RAISE = "this-page-raises"
KILL = "this-page-meets-a-kill"
WORDS = re.findall(
    r"\w+",
    "river bridge market garden winter harbour teacher village morning letter window journey forest kitchen island "
    "builds carries follows watches remembers paints crosses opens quiet narrow golden patient early distant broad",
)
_SMALL_WORDS = ["the", "of", "and", "with", "that", "to"]

# No known page crashes the library, so this makes one do so, and notes each page that the library is given.
_WATCHER = f"""
import ctypes, os, re, sys
if sys.orig_argv[-1] == "resiliparse":
    from resiliparse.extract import html2text
    extract = html2text.extract_plain_text

    def watched(page, **options):
        text = extract(page, **options)
        if title := re.search("<title>(.+?)<", page):
            with open(os.environ["EXTRACTED_PAGES"], "a") as log:
                print(os.getppid(), os.getpid(), title[1], file=log)
        if "{CRASH}" in text:
            ctypes.string_at(0)
        if "{RAISE}" in text:
            raise BaseException
        if "{KILL}" in text:
            os.kill(os.getpid(), 9)
        return text

    html2text.extract_plain_text = watched
"""


def article(number, words=WORDS, small_words=_SMALL_WORDS):
    """The same paragraphs for the same number. They pass the rules for English."""
    chance = random.Random(number)

    def sentence():
        parts = [f"{chance.choice(small_words)} {' '.join(chance.sample(words, 2))}" for _ in range(4)]
        return " ".join(parts).capitalize() + "."

    return "\n\n".join(" ".join(sentence() for _ in range(3)) for _ in range(3))


def page(content, title="untitled", head=""):
    """A number stands for its `article`, and is the title too."""
    if isinstance(content, int):
        return page(article(content), title=content)
    body = "".join(f"<p>{paragraph}</p>" for paragraph in content.split("\n\n"))
    menu = '<nav><ul><li><a href="/">Home</a><li><a href="/shop">Shop</a></ul></nav>'
    return (
        f"<!DOCTYPE html><html><head>{head}<title>{title}</title><script>var a = '<div>';</script></head>"
        f"<body>{menu}<article>{body}</article><footer>All rights reserved</footer></body></html>"
    )


def url_of(number):
    return f"https://site{number % 3}.example/page/{number}"


def record_id(kind, url):
    return f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, kind + url)}>"


def record(kind, url, block, content_type="application/http; msgtype=response", **headers):
    fields = {
        "WARC-Type": kind,
        "WARC-Date": DATE,
        "WARC-Record-ID": record_id(kind, url),
        "WARC-Target-URI": url,
        "Content-Type": content_type,
        **headers,
        "Content-Length": len(block),
    }
    return b"WARC/1.0\r\n" + _header_lines(fields) + block + b"\r\n\r\n"


def response(url, body, status="200 OK", content_type="text/html", warc_headers=None, **headers):
    body = body.encode() if isinstance(body, str) else body
    block = f"HTTP/1.1 {status}\r\n".encode() + _header_lines({"Content-Type": content_type, **headers}) + body
    return record("response", url, block, **warc_headers or {})


def capture(number):
    """The three records that Common Crawl has for a page."""
    url = url_of(number)
    return [
        record("request", url, b"GET / HTTP/1.1\r\n\r\n", "application/http; msgtype=request"),
        response(url, page(number)),
        record("metadata", url, b"fetchTimeMs: 1\r\n", "application/warc-fields"),
    ]


def warc(items, pack=bytes):
    """A number stands for its `capture`. Each record is packed on its own."""
    records = [each for item in items for each in (capture(item) if isinstance(item, int) else [item])]
    return b"".join(map(pack, records))


def write_warc(path, items):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(warc(items, gzipped if path.suffix == ".gz" else bytes))
    return path


def gzipped(data):
    return gzip.compress(data, 1, mtime=0)


def ballast(size):
    """A record that makes its file large, and is no page."""
    return record("metadata", "https://ballast.example/", random.Random(0).randbytes(size), "image/png")


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


def chunked(data, size=100):
    parts = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def outcomes(content, name="a.warc", **settings):
    """The text of each row, or the reason for which it has none, in order."""
    rows = []
    for parse in read_batches(io.BytesIO(content), name, ReadSettings(**settings), 1 << 30):
        batch = parse()
        texts = [(line, batch.documents.text[row].decode()) for row, line in enumerate(batch.lines.tolist())]
        rows += [outcome for _, outcome in sorted(texts + [(each.line, each.reason) for each in batch.skipped])]
    return rows


class Watcher:
    """Watches the extractor's processes that start from now on."""

    def __init__(self, folder, monkeypatch):
        (folder / "sitecustomize.py").write_text(_WATCHER)
        self._log = Path(folder, "extracted.txt")
        self._log.touch()
        monkeypatch.setenv("EXTRACTED_PAGES", str(self._log))
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        end_idle_processes()

    def take(self):
        """The numbers of the pages that were extracted since the last call."""
        titles = [line.split()[-1] for line in self._log.read_text().splitlines()]
        self._log.write_text("")
        return sorted(int(title) for title in titles if title.isdigit())

    def processes(self):
        """For each worker, its extractors that did some of that work."""
        by_worker = {}
        for worker, extractor, _ in map(str.split, self._log.read_text().splitlines()):
            by_worker.setdefault(worker, set()).add(extractor)
        return list(by_worker.values())


def _header_lines(fields):
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items() if value is not None]
    return "".join([*lines, "\r\n"]).encode()
