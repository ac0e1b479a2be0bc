import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.steps.address_lists.lookup import UrlList, build_list

ENTRIES = """example.com
bücher.example
xn--fa-hia.de
10.0.0.1
2001:db8::1
www.ck
zip
site.org/users/Bad
site.org/café menu
site.org/watch?v=1
"""


def list_of(text):
    return UrlList(build_list([text.encode()]))


@pytest.mark.parametrize(
    ("url", "entry"),
    [
        ("example.com", "example.com"),
        ("https://a.b.example.com/page?x#y", "example.com"),
        (" HTTP://user:p@ss@WWW.Example.COM.:8080/ ", "example.com"),
        ("//example.com?x", "example.com"),
        ("http://example.com\\@other.org/", "example.com"),
        ("http://ex%61mple.com", "example.com"),
        ("http://ｅｘａｍｐｌｅ。com", "example.com"),
        (f"http://{'a.' * 100_000}example.com{'/a' * 100_000}", "example.com"),
        ("http://notexample.com", None),
        ("http://example.com.evil.org", None),
        ("http://example.com@other.org", None),
        ("http://other.org/example.com?u=http://example.com", None),
        ("http://shop.BÜCHER.example", "xn--bcher-kva.example"),
        ("http://XN--BCHER-KVA.example", "xn--bcher-kva.example"),
        ("http://faß.de", "xn--fa-hia.de"),
        ("http://fass.de", None),
        ("http://10.0.0.1:80/", "10.0.0.1"),
        ("http://110.0.0.1/", None),
        ("http://[2001:DB8:0::1]:80/", "[2001:0db8:0000:0000:0000:0000:0000:0001]"),
        ("http://other.ck", None),
        ("http://files.zip", "zip"),
        ("https://www.site.org/users/Bad/", "site.org/users/Bad"),
        ("ftp://site.org/users/Bad/posts/1", "site.org/users/Bad"),
        ("http://site.org/users/Bad?page=2", "site.org/users/Bad"),
        ("http://site.org/users/%42ad#top", "site.org/users/Bad"),
        ("http://site.org/users/Badger", None),
        ("http://site.org/users/Bad&Co", None),
        ("http://site.org/users/bad", None),
        ("http://site.org/users%2FBad", None),
        ("http://site.org/users", None),
        ("http://other.site.org/users/Bad", None),
        ("http://site.org/caf%c3%A9%20menu", "site.org/café menu"),
        ("http://site.org/watch/?v=1&t=5", "site.org/watch?v=1"),
        ("http://site.org/watch?v=12", None),
        ("", None),
        ("file:///example.com", None),
        ("http://[", None),
        ("\ud800", None),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_what_an_entry_covers(url, entry):
    assert list_of(ENTRIES).find(["http://a.org", url, "http://b.org"]) == [None, entry, None]


@pytest.mark.parametrize(
    "text",
    [
        "b.org/x\na.com\nb.org/x\nA.com",
        "\ufeffa.com\r\n\r\nb.org/x\r\n",
        "a.com\rb.org/x\r",
        "# a list\n  a.com  # spam\n\t\nb.org/x#top\n#c.net",
        "*.a.com\nhttps://www.b.org:443/x/\n.a.com.\nhttp://a.com/",
        "127.0.0.1 localhost\n::1 ip6-localhost ip6-loopback\n0.0.0.0 a.com\n0.0.0.0\twww.a.com a.com # ads\nb.org/x",
    ],
)
def test_a_list_as_people_save_it_gives_the_same_bytes(text):
    clean, saved = build_list([b"a.com\nb.org/x\n"]), text.encode()
    assert build_list([saved]) == clean
    assert build_list(saved[at : at + 1] for at in range(len(saved))) == clean


@given(
    st.sampled_from(["", "0.0.0.0 ", "http://", "*."]),
    st.lists(st.sampled_from(["www", "a", "b-c", "1", "com"]), min_size=1, max_size=5).map(".".join),
    st.lists(st.sampled_from(["/", "/a", "/A.b", "/..", "?q=1"]), max_size=3).map("".join),
)
def test_the_shortcut_for_simple_lines_changes_nothing(prefix, host, path):
    line = (prefix + host + path).encode()
    assert build_list([line]) == build_list([line + b" # a comment rules the shortcut out"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"a.com,gambling", "line 100,001 is not a domain or an address: b'a.com,gambling'"),
        (b"a.com b.com", "line 100,001 is not a domain"),
        (b"||a.com^", "line 100,001 is not a domain"),
        (b"ads.*.com", "line 100,001 is not a domain"),
        (b"<!DOCTYPE html>", "line 100,001 is not a domain"),
        (b"/only/a/path", "line 100,001 is not a domain"),
        ("a.com".encode("utf-16"), "line 100,001 is not UTF-8"),
        (b"a" * 1_000_000, "a line of over 65,536 bytes"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(InputError, match=rf"^blocked\.txt.*{cause}"):
        build_list([b"fine.com\r\n" * 100_000, line], "blocked.txt")


def test_an_empty_list_covers_nothing():
    assert list_of("# nothing yet\n").find(["http://a.com", ""]) == [None, None]
    assert list_of(ENTRIES).find([]) == []


def test_a_large_list_takes_eight_bytes_an_entry_and_twice_that_to_build():
    count = 300_000
    text = "".join(f"site{number}.com\n" for number in range(0, 2 * count, 2)).encode()
    build_list([b"compiles.the.kernels"])
    tracemalloc.start()
    packed = build_list([text])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(packed) == 8 + 8 * count
    assert peak < 16 * count + 8_000_000
    found = UrlList(packed).find([f"http://m.site{number}.com/" for number in range(20_000)])
    assert found == [None if number % 2 else f"site{number}.com" for number in range(20_000)]


def test_a_damaged_list_is_refused():
    for damaged in (b"", b"a.com\nb.com\nc.eu", build_list([b"a.com"])[:-1]):
        with pytest.raises(InputError, match=r"blocked\.hashes is cut short"):
            UrlList(damaged, "blocked.hashes")
