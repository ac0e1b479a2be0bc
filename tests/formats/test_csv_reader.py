import csv
import io
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.formats.row_limits import BLOCK_BYTES
from support.reading import as_csv, read

CELLS = st.text('",;\t\n\r\\ \0aé日\u2028', max_size=45)


@settings(max_examples=100)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t"), st.sampled_from([0, csv.QUOTE_ALL]))
def test_csv_comes_out_as_it_was_written(rows, separator, quoting):
    content = as_csv([("id", "text", "note"), *((1, *row) for row in rows)], delimiter=separator, quoting=quoting)
    result = read(content, "a.csv", separator=separator)
    expected = [(text, {"id": "1", "note": note}) for text, note in rows if text.strip()]
    assert list(zip(result.texts, map(json.loads, result.metas), strict=True)) == expected
    assert not result.rejected


@pytest.mark.parametrize("quoting", ["double", "backslash", "none"])
def test_in_any_jumble_the_cutter_and_the_parser_agree(quoting):
    generator = random.Random(4)
    pieces = ["a", "b", " ", '"', '""', ",", ",", "\n", "\n", "\r", "\r\n", "\ufeff", "\\"]
    body = "".join(generator.choices(pieces, k=60_000)) + '"x\n"x"x\n'
    result = read(f"id,text\n{body}".encode(), "a.csv", quoting=quoting)
    lines = io.StringIO(body, newline="").readlines()
    assert len(result.texts) > 500
    for text, line in zip(result.texts, result.lines, strict=True):
        record = [lines[line - 2].lstrip("\ufeff"), *lines[line - 1 : line + 200]]
        cells = next(csv.reader(record, quoting=csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL))
        assert cells[1:] == [text] or (quoting == "backslash" and "\\" in "".join(cells))
    for row in result.rejected:
        assert "".join(lines[row.line - 2 : row.line + 200]).lstrip("\ufeff").startswith(row.raw.decode())


def test_csv_cells_stay_text():
    result = read(b"\xef\xbb\xbftext,n,n\r\nnull,007,\r\n\r\nNA,1.10,NaN\r\ntext,n,n\r\n007,,x", "a.csv")
    assert (result.texts, result.lines) == (["null", "NA", "007"], [2, 4, 6])
    assert result.metas == ['{"n":"007","n":""}', '{"n":"1.10","n":"NaN"}', '{"n":"","n":"x"}']
    assert read(b"text,text\nfirst,last\n", "a.csv").metas == ['{"text":"first"}']


def test_a_header_may_differ_in_case_and_trailing_spaces():
    assert read(b"ID ,TEXT \n1,a\n", "a.csv").texts == read(b"text,Text\na,b\n", "a.csv").texts == ["a"]


def test_long_column_names_make_short_batches():
    result = read(b"text," + b"n" * 100_000 + b"\n" + b"a,\n" * 100, "a.csv")
    assert (result.lines, result.batches) == (list(range(2, 102)), 3)


def test_csv_rows_of_all_sizes_cross_blocks():
    texts = [f"{n}" for n in range(70_000)] + ['a "long",\nline\r\n' * 400_000] + ["é\n" * 2001] * 900
    result = read(as_csv([["text"], *([text] for text in texts)]), "a.csv")
    assert result.texts == texts
    assert result.lines[-1] == 1 + 70_000 + 800_001 + 899 * 2002 + 1
    assert result.batches > 2


def test_bad_csv_rows_are_kept_whole_with_their_lines():
    bad = [b'2,"two\nlines",extra', b"3", b'4,"stray', b"5,caf\xe9", b'6,"a" b']
    result = read(b"\n".join([b"id,text", *bad[:3], b'1,"kept"', *bad[3:], b"7,", b'8,"cut']), "a.csv")
    assert (result.texts, result.lines, result.empty_lines) == (["kept"], [6], [9])
    assert [(row.line, row.raw) for row in result.rejected] == [
        *zip([2, 4, 5, 7, 8], bad, strict=True),
        (10, b'8,"cut'),
    ]
    causes = ["3 cells", "1 cells", "quote", "`encoding`", "quote", "quote"]
    assert all(cause in row.reason for row, cause in zip(result.rejected, causes, strict=True))
    assert read(b"id,text\n1\n", "a.csv").texts == read(b"id,text\nid,text\n", "a.csv").texts == []


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("following", [b"9,plain", b'9,"quoted"', b'"9","quoted"'])
@pytest.mark.parametrize(
    "row",
    [
        b'1,"first\n2,looks like a row\nwith a "quote" inside"',
        b'1,"a "quote" first\n2,looks like a row\n3,and ends"',
        b'1,"ends in a "quote"\n2,looks like a row\n3,and ends"',
        b'1,"a 5" nail\n2,looks like a row\n3,and ends"',
        b'1,"he said "so", and\n2,looks like a row\n"No," said she\n3,and ends"',
        b'1,"a \\"quote\\"\n2,looks like a row\n3,and ends"',
        b'1,"closes early\\", and\n2,looks like a row\n3,and ends"',
        b'1,"a" b',
    ],
)
def test_no_part_of_a_rejected_row_becomes_a_document(row, following, line_end):
    row = row.replace(b"\n", line_end)
    result = read(line_end.join([b"id,text", b"0,before", row, following, b"10,last"]), "a.csv")
    assert result.lines == [2, 4 + row.count(b"\n"), 5 + row.count(b"\n")]
    assert [(rejected.line, rejected.raw) for rejected in result.rejected] == [(3, row)]


