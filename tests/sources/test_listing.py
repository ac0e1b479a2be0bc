"""Patterns mean the same on a disk and on S3."""

import os
import subprocess
import sys
from urllib.parse import unquote

import pytest

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.sources.listing import Dates
from support.sources import contents_of, listed, names

D1, D2, D3 = "2026-01-01", "2026-01-02", "2026-02-03"
NIGHTS = [f"{D1}/a.jsonl", f"{D1}/en/b.csv", f"{D2}/a.jsonl", f"{D3}/a.jsonl", "loose.jsonl", "old/c.jsonl"]


def write(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(os.fsencode(path))
    return str(folder)


@pytest.fixture(params=["disk", "s3"])
def fill(request, tmp_path):
    if request.param == "disk":
        return lambda *paths: write(tmp_path, *paths)
    s3 = request.getfixturevalue("s3")
    root = f"{s3.new_bucket()}/in"
    return lambda *paths: [s3.put(f"{root}/{path}", path.encode()) for path in paths] and root


def test_what_each_kind_of_pattern_finds(fill):
    root = fill(*NIGHTS)
    each_night = [f"{date}:a.jsonl" for date in (D1, D2, D3)]
    everything = [":loose.jsonl", ":old/c.jsonl", each_night[0], f"{D1}:en/b.csv", *each_night[1:]]
    expected = {
        "": everything,
        "/": everything,
        "/*": everything,
        "/**": everything,
        "/loose.jsonl": [":loose.jsonl"],
        f"/{D1}": [":a.jsonl", ":en/b.csv"],
        "/*.jsonl": [":loose.jsonl"],
        "/*/*.jsonl": [":old/c.jsonl", *each_night],
        "/**/*.csv": [f"{D1}:en/b.csv"],
        "/**/**/a.json?": each_night,
        "/2026-0[2-9]-*": each_night[2:],
        "/{date}": everything[2:],
        "/{date}/a.jsonl": each_night,
        "/{date}/*/*.csv": [f"{D1}:en/b.csv"],
        "/nothing": [],
        "/nothing/{date}/*": [],
        "/loose.jsonl/*": [],
        "/*.parquet": [],
    }
    assert {pattern: names(listed(root + pattern)) for pattern in expected} == expected


def test_dates_narrow_the_drops_and_keep_the_undated_one(fill):
    root = fill(*NIGHTS)
    assert names(listed(root, Dates(D2, D2, D2))) == [":loose.jsonl", ":old/c.jsonl", f"{D2}:a.jsonl"]
    for dates, drops in [(Dates(last=D2), [D1, D2]), (Dates(first=D2), [D2, D3]), (Dates(None, D1, D2), [D1, D2])]:
        assert [file.drop for file in listed(root + "/{date}/a.jsonl", dates).files] == drops
    assert names(listed(root + "/{date}/a.jsonl", Dates(D3, D3, D3))) == [f"{D3}:a.jsonl"]


def test_date_may_stand_anywhere(fill):
    root = fill(f"log-{D1}.csv", "log-2026-13-45.csv", f"en/day={D2}/{D2}.csv", f"en/day={D2}/{D3}.csv")
    listing = listed(root + "/log-{date}.csv")
    assert names(listing) == [f"{D1}:log-{D1}.csv"]
    assert listing.passed_over == [(f"{root}/log-2026-13-45.csv", "2026-13-45 is no date")]
    for pattern in ("/*/day={date}/{date}.csv", "/**/day={date}/{date}.*"):
        for dates in (Dates(), Dates(D2, D2, D2)):
            assert names(listed(root + pattern, dates)) == [f"{D2}:en/day={D2}/{D2}.csv"]


def test_names_with_wildcards_and_other_signs(fill):
    root = fill("data [v2]/a[1].csv", "data [v2]/a1.csv", "data v/b.csv", "why?.csv", "whys.csv", "a+b #1 %20é.csv")
    assert contents_of(f"{root}/data [v2]/a[1].csv") == [b"data [v2]/a[1].csv"]
    assert names(listed(f"{root}/data [v2]/*.csv")) == [":a1.csv", ":a[1].csv"]
    assert contents_of(f"{root}/why?.csv") == [b"why?.csv"]
    assert contents_of(f"{root}/a+*") == ["a+b #1 %20é.csv".encode()]


def test_clutter_is_passed_over_and_listed(fill):
    clutter = ["README.md", "LICENSE.txt", "_SUCCESS", "SHA256SUMS.txt", "a.csv.md5", ".a.csv", "b.csv.part", "x.png"]
    data = ["_private.csv", "a.csv", "readme-corpus.txt", "readme.jsonl"]
    root = fill(*clutter, *data, ".git/x.json", "_temporary/0/a.csv")
    listing = listed(root)
    assert [file.name for file in listing.files] == data
    assert {uri for uri, _ in listing.passed_over} == {f"{root}/{name}" for name in [*clutter, ".git", "_temporary"]}
    assert [file.name for file in listed(root, format="text").files] == [*data, "x.png"]
    assert names(listed(f"{root}/README.md")) == [":README.md"]
    assert names(listed(f"{root}/.*.csv")) == [":.a.csv"]


def test_a_store_inside_the_source_is_passed_over(fill):
    root = fill("a.jsonl", "store/out/b.jsonl", "store2/c.jsonl")
    for pattern in ("", "/**/*.jsonl"):
        listing = listed(root + pattern, exclude=f"{root}/store")
        assert names(listing) == [":a.jsonl", ":store2/c.jsonl"]
        assert listing.passed_over == [(f"{root}/store", "the store")]
    assert names(listed(f"{root}/store/*/*.jsonl", exclude=f"{root}/elsewhere")) == [":out/b.jsonl"]
    with pytest.raises(SettingsError, match="both a source and the store"):
        listed(root, exclude=root)


def test_one_sha256_cannot_stand_for_many_files(tmp_path):
    with pytest.raises(SettingsError, match="one sha256, but 6 files"):
        listed(write(tmp_path, *NIGHTS), sha256="0" * 64)


def test_links(tmp_path):
    root = tmp_path / "in"
    write(tmp_path, f"in/{D1}/a.csv", "elsewhere/b.csv", "store/c.csv")
    targets = {"loop": ".", "up": "..", "self.csv": "self.csv", "gone.csv": "nowhere", "latest": D1}
    for name, target in (targets | {"out": "../store", D2: "../elsewhere", "b.csv": "../elsewhere/b.csv"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.csv")
    listing = listed(root, exclude=str(tmp_path / "store"))
    assert names(listing) == [":b.csv", f"{D1}:a.csv", f"{D2}:b.csv"]
    assert {uri for uri, _ in listing.passed_over} == {str(root / name) for name in [*targets, "out", "pipe.csv"]}
    assert names(listed(root / "latest")) == [":a.csv"]
    with pytest.raises(InputError, match="pipe"):
        listed(root / "pipe.csv")


def test_names_that_are_not_utf8_stay_apart(tmp_path):
    write(tmp_path, os.fsdecode(b"caf\xe9.csv"), os.fsdecode(b"caf\xe8.csv"), r"caf\xe9.csv", os.fsdecode(b"\xff"))
    listing = listed(tmp_path)
    assert len({file.name.encode() for file in listing.files}) == len(set(contents_of(tmp_path))) == 3
    assert listing.passed_over[0][0].encode().endswith(rb"/\xff")


def test_version_sees_an_edit_that_keeps_size_and_time(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("one")
    before, status = listed(path).files[0].version, path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert listed(path).files[0].version != before


def test_a_drop_that_cannot_be_listed_is_broken_alone(tmp_path, monkeypatch):
    write(tmp_path, *NIGHTS)
    monkeypatch.chdir(tmp_path / D2)
    for _ in range(17):  # a path too long for the system stops root too, unlike permissions
        os.mkdir("x" * 250)  # noqa: PTH102
        os.chdir("x" * 250)
    listing = listed(tmp_path)
    assert list(listing.broken) == [D2]
    assert f"cannot list {tmp_path / D2}" in listing.broken[D2]
    assert {file.drop for file in listing.files} == {"", D1, D3}
    with pytest.raises(InputError, match="cannot list"):
        listed(tmp_path / ("x" * 300))


@pytest.mark.parametrize("pattern", ["", "/*/*.jsonl", "/{date}", "/**/*.jsonl"])
def test_one_night_does_not_list_the_others(s3, pattern):
    root = s3.new_bucket()
    for path in NIGHTS:
        s3.put(f"{root}/{path}", b"x")
    s3.requests.clear()
    assert f"{D2}:a.jsonl" in names(listed(root + pattern, Dates(D2, D2, D2)))
    for query in (unquote(request["QUERY_STRING"]) for request in s3.requests):
        assert D1 not in query
        assert "prefix=&" not in f"{query}&" or "delimiter=/" in query or "max-keys=1" in query


def test_a_web_server_gives_the_runs_own_date_only():
    listing = listed("http://127.0.0.1/{date}/a.csv?day={date}", Dates(D2, None, D3))
    assert (names(listing), listing.complete) == ([f"{D2}:a.csv"], False)
    assert listing.files[0].uri == f"http://127.0.0.1/{D2}/a.csv?day={D2}"
    assert names(listed("http://127.0.0.1/get?file=x%2Fb.csv.gz&token=1", Dates(D2, D2, D2))) == [":b.csv.gz"]
    with pytest.raises(SettingsError, match="--date"):
        listed("http://127.0.0.1/{date}/a.csv")


def test_local_sources_import_no_heavy_library(tmp_path):
    program = f"""
import sys
from support.sources import contents_of
assert contents_of({write(tmp_path, "a.csv")!r}) == [b"a.csv"]
assert not {{"numpy", "fsspec", "urllib3", "botocore"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONPATH": ":".join(sys.path)})
