import datetime
import gzip
import io
import json
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from corpus_ops.errors import InputError
from corpus_ops.formats.reader import read_batches
from corpus_ops.formats.row_limits import BLOCK_BYTES
from corpus_ops.recipe.reading import ReadSettings
from support.reading import as_arrow, as_parquet, read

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
        (pa.timestamp("ms", "UTC"), 2**63 - 1, '"292278994-08-17T07:12:55.807Z"'),
        (pa.timestamp("us"), -(2**63), '"-290308-12-21T19:59:05.224192"'),
        (pa.date32(), 2**31 - 1, '"5881580-07-11"'),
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
def test_values_become_json(kind, value, expected):
    table = {"text": ["x"] * 3, "v": pa.array([value, None, value], kind)}
    for result in read(as_parquet(table), "a.parquet"), read(as_arrow(table), "a.arrow"):
        assert result.metas == [f'{{"v":{expected}}}', '{"v":null}', f'{{"v":{expected}}}']


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())])
def test_parquet_rows_are_kept_or_empty(kind):
    table = {"text": pa.array(["a", None, " ", "b", "a"], kind), "meta": [{"n": n} for n in range(5)]}
    result = read(as_parquet(table, row_group_size=2), "a.parquet")
    assert (result.texts, result.lines, result.empty_lines) == (["a", "b", "a"], [1, 4, 5], [2, 3])
    assert result.metas == ['{"n":0}', '{"n":3}', '{"n":4}']
    assert not result.rejected


def test_parquet_strings_are_checked_for_utf8():
    text, note = (
        pa.array(column).view(pa.string()) for column in ([b"a\xc3", b"\xa9", b"b", b"c"], [b"", b"", b"\xff", b""])
    )
    result = read(as_parquet({"text": text, "note": note}), "a.parquet")
    assert (result.texts, [row.line for row in result.rejected]) == (["c"], [1, 2, 3])
    assert result.rejected[2].raw == b'{"text":"b","note":"\xff"}'
    assert "`encoding`" not in result.rejected[2].reason


def test_a_nested_parquet_field_keeps_its_siblings():
    content = as_parquet({"page": [{"body": "a", "lang": "en"}, None], "only": [{"body": "b"}] * 2})
    result = read(content, "a.parquet", text_field="page.body")
    assert (result.texts, result.metas) == (["a"], ['{"page":{"lang":"en"},"only":{"body":"b"}}'])
    assert result.empty_lines == [2]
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


@pytest.mark.parametrize("kind", [pa.null(), pa.string(), pa.float64(), pa.int32(), pa.list_(pa.string())])
def test_a_shard_of_nulls_is_empty(kind):
    table = {"text": pa.nulls(2, kind), "n": [1, 2]}
    for result in read(as_parquet(table), "a.parquet"), read(as_arrow(table), "a.arrow"):
        assert (result.empty_lines, result.rejected) == ([1, 2], [])


def test_a_list_of_strings_is_paragraphs():
    table = {"text": [["a", None, "b"], None, [], ["c"]]}
    for result in read(as_parquet(table), "a.parquet"), read(as_arrow(table), "a.arrow"):
        assert (result.texts, result.empty_lines) == (["a\n\nb", "c"], [2, 3])


def test_a_table_of_chats_is_called_that():
    with pytest.raises(InputError, match="'messages' holds a chat's messages") as raised:
        read(as_parquet({"id": ["1"], "messages": [[{"role": "user", "content": "hi"}]]}), "a.parquet")
    assert "`text_field`" not in str(raised.value)


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_times_do_not_wrap_around(store_schema):
    times = [
        MOMENT,
        None,
        datetime.datetime(1623, 6, 19, 1, 2, 3, 456789),
        datetime.datetime.max,
        datetime.datetime.min,
    ]
    spelled = [time and time.isoformat(timespec="microseconds") + "000" for time in times]

    def columns(values):
        return {"at": values, "deep": [value and {"n": 1, "all": [value, None]} for value in values]}

    def read_back(values):
        table = {"text": ["a"] * len(values), **columns(values)}
        table["map"] = pa.array([value and {"k": value} for value in values], pa.map_(pa.string(), pa.timestamp("us")))
        options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema, "row_group_size": 3}
        return read(as_parquet(table, **options), "a.parquet")

    result = read_back(times)
    expected = pa.table(columns(spelled)).to_pylist()
    assert list(map(json.loads, result.metas)) == [{**row, "map": row["at"] and {"k": row["at"]}} for row in expected]
    assert result.meta_corrected
    near = read_back(times[:2])
    assert (near.metas, near.meta_corrected) == (result.metas[:2], False)


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_gives_what_parquet_gives(writer):
    count = 3000
    table = {
        "text": [f"{n} " * 400 for n in range(count)],
        "lang": pa.array(["en", "de", None] * (count // 3)).dictionary_encode(),
        "tags": [[{"n": n}] * (n % 3) for n in range(count)],
        "map": pa.array([{"k": n} for n in range(count)], pa.map_(pa.string(), pa.int64())),
    }
    expected = read(as_parquet(table), "a.parquet")
    content = as_arrow(table, writer, rows=2500)
    assert read(content, "a.arrow") == read(gzip.compress(content, 1), "a.arrow.gz") == expected


def test_joined_arrow_streams_are_read_to_the_end():
    result = read(as_arrow({"text": ["a"]}) + as_arrow({"n": [1], "text": ["b"]}), "a.arrow")
    assert (result.texts, result.lines) == (["a", "b"], [1, 2])


def test_types_that_only_arrow_has():
    table = {
        "text": pa.RunEndEncodedArray.from_arrays([1], ["a"]),
        "span": pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        "view": pa.array([[1, 2]], pa.list_view(pa.int8())),
    }
    assert read(as_arrow(table), "a.arrow").metas == ['{"span":"P1M2DT0.000000003S","view":[1,2]}']
    table["either"] = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(InputError, match="'either' is a union"):
        read(as_arrow(table), "a.arrow")


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_damaged_arrow_is_refused_or_read_but_never_crashes(writer):
    content = as_arrow({"text": ["some text", "more"], "n": [[1], []]}, writer)
    with pytest.raises(InputError, match="truncated"):
        read(content[:-20], "a.arrow")
    refused = 0
    for at in range(len(content)):
        try:
            read(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :], "a.arrow")
        except InputError:
            refused += 1
    assert refused > len(content) // 5
