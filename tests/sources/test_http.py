"""Downloads from a server that misbehaves."""

import gzip
import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corpus_ops.errors import InputError, TransientError
from corpus_ops.sources.fetching import Missing, Patience
from support.http_server import Reply
from support.sources import CONTENT, contents_of, download

PATH = "/a.jsonl"
LONG_AGO = {"ETag": None, "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
GZIP = {"Content-Encoding": "gzip"}
PAGE = b"\n<!DOCTYPE html><html><body>Please log in</body></html>"


@pytest.fixture
def url(site):
    return site.put(PATH, CONTENT)


@pytest.mark.parametrize("headers", [{}, LONG_AGO])
def test_resumes_for_as_long_as_it_advances(site, url, headers):
    site.usual, heard = Reply(cut=50_000, headers=headers), []
    assert contents_of(url, on_bytes=heard.append) == [CONTENT]
    assert site.statuses == [200] + [206] * 5
    assert sum(heard) == len(CONTENT)


def test_a_range_answered_with_the_whole_file(site, url):
    site.misbehave(PATH, Reply(cut=50_000), Reply(ignore=("Range",)))
    heard = []
    assert contents_of(url, on_bytes=heard.append) == [CONTENT]
    assert (site.statuses, sum(heard)) == ([200, 200], len(CONTENT))


@pytest.mark.parametrize("ignore", [(), ("If-Range",)])
@pytest.mark.parametrize("changed", [CONTENT[::-1], b"short"], ids=["same size", "shorter"])
def test_a_file_that_changes_between_attempts_is_not_spliced(site, changed, ignore):
    site.usual = Reply(ignore=ignore)
    site.misbehave(PATH, Reply(body=CONTENT, cut=50_000))
    assert contents_of(site.put(PATH, changed)) == [changed]


@pytest.mark.parametrize("tag", [None, 'W/"weak"'])
def test_nothing_is_resumed_without_a_strong_validator(site, url, tag):
    site.usual = Reply(headers={"ETag": tag})
    site.misbehave(PATH, Reply(body=CONTENT[::-1], cut=50_000, headers={"ETag": tag}))
    assert contents_of(url) == [CONTENT]
    assert site.requests[1].headers["Range"] is None


def test_a_range_from_the_wrong_place(site, url):
    site.misbehave(PATH, Reply(cut=50_000), Reply(headers={"Content-Range": "bytes 7-250006/300000"}))
    assert contents_of(url) == [CONTENT]


def test_a_body_that_is_always_short(site, url):
    site.usual = Reply(cut=50_000, ignore=("Range",))
    with pytest.raises(TransientError, match=r"a\.jsonl: the connection broke.*3 attempts"):
        download(url)


def test_a_stalled_transfer_times_out_and_resumes(site, url):
    site.misbehave(PATH, Reply(cut=50_000, stall=True))
    assert contents_of(url, patience=Patience(first_pause=0, stall=0.3)) == [CONTENT]
    assert site.statuses[-1] == 206


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "1"}, {"Date": "Thu, 01 Jan 2026 00:00:00 GMT", "Retry-After": "Thu, 01 Jan 2026 00:00:01 GMT"}],
)
def test_honours_retry_after(site, url, headers):
    site.misbehave(PATH, Reply(429, headers=headers), Reply(503, headers={"Retry-After": "soon"}))
    start = time.monotonic()
    assert contents_of(url) == [CONTENT]
    assert time.monotonic() - start >= 1


def test_a_long_retry_after_is_left_to_the_scheduler(site, url):
    site.usual = Reply(503, headers={"Retry-After": "86400"})
    with pytest.raises(TransientError, match="86400 s"):
        download(url)
    assert site.statuses == [503]


@pytest.mark.parametrize(
    ("status", "kind", "requests"),
    [(401, InputError, 1), (403, InputError, 1), (404, Missing, 1), (304, InputError, 1), (500, TransientError, 3)],
)
def test_only_passing_faults_are_retried(site, url, status, kind, requests):
    site.usual = Reply(status)
    with pytest.raises(kind, match=f"{url}: the server answers {status}") as caught:
        download(url)
    assert (caught.type, len(site.requests)) == (kind, requests)


