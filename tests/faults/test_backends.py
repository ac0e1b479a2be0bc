"""What a store needs of a folder and of S3, also when requests fail or writers race."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from corpus_ops.errors import SettingsError, TransientError
from corpus_ops.store.backends import open_backend
from support.faults_proxy import CUT_BODY, IGNORED_CONDITION, LOST_ANSWER, s3_proxy
from support.s3_server import s3_server

pytestmark = pytest.mark.xdist_group("backends")


@pytest.fixture(scope="module")
def proxy():
    with s3_server() as s3, s3_proxy(s3) as proxy:
        yield proxy


@pytest.fixture
def on_s3(proxy):
    with mock.patch.dict(os.environ, proxy.env()):
        yield open_backend(f"{proxy.s3.new_bucket()}/a prefix")
    proxy.decide = lambda exchange: None


@pytest.fixture
def on_disk(tmp_path):
    return open_backend(str(tmp_path / "new/store"))


@pytest.fixture(params=["on_disk", "on_s3"])
def backend(request):
    return request.getfixturevalue(request.param)


def first(faults, when=lambda exchange: True):
    return lambda exchange: faults.pop(0) if faults and when(exchange) else None


def test_files_are_written_listed_read_and_removed(backend):
    odd = "a/b/é *[1]?versionId=2+%20"
    for path in (odd, "a/c", "ab/d"):
        backend.write(path, b"0123456789")
    assert backend.children("a") == ["b", "c"] and backend.children("none") == []
    assert {path: stat.size for path, stat in backend.walk("a").items()} == {odd: 10, "a/c": 10}
    assert backend.read(odd) == b"0123456789" and backend.sizes([odd, "a/none"]) == [10, None]
    buffer = memoryview(bytearray(4))
    assert [backend.read_into(odd, start, buffer) for start in (3, 8, 10)] == [4, 2, 0] and buffer == b"8956"
    backend.delete([odd, "a/c", "a/none"])
    assert set(backend.walk("")) == {"ab/d"}
    with pytest.raises(FileNotFoundError, match="a/c"):
        backend.read("a/c")


def test_touching_makes_an_empty_file(backend):
    for _ in range(2):
        backend.touch("leases/gc")
    assert {path: stat.size for path, stat in backend.walk("").items()} == {"leases/gc": 0}


def test_touching_renews_a_file_and_needs_no_draft(on_disk):
    on_disk.touch("leases/gc")
    os.utime(on_disk.url("leases/gc"), (0, 0))
    on_disk.touch("leases/gc")
    assert on_disk.walk("")["leases/gc"].modified > 0 and on_disk.children("") == ["leases"]


def test_of_racing_creators_one_wins(backend):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: backend.create("log/1", b"%d" % number), range(8)))
    assert won.count(True) == 1 and backend.read("log/1") == b"%d" % won.index(True)


def test_writers_outlast_others_that_remove_their_folder_and_sweep_drafts(on_disk):
    def write_and_remove(number):
        for _ in range(100):
            on_disk.write(path := f"tokens/artifact/receipts/{number}", b"receipt")
            assert on_disk.read(path) == b"receipt"
            on_disk.delete([path])
            on_disk.sweep_drafts()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write_and_remove, range(3)))
    assert on_disk.walk("") == {}


def test_a_dead_writers_draft_is_swept_at_once_and_a_live_one_stays(on_disk):
    die = (
        "import os, sys; from corpus_ops.store.backends import open_backend\n"
        "with open_backend(sys.argv[1]).draft() as draft: draft.file.write(bytes(1 << 20)); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", die, on_disk.root], check=True)
    with on_disk.draft() as live:
        live.file.write(bytes(1 << 16))
        assert len(on_disk.walk("")) == 2
        on_disk.sweep_drafts()
        live.commit("a/file")
    assert set(on_disk.walk("")) == {"a/file"}


def test_a_large_object_appears_whole_or_leaves_nothing(on_s3, proxy):
    content, bucket = os.urandom(17 << 20), on_s3.root.split("/")[2]
    proxy.decide = first(["500", "500"], lambda exchange: exchange.size == 1 << 20)
    with pytest.raises(TransientError, match="a/large: S3 answers 500"):
        on_s3.write("a/large", content)
    assert on_s3.walk("") == {} and "Uploads" not in proxy.s3.client.list_multipart_uploads(Bucket=bucket)
    on_s3.write("a/large", content)
    proxy.decide = first([CUT_BODY])
    with on_s3.open_local("a/large") as file:
        assert file.read() == content


def test_an_error_page_that_breaks_off_is_asked_for_again(on_s3, proxy):
    proxy.decide = first([CUT_BODY])
    with pytest.raises(FileNotFoundError):
        on_s3.read("absent")


def test_conditional_writes_that_collide_are_tried_again(on_s3, proxy):
    proxy.decide = first(["409"])
    assert on_s3.create("log/1", b"entry") and on_s3.read("log/1") == b"entry"


def test_a_missing_bucket_is_named_and_is_no_missing_file(on_s3):
    with pytest.raises(SettingsError, match=r"s3://no-such-bucket/a.*the bucket does not exist"):
        open_backend("s3://no-such-bucket").read("a")


@pytest.mark.parametrize("fault", ["503", "429"])
def test_a_busy_store_is_waited_for_longer_than_a_broken_one(on_s3, proxy, fault):
    proxy.decide = first([fault, fault])  # two answers of 500 would end it
    on_s3.write("a", b"content")
    assert on_s3.read("a") == b"content"


def test_an_expired_token_is_no_end(on_s3, proxy):
    faults = ["400", None] * 2
    proxy.decide = first(faults)
    on_s3.write("a", b"content")
    assert on_s3.size("a") == 7 and not faults


def test_many_probe_a_safe_store_at_once_and_leave_nothing(backend):
    def probe(_):
        backend.require_safe_writes()
        backend.sweep_drafts()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(probe, range(16)))
    assert backend.walk("") == {}


def test_a_probe_takes_three_requests_and_outlasts_a_lost_answer(on_s3, proxy):
    proxy.exchanges.clear()
    on_s3.require_safe_writes()
    assert [exchange.status for exchange in proxy.exchanges] == [200, 412, 204]
    assert all(re.fullmatch(r"a prefix/scratch/drafts/[0-9a-f]{24}\.draft", sent.key) for sent in proxy.exchanges)
    proxy.decide = first([LOST_ANSWER])
    on_s3.require_safe_writes()
    assert on_s3.walk("") == {}


@pytest.mark.parametrize(("fault", "words"), [(IGNORED_CONDITION, "ignores"), ("501", "does not implement")])
def test_a_store_without_conditional_writes_is_refused_by_name(on_s3, proxy, fault, words):
    def decide(exchange):
        if any("checksum" in name.lower() or "trailer" in name.lower() for name in exchange.headers):
            return "403"  # as Google Cloud Storage does
        return fault if exchange.headers["If-None-Match"] else None

    proxy.decide = decide
    with pytest.raises(SettingsError, match=rf"{on_s3.root} .*127.0.0.1:{proxy.server_port} {words} .*If-None-Match"):
        on_s3.require_safe_writes()
    assert on_s3.walk("") == {}


@pytest.mark.parametrize(
    ("injected", "lacks"),
    [
        ("/^link(at)?$:error=EPERM", "hard links"),
        ("/^link(at)?$:error=EOPNOTSUPP", "hard links"),
        ("flock:error=ENOSYS", "file locks"),
        ("flock:error=ENOLCK", "file locks"),
        ("flock:retval=0", "file locks"),
        ("/^link(at)?$:error=ENOSPC", None),
    ],
)
def test_a_disk_without_links_or_locks_is_refused_by_name(on_disk, injected, lacks):
    trace = ["strace", "--output=/dev/null", f"--inject={injected}"]
    if not shutil.which("strace") or subprocess.run([*trace, "true"], capture_output=True).returncode:
        pytest.skip("needs strace, and the right to trace")
    probe = f"from corpus_ops.store.backends import open_backend; open_backend({on_disk.root!r}).require_safe_writes()"
    done = subprocess.run([*trace, sys.executable, "-c", probe], capture_output=True, text=True)
    if lacks:
        assert f"SettingsError: {on_disk.root} cannot hold a store: its file system has no {lacks}" in done.stderr
    else:
        assert done.returncode == 0
    assert on_disk.walk("") == {}


def test_only_the_stores_own_unfinished_uploads_are_aborted(on_s3, on_disk, proxy):
    client = proxy.s3.client
    bucket = on_s3.root.split("/")[2]
    others = ["a prefix/backups/a", "a prefix/raw2/a", "a prefix2/raw/a"]
    for key in ("a prefix/raw/a", "a prefix/tokens/b/c", *others):
        client.create_multipart_upload(Bucket=bucket, Key=key)
    uploads = on_s3.unfinished_uploads(["raw", "tokens"])
    assert [upload.path for upload in uploads] == ["raw/a", "tokens/b/c"]
    on_s3.abort_uploads(uploads + uploads)
    assert [upload["Key"] for upload in client.list_multipart_uploads(Bucket=bucket)["Uploads"]] == others
    assert on_disk.unfinished_uploads(["raw"]) == []


def test_uploads_that_may_not_be_listed_are_only_warned_of(on_s3, proxy, caplog):
    proxy.decide = first(["403"])
    assert on_s3.unfinished_uploads(["raw"]) == [] and "403 AccessDenied" in caplog.text


def test_a_writer_whose_upload_is_gone_starts_it_again(on_s3, proxy):
    content = os.urandom(17 << 20)
    proxy.decide = first(["404"], lambda exchange: exchange.size == 1 << 20)
    on_s3.write("raw/large", content)
    assert on_s3.read("raw/large") == content and on_s3.unfinished_uploads(["raw"]) == []
