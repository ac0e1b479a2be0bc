"""Reading a part of a file where it lies."""

import gzip
import io
import random

import fsspec
import pytest

from corpus_ops.errors import InputError
from corpus_ops.recipe import Source
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.ranges import open_lazily
from corpus_ops.sources.transfer import Missing, StillChanging
from support.http_server import Reply
from support.sources import QUICK

LARGE = random.Random(0).randbytes(3_000_000)
SERVERS = {
    "ranges": Reply(),
    "no ranges": Reply(ignore=("Range",)),
    "no size": Reply(ignore=("Range",), headers={"Content-Length": None}),
    "encoded": Reply(headers={"Content-Encoding": "gzip"}),
}


def opened(uri):
    return open_lazily(SourceFile("", "a.jsonl", str(uri)), Source(name="test", uri=str(uri)), None, QUICK)


@pytest.fixture(params=["local", "s3", "fsspec", *SERVERS])
def put(request, tmp_path):
    def put(content):
        if request.param == "s3":
            s3 = request.getfixturevalue("s3")
            return s3.put(f"{s3.new_bucket()}/a.jsonl", content)
        if request.param in SERVERS:
            site = request.getfixturevalue("site")
            site.usual = SERVERS[request.param]
            return site.put("/a.jsonl", gzip.compress(content, 1) if request.param == "encoded" else content)
        uri = f"{tmp_path}/a.jsonl" if request.param == "local" else f"memory://{tmp_path.name}/a.jsonl"
        with fsspec.open(uri, "wb") as file:
            file.write(content)
        return uri

    return put


@pytest.mark.parametrize("content", [b"", b"short", LARGE], ids=len)
def test_any_part_of_a_file_is_read_on_any_transport(put, content):
    chance = random.Random(1)
    with opened(put(content)) as (file, size):
        assert size == len(content) == file.seek(0, io.SEEK_END)
        for _ in range(8):
            start = file.seek(chance.randrange(size + 2))
            length = chance.choice([1, 1000, 200_000])
            assert file.read(length) == content[start : start + length]
        file.seek(0)
        assert file.read() == content


def test_little_more_is_downloaded_than_is_read(site):
    with opened(site.put("/a.jsonl", LARGE)) as (file, _):
        assert b"".join(file.read(1000) for _ in range(1000)) == LARGE[:1_000_000]
        file.seek(-8, io.SEEK_END)
        assert file.read() == LARGE[-8:]
    assert sum(request.sent for request in site.requests) < 1_300_000 and len(site.requests) < 16


def test_a_server_without_ranges_is_read_only_as_far_as_needed(site):
    site.usual = Reply(ignore=("Range",), cut=500_000, stall=True)
    with opened(site.put("/a.jsonl", LARGE)) as (file, size):
        assert (file.read(300_000), size) == (LARGE[:300_000], len(LARGE))
    assert site.statuses == [200]


@pytest.mark.parametrize("ignore", [(), ("Range",)])
def test_passing_faults_are_outlasted(site, ignore):
    site.usual = Reply(ignore=ignore)
    site.misbehave("/a.jsonl", Reply(503), Reply(ignore=ignore, cut=100_000), Reply(ignore=ignore, cut=9))
    with opened(site.put("/a.jsonl", LARGE)) as (file, _):
        assert file.read(500_000) == LARGE[:500_000]


def test_two_versions_are_never_mixed(site):
    with opened(site.put("/a.jsonl", LARGE)) as (file, _):
        site.put("/a.jsonl", LARGE[::-1])
        with pytest.raises(StillChanging, match=r"a\.jsonl"):
            file.read()


def test_what_is_not_the_file_is_refused(site):
    with pytest.raises(Missing, match=r"a\.jsonl: .*404"), opened(f"{site.url}/a.jsonl"):
        pass
    with pytest.raises(InputError, match="HTML page"), opened(site.put("/a.jsonl", b"<html>Log in</html>")):
        pass