@pytest.mark.parametrize(("headers", "status"), [({}, 304), (LONG_AGO, 200)])
def test_skips_what_has_not_changed(site, url, headers, status):
    site.usual = Reply(headers=headers)
    version = download(url)[1].version
    assert contents_of(url, known_version=version) == [None]
    assert site.statuses[-1] == status
    site.put(PATH, b"new")
    assert contents_of(url, known_version=version) == [b"new"]


def test_a_file_modified_this_second_has_no_version(site, url):
    site.usual = Reply(headers=LONG_AGO | {"Date": LONG_AGO["Last-Modified"]})
    assert download(url)[1].version is None


def test_content_encoding(site):
    packed = gzip.compress(CONTENT)
    site.usual = Reply(headers=GZIP)
    assert contents_of(site.put(PATH, packed + gzip.compress(bytes(5_000_000)))) == [CONTENT + bytes(5_000_000)]
    assert contents_of(site.put("/labelled.jsonl.gz", packed)) == [packed]
    assert contents_of(site.put("/twice.jsonl.GZ", gzip.compress(packed))) == [packed]
    assert contents_of(site.put("/mislabelled.jsonl", b"{}")) == [b"{}"]
    site.usual = Reply(headers={"Content-Encoding": "zstd"})
    assert contents_of(site.put("/a.jsonl.zst", CONTENT)) == [CONTENT]
    with pytest.raises(InputError, match="Content-Encoding: zstd"):
        download(site.url + PATH)


@pytest.mark.parametrize("length", [{}, {"Content-Length": None}])
def test_an_encoded_body_that_breaks_starts_over(site, length):
    site.usual = Reply(headers=GZIP)
    site.misbehave(PATH, Reply(cut=200_000, headers=GZIP | length))
    assert contents_of(site.put(PATH, gzip.compress(CONTENT))) == [CONTENT]
    assert site.statuses == [200, 200]


@pytest.mark.parametrize(
    ("name", "content_type"), [("a.jsonl", None), ("a.csv.gz", "text/html"), ("a.txt", "text/html"), ("get", None)]
)
def test_an_html_page_with_status_200(site, name, content_type):
    site.usual = Reply(headers={"Content-Type": content_type})
    with pytest.raises(InputError, match=f"{name}: the server sent an HTML page"):
        download(site.put(f"/{name}", PAGE))


def test_what_only_looks_like_a_page(site):
    assert contents_of(site.put("/about-html.txt", PAGE)) == [PAGE]
    site.usual = Reply(headers={"Content-Type": "text/html"})
    assert contents_of(site.put("/page.html", PAGE), format="text") == [PAGE]
    assert contents_of(site.put(PATH, b'{"text": "<html>"}')) == [b'{"text": "<html>"}']
    assert contents_of(site.put(PATH, b"")) == [b""]


def test_sha256(site, url):
    digest = hashlib.sha256(CONTENT).hexdigest()
    with pytest.raises(InputError, match=f"is {digest}, but the recipe expects 0000"):
        download(url, sha256="0" * 64)
    site.usual = Reply(headers={"ETag": '"never changes"'})
    site.misbehave(PATH, Reply(body=CONTENT[::-1], cut=50_000, headers=site.usual.headers))
    assert contents_of(url, sha256=digest.upper()) == [CONTENT]


def test_redirects(site, url):
    site.put("/é b.jsonl", b"moved")
    site.misbehave(PATH, Reply(302, headers={"Location": "é b.jsonl".encode().decode("latin-1")}))
    assert contents_of(url) == [b"moved"]
    for location, problem in [(url, "more than 10 times"), ("file:///a.jsonl", "no HTTP address")]:
        site.usual = Reply(301, headers={"Location": location})
        with pytest.raises(InputError, match=problem):
            download(url)


def test_uses_the_proxy_of_the_environment(site, other_site, url, monkeypatch):
    other_site.put(url, b"by proxy")
    monkeypatch.setenv("http_proxy", other_site.url)
    monkeypatch.setenv("no_proxy", "example.org")
    assert contents_of(url) == [b"by proxy"]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert contents_of(url) == [CONTENT]


def test_side_by_side(site):
    files = [CONTENT[index:] for index in range(32)]
    site.usual = Reply(cut=100_000)
    urls = [site.put(f"/{index}.jsonl", content) for index, content in enumerate(files)]
    with ThreadPoolExecutor(8) as threads:
        assert [content for (content,) in threads.map(contents_of, urls)] == files