def test_a_row_that_was_cut_off_ends_before_the_next_quoted_one():
    result = read(b'id,text\n1,"cut\nwell, off\n2,"whole\nrow"\n3,last', "a.csv")
    assert (result.texts, [row.raw for row in result.rejected]) == (["whole\nrow", "last"], [b'1,"cut\nwell, off'])


def test_a_rejected_row_stays_whole_across_blocks():
    row = b'1,"a "quote"\n' + b"2,looks like a row\n" * 1000 + b'3,and ends"'
    filler = (b"0," + b"a" * 997 + b"\n") * (BLOCK_BYTES // 1000 - 5)
    result = read(b"id,text\n" + filler + row + b"\n" + filler, "a.csv")
    assert [rejected.raw for rejected in result.rejected] == [row]
    assert set(result.texts) == {"a" * 997}


def test_byte_order_marks_before_a_quote_are_dropped():
    marks = b"\xef\xbb\xbf" * 2
    assert read(marks + b'"text",id\n' + marks + b'"a,b",1\n', "a.csv").texts == ["a,b"]


def test_tsv_rows_are_not_merged_by_their_quotes():
    content = b'id\ttext\n1\t"Opening\n2\tplain\n3\tclosing"\n4\tlast\n'
    with pytest.raises(InputError, match=r'line 2 .*`quoting = "none"`.*`quoting = "double"`'):
        read(content, "a.tsv")
    assert read(content, "a.tsv", quoting="none").texts == ['"Opening', "plain", 'closing"', "last"]
    assert read(content, "a.tsv", quoting="double").texts == ["Opening\n2\tplain\n3\tclosing", "last"]
    assert read(content + b'5\t"two\nlines"\n', "a.tsv").lines == [2, 5, 6]
    assert read(b'a\ttext\tb\n1\t"open\tclose"\n', "a.tsv").texts == ['"open']


@pytest.mark.parametrize("separator", ",\t")
def test_sparks_backslashes_are_read_by_the_setting_that_is_named(separator):
    content = 'id,text\n1,"She said \\"hi\\"\nin C:\\\\"\n2,C:\\temp\n3,"a\\nb"\n'.replace(",", separator).encode()
    texts = ['She said "hi"\nin C:\\', "C:\\temp", "a\\nb"]
    assert read(content, "a.csv", separator=separator, quoting="backslash").texts == texts
    refused = read(content.replace(b"\nin", b" in"), "a.csv", separator=separator).rejected
    assert ['`quoting = "backslash"`' in row.reason for row in refused] == [True]


def test_a_file_without_a_header_is_read_by_the_setting_that_is_named():
    with pytest.raises(InputError, match=r'`columns = \["c1", "text"\]`'):
        read(b"1,one\n2,two\n", "a.csv")
    result = read(b"1,one\n2,two\n3\n", "a.csv", columns=("id", "text"))
    assert (result.texts, result.metas[0], result.lines) == (["one", "two"], '{"id":"1"}', [1, 2])
    assert "`columns`" in result.rejected[0].reason
    with pytest.raises(InputError, match="`columns` lacks 'text'"):
        read(b"1,one\n", "a.csv", columns=("id", "body"))


@pytest.mark.parametrize("first", [b"sep=;\n", b'\xef\xbb\xbf"SEP=;"\r\n', b"sep=;;\n"])
def test_excels_separator_line_is_followed(first):
    result = read(first + b'id;text\n1;"hallo; welt"\n2;a,b\n', "a.csv")
    assert (result.texts, result.lines) == (["hallo; welt", "a,b"], [3, 4])


def test_tsv_may_be_quoted_or_not():
    result = read(b'id\ttext\n1\t"Hi," she said\n2\t"a\tb\n""c"""\n3\t"never closed\n4\t5 inches\n', "a.tsv")
    assert result.texts == ['"Hi," she said', 'a\tb\n"c"', '"never closed', "5 inches"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id;text\n1;a\n", "'id;text'.*`separator = \";\"`"),
        (b"id,body\n1,a\n", "'id', 'body': check `text_field`"),
        (b'id, text\n1, "a"\n', "without a space"),
        (b"TEXT,Text\na,b\n", "`text_field`"),
        (b"A title\nid,text\n", "line 2 looks like the header"),
        (b"id\ttext\n", '`separator = "\\\\t"`'),
        (b"caf\xe9,text\n", "`encoding`"),
        (b'text\na\n"cut\noff', "line 3 never closes"),
    ],
)
def test_a_misread_csv_file_is_refused(content, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read(content, "a.csv")


def test_a_backslashed_tsv_cell_is_not_read_as_bare_lines():
    with pytest.raises(InputError, match=r'line 2 .*`quoting = "backslash"`'):
        read(b'id\ttext\n1\t"a \\"b\\"\n2\tc"\n', "a.tsv")
