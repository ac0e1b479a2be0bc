"""From a page to its main text."""

import json

import pytest

from corpus_ops.errors import TransientError
from corpus_ops.formats.web.nesting import FINE, MOST_DEPTH, TOO_DEEP, TOO_WIDE, shapes_of
from corpus_ops.recipe.reading import EXTRACTORS
from corpus_ops.texts import Texts
from support.reading import as_csv, as_parquet, as_tar, as_zip, json_lines, read
from support.warcs import CRASH, KILL, RAISE, article, gzipped, outcomes, page, response, url_of, warc

MANY = 3 * MOST_DEPTH


def shape(html):
    return shapes_of(Texts.of([html.encode()]))[0]


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_a_text_depends_on_its_page_alone(extractor):
    texts = outcomes(warc([1, 2, 1, 1, 1, 1]), extractor=extractor)
    assert [text.split() for text in texts] == [article(number).split() for number in (1, 2, 1, 1, 1, 1)]


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_fragments_and_xhtml_are_pages_too(extractor):
    pages = [f"<p>{article(1)}</p>", f'<?xml version="1.0" encoding="utf-8"?>\n{page(1)}', page(article(1) + "\x0c")]
    texts = outcomes(json_lines({"text": each} for each in pages), "a.jsonl", html=True, extractor=extractor)
    assert [text.split() for text in texts] == [article(1).split()] * 3


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_empty_pages_have_no_text_and_deep_ones_below_the_limit_lose_none(extractor):
    bodies = ["", " ", "<!-- -->", "<div>" * (MOST_DEPTH - 10) + f"<p>{article(1)}"]
    *empty, deep = outcomes(warc([response(url_of(1), body) for body in bodies]), extractor=extractor)
    assert (empty, deep.split()) == (["no_main_text"] * 3, article(1).split())


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_the_layout_of_the_source_leaves_no_lines_in_the_text(extractor):
    wrapped = "\n\t\t\tThe <code>ls</code> command\n\t\t\tlists files.\n\t\t"
    html = page(f"{article(1)}\n\n&nbsp;\n\n&nbsp;\n\n{wrapped}").replace(
        "</article>", "<pre>if a:\n  b</pre></article>"
    )
    (text,) = outcomes(html.encode(), "a.html", extractor=extractor)
    assert "The ls command lists files." in text and "if a:\n  b" in text
    assert not any(line.isspace() for line in text.split("\n"))


def test_html_files_alone_and_in_archives():
    russian = page("Привет, мир.", head="<meta charset=koi8-r>").encode("koi8-r")
    alone = read(gzipped(russian), "site/a.HTM.gz")
    assert (alone.texts, alone.metas) == (["Привет, мир."], ['{"file":"site/a.HTM.gz"}'])
    assert outcomes(page("Привет, мир.").encode("cp866"), "a.html", encoding="cp866") == ["Привет, мир."]
    files = {"a.html": page(1).encode(), "b.txt": b"<p>plain", "c.warc": warc([2]), "d.css": b"p {}"}
    for name, content in ("a.zip", as_zip(files)), ("a.tar", as_tar(files)):
        assert outcomes(content, name) == [article(1), "<p>plain", article(2)]


def test_a_column_of_html_in_any_row_format():
    rows = [{"page": html, "url": url_of(1)} for html in (page(1), "<div>" * MANY, "<p>")]
    files = {
        "a.jsonl": json_lines(rows),
        "a.csv": as_csv([rows[0].keys(), *(row.values() for row in rows)]),
        "a.parquet": as_parquet({name: [row[name] for row in rows] for name in rows[0]}),
    }
    for name, content in files.items():
        assert outcomes(content, name, text_field="page", html=True) == [article(1), "too_nested", "no_main_text"]
        assert json.loads(read(content, name, text_field="page", html=True).metas[0]) == {"url": url_of(1)}


def test_a_page_that_crashes_the_parser_is_counted_and_its_neighbours_are_extracted_once(watcher):
    crash, error = (response(url_of(0), page(text)) for text in (CRASH, RAISE))
    crashed = "parser_crashed"
    expected = [crashed, article(1), crashed, crashed, article(2), crashed]
    assert outcomes(warc([crash, 1, crash, error, 2, crash])) == expected
    assert watcher.take() == [1, 2]


def test_a_killed_extractor_is_not_blamed_on_the_page(watcher):
    with pytest.raises(TransientError, match="status -9"):
        outcomes(response(url_of(0), page(KILL)))


@pytest.mark.parametrize(
    "unit",
    [
        "<div>",
        "<DIV class='a>b'>",
        "<div/>",
        "<span>",
        "<my-element>",
        "<b>",
        "<ul><li>",
        "<table><tr><td>",
        "<div></p>",
        "<div></span>",
        "<span><div></span>",
        "<b><div></b>",
        "<p><div>",
        "<li><section>",
        "<td><div>",
        "<form><div></form>",
        "<div><!-- </div> -->",
        "<div><!--><i></i>",
        "<div title='</div>'>",
        "<div><script></div></script>",
        "<svg><g>",
        "<p><b id={}></p>",
    ],
)
def test_deep_pages_are_refused_however_they_are_written(unit):
    assert shape("".join(unit.format(number) for number in range(MANY))) == TOO_DEEP


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "<p>text"),
        ("", "<br><img src=a><input><hr>"),
        ("", "<div><span>left open</div>"),
        ("", "<p><font size=2>text"),
        ("", "<b><p>crossed</b></p>"),
        ("", "<b><i>crossed</b></i>"),
        ("", "<a name=a{}>anchor"),
        ("", "<h2>title</h3>"),
        ("", "<!-- <div> -->"),
        ("", "a < b <3"),
        ("<ul>", "<li><span>item"),
        ("<dl>", "<dt>word<dd>meaning"),
        ("<select>", "<option>one</option>"),
        ("<table>", "<tr><th>a<td><font id={}>b"),
        ("<svg>", "<path d='M 1'/><style/>"),
        ("<script>", "write('<div>');"),
        ("<textarea>", "<div>"),
    ],
)
def test_long_flat_pages_pass_however_sloppy_they_are(start, unit):
    assert shape(start + "".join(unit.format(number) for number in range(MANY))) == FINE


def test_the_limits():
    assert [shape("<div>" * depth) for depth in (MOST_DEPTH, MOST_DEPTH + 1)] == [FINE, TOO_DEEP]
    assert shape("<a " + " ".join(f"a{number}" for number in range(MANY)) + ">") == TOO_WIDE
    assert shape("<select>" + "<option>" * 30_000) == TOO_WIDE
    left_open = "".join(f"<b id={number}>" for number in range(500))
    assert shape(f"<p>{left_open}" + "<p>each paragraph gets a copy of them all" * MANY) == TOO_DEEP


def test_a_page_may_end_anywhere():
    whole = "<!-- a --><a href = 'b' c=d/><script>e</script></a>"
    assert not shapes_of(Texts.of([whole[:size].encode() for size in range(len(whole))])).any()
    assert all(shape(whole[:size]) == FINE for size in range(len(whole)))


def test_a_column_of_bytes_is_decoded_by_each_pages_own_charset():
    text = f"café déjà {article(1)}"
    pages = [page(text, head="<meta charset=windows-1252>").encode("cp1252"), page(text).encode()]
    assert outcomes(as_parquet({"text": pages}), "a.parquet", html=True) == [text, text]
