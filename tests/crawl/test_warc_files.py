"""Reading WARC and WET files."""

import codecs
import io
import itertools
import json
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from corpus_ops.errors import InputError
from corpus_ops.formats.heads import read_head
from corpus_ops.formats.web.reasons import LARGEST_PAGE
from corpus_ops.recipe.reading import ReadSettings
from support.reading import read
from support.warcs import (
    DATE,
    article,
    capture,
    chunked,
    gzipped,
    outcomes,
    page,
    raw_deflate,
    record,
    record_id,
    response,
    url_of,
    warc,
)

URL = "https://a.example/"
PACKS = {"a.warc": bytes, "a.warc.gz": gzipped, "a.warc.zst": zstandard.compress}
LAYERS = {"gzip": gzipped, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


@pytest.mark.parametrize("name", PACKS)
def test_each_page_gives_its_main_text_and_where_it_came_from(name):
    for content in warc(range(3), PACKS[name]), PACKS[name](warc(range(3))):
        result = read(content, name)
        assert result.texts == [article(number) for number in range(3)]
        assert result.lines == [2, 5, 8]
        meta = {"url": url_of(1), "date": DATE, "record_id": record_id("response", url_of(1))}
        assert json.loads(result.metas[1]) == meta


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_a_zstd_file_may_bring_its_dictionary(pack):
    dictionary = zstandard.train_dictionary(2000, [each for number in range(40) for each in capture(number)])
    stored = pack(dictionary.as_bytes())
    frame = b"\x5d\x2a\x4d\x18" + len(stored).to_bytes(4, "little") + stored
    content = frame + warc([1, 2], zstandard.ZstdCompressor(dict_data=dictionary).compress)
    assert outcomes(content, "a.warc.zst") == [article(1), article(2)]


@pytest.mark.parametrize("name", PACKS)
def test_a_cut_anywhere_but_between_records_is_refused_by_name(name):
    records = [record("warcinfo", "", b"a: b"), response(URL, "<p>one"), response(URL, "gone", "404 No")]
    parts = [PACKS[name](each) for each in records]
    content = b"".join(parts)
    for size in set(range(len(content))) - set(itertools.accumulate(map(len, parts))):
        with pytest.raises(InputError, match=f"cannot read {name}: it is truncated"):
            read(content[:size], name)


def test_a_cut_file_that_was_packed_afterwards_is_refused():
    with pytest.raises(InputError, match="truncated or damaged in or after record 8"):
        read(gzipped(warc(range(3))[:-700]), "a.warc.gz")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (warc([1]) + b"junk\r\n" + warc(range(100)), "damaged in or after record 3"),
        (warc([1, 2]).replace(b"Content-Length: 18", b"Content-Length: 9999999"), "truncated or damaged"),
        (gzipped(warc([1])), "end its name in .gz"),
        (b"filedesc://a.arc 0.0.0.0", "older ARC format"),
        (b"<html>Please log in", "no WARC file"),
    ],
    ids=["junk", "length", "packed", "arc", "html"],
)
def test_damage_and_other_content_are_named(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, "a.warc")


def test_a_fault_of_the_disk_is_not_blamed_on_the_file():
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise OSError("the disk failed")
            return super().read(2000)

    with pytest.raises(OSError, match="the disk failed"):
        read(Failing(warc(range(9))), "a.warc")


