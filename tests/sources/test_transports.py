"""Local files, S3, the Hub and HTTPS."""

import gzip
import io
from pathlib import Path

import fsspec
import pytest

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import Missing, Patience, fetch
from corpus_ops.sources.listing import SourceFile
from corpus_ops.sources.transfer import StillChanging
from support.http_server import Reply, http_server, self_signed
from support.sources import CONTENT, QUICK, contents_of, download, listed, names


def fetch_unlisted(uri, target, credentials=None):
    file = SourceFile("", "a.jsonl", str(uri))
    return fetch(file, Source(name="test", uri=file.uri), credentials, target, patience=QUICK)


def test_a_local_file_that_changes_while_it_is_read(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(CONTENT * 10)
    contents, fetched = download(path, on_bytes=lambda _: path.write_bytes(b"rewritten"))
    assert (contents, fetched.version) == ([b"rewritten"], listed(path).files[0].version)
    assert contents_of(path, known_version=fetched.version) == [None]
    with path.open("ab", buffering=0) as writer, pytest.raises(StillChanging, match=r"a\.jsonl: .* being written"):
        download(path, on_bytes=lambda _: writer.write(b"more"))


def test_a_vanished_file_is_missing(tmp_path, s3):
    for folder in (tmp_path, s3.new_bucket(), "memory://nothing"):
        with pytest.raises(Missing, match=f"{folder}/a.jsonl"):
            fetch_unlisted(f"{folder}/a.jsonl", io.BytesIO())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_is_not_blamed_on_the_source(tmp_path, site, s3):
    (tmp_path / "a").write_bytes(CONTENT)
    for uri in (tmp_path / "a", site.put("/a", CONTENT), s3.put(f"{s3.new_bucket()}/a", CONTENT)):
        with Path("/dev/full").open("wb", buffering=0) as full, pytest.raises(OSError, match="No space left"):
            fetch_unlisted(uri, full)


def test_s3_versions_and_encodings(s3):
    uri = s3.put(f"{s3.new_bucket()}/a.jsonl", gzip.compress(CONTENT), ContentEncoding="gzip")
    contents, fetched = download(uri)
    assert (contents, fetched.version) == ([CONTENT], listed(uri).files[0].version)
    assert contents_of(uri, known_version=fetched.version) == [None]
    assert contents_of(s3.put(uri, b""), known_version=fetched.version) == [b""]


def test_s3_keys_that_are_no_paths(s3):
    bucket = s3.new_bucket()
    for key in ("in", "in/", "in/empty/", "in/a.csv", "in//a.csv", "in/b//a.csv"):
        s3.put(f"{bucket}/{key}", key.encode() if key.endswith("csv") else b"")
    listing = listed(f"{bucket}/in")
    assert (len(set(names(listing))), listing.passed_over) == (3, [])
    assert sorted(contents_of(f"{bucket}/in")) == [b"in//a.csv", b"in/a.csv", b"in/b//a.csv"]


def test_s3_listings_are_paged_and_never_cached(s3, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    bucket = s3.new_bucket()
    for count in range(1, 6):
        s3.put(f"{bucket}/{count}.csv", b"x")
        assert len(listed(bucket).files) == count


def test_a_missing_bucket_is_an_error(s3):
    with pytest.raises(InputError, match="s3://no-such-bucket/in: S3 answers 404 NoSuchBucket"):
        listed("s3://no-such-bucket/in")


def test_an_s3_connection_wins_over_the_environment(s3, site, monkeypatch):
    uri = s3.put(f"{s3.new_bucket()}/a.csv", b"x", ACL="public-read")
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    login = Credentials("aws", login="the-key", password="the-secret", extra={"endpoint_url": s3.endpoint})
    assert contents_of(uri, credentials=login) == [b"x"]
    assert "Credential=the-key/" in s3.requests[-1]["HTTP_AUTHORIZATION"]
    assert contents_of(uri, credentials=Credentials("aws", extra=login.extra | {"anon": "true"})) == [b"x"]
    assert "HTTP_AUTHORIZATION" not in s3.requests[-1]
    assert not site.requests


def test_s3_resumes_and_starts_over(site):
    login, path = Credentials("aws", extra={"endpoint_url": site.url}), "/bucket/a.jsonl"
    site.put(path, CONTENT)
    for first, statuses in [(CONTENT, [200, 206]), (CONTENT[::-1], [200, 206, 200])]:
        site.requests.clear()
        site.misbehave(path, Reply(body=first, cut=100_000, stall=True))
        file, target = SourceFile("", "a.jsonl", f"s3:/{path}"), io.BytesIO()
        fetch(file, Source(name="test", uri=file.uri), login, target, patience=Patience(first_pause=0, stall=0.3))
        assert (target.getvalue(), site.statuses) == (CONTENT, statuses)
    site.usual = Reply(403)
    with pytest.raises(InputError, match="403"):
        fetch_unlisted(file.uri, target, login)
    assert site.statuses.count(403) == 1


def test_another_fsspec_scheme(tmp_path):
    filesystem, path = fsspec.url_to_fs(f"memory://{tmp_path.name}")
    filesystem.pipe({f"{path}/2026-01-01/a.csv": CONTENT, f"{path}/README.md": b""})
    assert names(listed(f"memory://{tmp_path.name}")) == ["2026-01-01:a.csv"]
    assert contents_of(f"memory://{tmp_path.name}/*/*.csv") == [CONTENT]
    with pytest.raises(SettingsError, match="cannot open nonsense://a/b"):
        listed("nonsense://a/b")


def test_https_checks_the_certificate(tmp_path, monkeypatch):
    tls, certificate = self_signed(tmp_path)
    with http_server(tls) as site:
        url = site.put("/a.jsonl", CONTENT)
        with pytest.raises(InputError, match="certificate is not trusted"):
            download(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        site.misbehave("/a.jsonl", Reply(cut=100_000))
        assert contents_of(url) == [CONTENT]
