import csv
import datetime
import gzip
import io
import json
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.formats.reader import read_batches
from corpus_ops.formats.row_limits import BLOCK_BYTES
from corpus_ops.recipe.reading import ReadSettings
from support.reading import as_csv, as_parquet, read

CELLS = st.text('",;\t\n\r\\ \0aé日\u2028', max_size=45)


@settings(max_examples=100)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t"), st.sampled_from([0, csv.QUOTE_ALL]))
def test_csv_comes_out_as_it_was_written(rows, separator, quoting):
    content = as_csv([("id", "text", "note"), *((1, *row) for row in rows)], delimiter=separator, quoting=quoting)
    result = read(content, "a.csv", separator=separator)
    expected = [(text, {"id": "1", "note": note}) for text, note in rows if text.strip()]
    assert list(zip(result.texts, map(json.loads, result.metas), strict=True)) == expected
    assert not result.rejected


@pytest.mark.parametrize("separator", ",\t")
def test_in_any_jumble_the_cutter_and_the_parser_agree(separator):
    generator = random.Random(4)
    pieces = ["a", "b", " ", '"', '""', separator, separator, "\n", "\n", "\r", "\r\n", "\ufeff"]
    body = "".join(generator.choices(pieces, k=60_000)) + '"x\n"x"x\n'
    result = read(f"id{separator}text\n{body}".encode(), "a.csv", separator=separator)
    lines = io.StringIO(body, newline="").readlines()
    assert len(result.texts) > 500
    for text, line in zip(result.texts, result.lines, strict=True):
        first = lines[line - 2].removeprefix("\ufeff")
        try:
            cells = next(csv.reader([first, *lines[line - 1 : line + 200]], delimiter=separator, strict=True))
        except csv.Error:
            cells = first.rstrip("\r\n").split("\t")
        assert cells[1:] == [text]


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
    result = read(b"\n".join([b"id,text", *bad[:3], b"1,kept", *bad[3:], b"7,", b'8,"cut']), "a.csv")
    assert (result.texts, result.lines, result.empty_lines) == (["kept"], [6], [9])
    assert [(row.line, row.raw) for row in result.rejected] == [
        *zip([2, 4, 5, 7, 8], bad, strict=True),
        (10, b'8,"cut'),
    ]
    for row, cause in zip(
        result.rejected, ["3 cells", "`separator`", "quote", "`encoding`", "quote", "quote"], strict=True
    ):
        assert cause in row.reason
    assert read(b"id,text\n1\n", "a.csv").texts == read(b"id,text\nid,text\n", "a.csv").texts == []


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
        (b"A title\nid,text\n", "the first row is the header"),
        (b"caf\xe9,text\n", "`encoding`"),
        (b'text\na\n"cut\noff', "line 3 never closes"),
    ],
)
def test_a_misread_csv_file_is_refused(content, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read(content, "a.csv")


MOMENT = datetime.datetime(2020, 1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (pa.string(), 'é"\n\0', '"é\\"\\n\\u0000"'),
        (pa.string(), "\1" * 999, '"' + "\\u0001" * 999 + '"'),
        (pa.string_view(), "a", '"a"'),
        (pa.dictionary(pa.int8(), pa.string()), "a", '"a"'),
        (pa.null(), None, "null"),
        (pa.bool_(), True, "true"),
        (pa.uint64(), 2**64 - 1, "18446744073709551615"),
        (pa.float32(), 0.1, "0.1"),
        (pa.float16(), 0.5, "0.5"),
        (pa.list_(pa.float64()), [1, -0.0, 1e300, float("nan"), -float("inf")], "[1.0,-0.0,1e+300,NaN,-Infinity]"),
        (pa.decimal128(5, 2), Decimal("1.10"), "1.10"),
        (pa.decimal256(50, 0), Decimal("9" * 40), "9" * 40),
        (pa.timestamp("ms"), MOMENT, '"2020-01-02T03:04:05.000"'),
        (pa.timestamp("ns", "Asia/Seoul"), 1, '"1970-01-01T00:00:00.000000001Z"'),
        (pa.date32(), MOMENT.date(), '"2020-01-02"'),
        (pa.time64("us"), MOMENT.time(), '"03:04:05.000000"'),
        (pa.duration("ms"), -1500, '"-PT1.500S"'),
        (pa.binary(), b"\xff\0", '"/wA="'),
        (pa.binary(2), b"\xff\0", '"/wA="'),
        (pa.uuid(), uuid.UUID(int=1).bytes, '"00000000-0000-0000-0000-000000000001"'),
        (pa.json_(), "[1]", '"[1]"'),
        (pa.large_list(pa.list_(pa.string())), [["a", None], [], None], '[["a",null],[],null]'),
        (pa.list_(pa.string()), [], "[]"),
        (pa.list_(pa.int8(), 2), [1, 2], "[1,2]"),
        (
            pa.struct({"a": pa.int8(), "b": pa.list_(pa.struct({"c": pa.string()}))}),
            {"b": [{"c": "d"}]},
            '{"a":null,"b":[{"c":"d"}]}',
        ),
        (pa.map_(pa.string(), pa.int8()), [("a", 1), ("b", None)], '{"a":1,"b":null}'),
        (pa.map_(pa.int8(), pa.int8()), [(1, 2)], '[{"key":1,"value":2}]'),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_parquet_values_become_json(kind, value, expected):
    result = read(as_parquet({"text": ["x"] * 3, "v": pa.array([value, None, value], kind)}), "a.parquet")
    assert result.metas == [f'{{"v":{expected}}}', '{"v":null}', f'{{"v":{expected}}}']


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())])
def test_parquet_rows_are_kept_dropped_or_rejected(kind):
    table = {"text": pa.array(["a", None, " ", "b", "a"], kind), "meta": [{"n": n} for n in range(5)]}
    result = read(as_parquet(table, row_group_size=2), "a.parquet")
    assert (result.texts, result.lines, result.empty_lines) == (["a", "b", "a"], [1, 4, 5], [3])
    assert result.metas == ['{"n":0}', '{"n":3}', '{"n":4}']
    assert [(row.line, row.raw) for row in result.rejected] == [(2, b'{"text":null,"meta":{"n":1}}')]