def test_each_response_is_kept_or_has_a_reason_and_other_records_are_no_rows():
    identified = {"WARC-Identified-Payload-Type": "text/html"}
    cases = [
        (response(URL, page(1), "301 Moved"), "bad_status"),
        (response(URL, page(1), "206 Partial Content"), "bad_status"),
        (record("response", URL, b"no HTTP at all"), "bad_status"),
        (response(URL, "{}", content_type="application/json"), "not_html"),
        (response(URL, b"%PDF-1.4 text"), "not_html"),
        (response(URL, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "not_html"),
        (response(URL, "plain words", content_type=None), "not_html"),
        (record("response", "dns:a.example", b"a.example. 1 IN A", "text/dns"), "not_html"),
        (response(URL, ""), "no_main_text"),
        (response(URL, page("")), "no_main_text"),
        (response(URL, "<p>" + "a" * LARGEST_PAGE), "too_large"),
        (response(URL, "<div>" * 200_000 + "deep"), "too_nested"),
        (response(URL, page(1), content_type=None), article(1)),
        (response(URL, page(2), content_type="Application/XHTML+xml"), article(2)),
        (response(URL, page(3), content_type="text/plain", warc_headers=identified), article(3)),
        (response(URL, page(4), Set_Cookie="a" * 100_000), article(4)),
        (record("resource", URL, page(5).encode(), "text/html"), article(5)),
    ]
    others = [record(kind, URL, b"HTTP/1.1 200 OK\r\n\r\n<p>no") for kind in ("revisit", "request", "metadata")]
    assert outcomes(warc([*others, *(each for each, _ in cases)])) == [outcome for _, outcome in cases]


def test_bodies_are_unpacked_whatever_the_headers_say():
    packs = [bytes, raw_deflate, *LAYERS.values(), lambda data: gzipped(gzipped(data))]
    packs += [lambda data: gzipped(data[:99]) + gzipped(data[99:]) + b"\n"]
    bodies = [frame(pack(page(1).encode())) for pack in packs for frame in (bytes, chunked)]
    labels = itertools.product([None, "utf-8", *LAYERS], [None, "chunked"])
    records = [
        response(URL, body, Content_Encoding=coding, Transfer_Encoding=transfer)
        for coding, transfer in labels
        for body in bodies
    ]
    assert outcomes(warc(records)) == [article(1)] * len(records)


def test_a_body_that_the_crawler_cut_gives_what_it_holds():
    bodies = [pack(page(1).encode())[:-90] for pack in (gzipped, zlib.compress, chunked)]
    for text in outcomes(warc([response(URL, body) for body in bodies])):
        assert len(text) > 200 and article(1).startswith(text)


def test_a_page_that_starts_like_a_chunk_is_left_whole():
    for start in "0", "a", "2":
        assert outcomes(response(URL, f"{start}\r\n<p>Some words.</p>\n")) == [f"{start}\n\nSome words."]


@pytest.mark.parametrize("pack", [gzipped, zstandard.compress, lambda data: brotli.compress(data, quality=1)])
def test_a_bomb_is_too_large_and_is_not_unpacked(pack):
    content = response(URL, pack(b"<p>" + b" " * 20 * LARGEST_PAGE))
    outcomes(warc([1]))
    tracemalloc.start()
    assert outcomes(content) == ["too_large"]
    assert tracemalloc.get_traced_memory()[1] < 6 * LARGEST_PAGE
    tracemalloc.stop()


RUSSIAN = "Привет, как твои дела сегодня? Мы идём гулять в парк после обеда."
FRENCH = "Un café “très” naïf à Noël."


@pytest.mark.parametrize(
    ("text", "charset", "header", "meta"),
    [
        (RUSSIAN, "koi8-r", "KOI8-R", None),
        (RUSSIAN, "koi8-r", None, "koi8-r"),
        (RUSSIAN, "koi8-r", '"koi8-r"', "windows-1251"),
        (RUSSIAN, "koi8-r", "nonsense", "koi8-r"),
        (RUSSIAN, "cp1251", None, None),
        (RUSSIAN, "cp1251", "utf-8", "utf-8"),
        (RUSSIAN, "utf-8", "iso-8859-1", None),
        (RUSSIAN, "utf-8", "utf-16", None),
        (RUSSIAN, "utf-8-sig", "koi8-r", None),
        (RUSSIAN, "utf-16", None, None),
        (RUSSIAN, "utf-16-le", "utf-16", None),
        (FRENCH, "cp1252", "iso-8859-1", None),
        (FRENCH, "cp1252", "utf-8", None),
        ("①髙い山と日本語の文章です。", "cp932", "Shift_JIS", None),
        ("日本語の文章です。", "iso2022_jp", "iso-2022-jp", None),
        ("똠방각하는 한국어입니다.", "cp949", None, "euc-kr"),
        ("朱镕基是中文名字。", "gbk", "gb2312", None),
    ],
)
def test_pages_are_decoded_by_their_charset(text, charset, header, meta):
    body = page(text, head=f"<meta charset={meta}>" if meta else "").encode(charset)
    content_type = f"text/html; charset={header}" if header else "text/html"
    assert outcomes(response(URL, body, content_type=content_type)) == [text]


def test_a_stray_byte_or_a_cut_character_leaves_the_rest_utf8():
    whole = f"<p>{RUSSIAN}".encode()
    bodies = [whole + "я".encode()[:1], whole + b" \xff!", codecs.BOM_UTF8 + whole]
    assert outcomes(warc([response(URL, body) for body in bodies])) == [RUSSIAN, f"{RUSSIAN} \ufffd!", RUSSIAN]


def test_wet_text_is_taken_as_it_is(watcher):
    texts = ["Home\n<b>not markup</b>\n", RUSSIAN, " \n"]
    records = [record("conversion", URL, text.encode(), "text/plain") for text in texts]
    content = warc([record("warcinfo", "", b"a: b", "application/warc-fields"), *records], gzipped)
    assert outcomes(content, "a.warc.wet.gz") == [*texts[:2], "no_main_text"]


def test_a_head_reads_and_extracts_only_its_share(watcher):
    content = warc(range(1000), gzipped)
    file = io.BytesIO(content)
    count = sum(map(len, read_head(file, len(content), "a.warc.gz", ReadSettings(), 1 << 30, 0.3)))
    assert 250 < count < 330 and file.tell() < 0.35 * len(content)
    assert watcher.take() == list(range(count))
