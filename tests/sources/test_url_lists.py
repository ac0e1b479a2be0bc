import gzip

import pytest

from corpus_ops.errors import InputError
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.listing import Dates
from support.sources import contents_of, listed, names


def lines(*addresses):
    return "\r\n".join(map(str, addresses)).encode("utf-8-sig")


def test_a_list_as_people_save_it(site, other_site):
    site.put("/in/a.csv", b"relative")
    absolute = other_site.put("/in/a.csv", b"absolute")
    url = site.put("/in/urls.gz", gzip.compress(lines("# shards", " a.csv ", "", absolute, absolute, "README.md")))
    assert sorted(contents_of(url, url_list=True)) == [b"absolute", b"relative"]
    assert listed(url, url_list=True).passed_over == [(f"{site.url}/in/README.md", "a README or licence")]


def test_names_are_distinct_stable_and_free_of_secrets(tmp_path):
    def names_of(*paths):
        (tmp_path / "urls").write_bytes(lines(*(f"https://me:hunter2@example.org/{path}" for path in paths)))
        return set(names(listed(tmp_path / "urls", url_list=True)))

    found = names_of("a.csv?id=1&sig=hunter2", "a.csv?id=2", "a.csv", "x/a.csv?k=hunter2", "x/../a.csv")
    assert len(found) == 5
    assert all(name.endswith("/a.csv") and "hunter2" not in name and "/../" not in name for name in found)
    assert names_of("a.csv?id=1&sig=renewed") < found
    assert len(names_of("a.csv?token=one", "a.csv?token=two")) == 2


def test_each_night_has_its_list(site, tmp_path):
    (tmp_path / "2026-01-01.txt").write_bytes(lines("a.csv"))
    (tmp_path / "2026-01-02.txt").write_text('{"text": "no list"}')
    listing = listed(tmp_path / "{date}.txt", url_list=True)
    assert [(file.drop, file.uri) for file in listing.files] == [("2026-01-01", str(tmp_path / "a.csv"))]
    assert "2026-01-02.txt, line 1: this is no address" in listing.broken["2026-01-02"]
    listing = listed(site.url + "/{date}.txt", Dates("2026-01-01"), url_list=True)
    assert (listing.files, listing.passed_over[0][0]) == ([], f"{site.url}/2026-01-01.txt")


@pytest.mark.parametrize("line", ["file://{folder}/a.csv", "s3://private/a.csv", "local://{folder}/a.csv"])
def test_a_remote_list_cannot_name_local_files(site, tmp_path, line):
    with pytest.raises(InputError, match="line 2: a remote list may name only"):
        listed(site.put("/urls", lines("a.csv", line.format(folder=tmp_path))), url_list=True)


def test_credentials_go_to_the_lists_own_host_only(site, other_site, tmp_path):
    site.authorization = "Bearer token"
    content = lines(site.put("/a.csv", b"own"), other_site.put("/b.csv", b"other"))
    (tmp_path / "urls").write_bytes(content)
    login = Credentials("http", "127.0.0.1", int(site.url.rpartition(":")[2]), password="token")
    for uri in (site.put("/urls", content), tmp_path / "urls"):
        assert sorted(contents_of(uri, credentials=login, url_list=True)) == [b"other", b"own"]
    assert [request.headers["Authorization"] for request in other_site.requests] == [None, None]


def test_the_password_in_a_lists_address_opens_its_neighbours(site):
    site.authorization = "Basic bWU6cHc="
    site.put("/a.csv", b"own")
    assert contents_of(site.put("/urls", b"a.csv").replace("://", "://me:pw@"), url_list=True) == [b"own"]


def test_a_list_on_s3_keeps_its_keys_from_web_servers(s3, site, tmp_path):
    bucket, login = s3.new_bucket(), Credentials("aws", login="key", password="secret")
    s3.put(f"{bucket}/a.csv", b"object")
    uri = s3.put(f"{bucket}/urls", lines("a.csv", site.put("/b.csv", b"web")))
    assert sorted(contents_of(uri, credentials=login, url_list=True)) == [b"object", b"web"]
    assert site.requests[0].headers["Authorization"] is None
    with pytest.raises(InputError, match="a remote list"):
        listed(s3.put(uri, lines(tmp_path / "a.csv")), url_list=True)


def test_a_truncated_list_is_not_a_shorter_one(site):
    with pytest.raises(InputError, match=r"urls\.gz: it is truncated"):
        listed(site.put("/urls.gz", gzip.compress(lines("a.csv", "b.csv"))[:-6]), url_list=True)