def test_parquet_strings_are_checked_for_utf8():
    text, note = (
        pa.array(column).view(pa.string()) for column in ([b"a\xc3", b"\xa9", b"b", b"c"], [b"", b"", b"\xff", b""])
    )
    result = read(as_parquet({"text": text, "note": note}), "a.parquet")
    assert (result.texts, [row.line for row in result.rejected]) == (["c"], [1, 2, 3])


def test_a_nested_parquet_field_keeps_its_siblings():
    content = as_parquet({"page": [{"body": "a", "lang": "en"}, None], "only": [{"body": "b"}] * 2})
    result = read(content, "a.parquet", text_field="page.body")
    assert (result.texts, result.metas) == (["a"], ['{"page":{"lang":"en"},"only":{"body":"b"}}'])
    assert result.rejected[0].raw == b'{"page":null,"only":{"body":"b"}}'
    assert read(content, "a.parquet", text_field="only.body").metas[1] == '{"page":null,"only":{}}'
    for text_field, cause in [("text", "no field 'text'.*'page', 'only', 'page.body'"), ("page", "not a string")]:
        with pytest.raises(InputError, match=f"{cause}.*`text_field`"):
            read(content, "a.parquet", text_field=text_field)


def test_parquet_is_read_inside_or_despite_a_compression_suffix():
    content = as_parquet({"text": ["a"]})
    assert read(gzip.compress(content), "a.parquet.gz").texts == read(content, "a.parquet.gzip").texts == ["a"]
    assert read(as_parquet({}), "a.parquet").batches == 0


def test_damaged_parquet_is_refused():
    content = as_parquet({"text": ["some text"]}, write_page_checksum=True)
    for damaged in [content.replace(b"some", b"same", 1), *(content[:size] for size in range(0, len(content), 7))]:
        with pytest.raises(InputError, match=r"a\.parquet: .*truncated or corrupt"):
            read(damaged, "a.parquet")


@pytest.mark.parametrize("store_schema", [False, True])
def test_a_repeated_parquet_value_is_unfolded_a_block_at_a_time(store_schema):
    column = pa.DictionaryArray.from_arrays([0] * 300, ["a" * 200_000])
    file = io.BytesIO(as_parquet({"text": column}, store_schema=store_schema))
    sizes = [parse().documents.text.nbytes for parse in read_batches(file, "a.parquet", ReadSettings(), 1 << 30)]
    assert sum(sizes) == 300 * 200_000
    assert max(sizes[1:]) <= BLOCK_BYTES and sizes[0] <= 8 * BLOCK_BYTES


def test_a_parquet_row_past_the_memory_is_refused():
    with pytest.raises(InputError, match="raise `memory`"):
        read(as_parquet({"text": ["a" * 12_000_000, "b"]}), "a.parquet", memory=30 << 20)
