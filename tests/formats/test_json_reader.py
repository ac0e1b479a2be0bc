import json
import random
import sys
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.formats.row_limits import BATCH_ROWS, MAX_DEPTH
from corpus_ops.formats.screening import is_utf8, utf8_fault
from support.reading import json_lines, read

TEXTS = st.text(
    st.sampled_from('"\\/\n\r\t\0\x1f\x7f u{}[],:aé日😀\u2028\x85') | st.characters(codec="utf-8"), max_size=80
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=60)
@given(st.lists(st.tuples(TEXTS, VALUES, VALUES), max_size=4), st.booleans(), st.sampled_from([None, 0, 2]))
def test_rows_come_out_as_the_json_module_reads_them(rows, ensure_ascii, indent):
    objects = [{"a": before, "text": text, "z": after} for text, before, after in rows]
    expected = [(text, {"a": before, "z": after}) for text, before, after in rows if text.strip()]
    options = {"ensure_ascii": ensure_ascii, "indent": indent}
    for content in (json_lines(objects, **options), json.dumps(objects, **options).encode()):
        result = read(content, "rows.json")
        assert list(zip(result.texts, map(json.loads, result.metas), strict=True)) == expected
        assert len(result.empty_lines) == len(rows) - len(expected)
        assert not result.rejected
        assert "\n" not in "".join(result.metas)


@pytest.mark.parametrize("path", [["text"], ["in", "text"]])
def test_damaged_rows_are_judged_as_the_json_module_judges_them(path):
    seeds = [
        rb'{"id": [1, {"a": "b\"c"}], "text": "caf\u00e9 \ud83d\ude00 and a tail of over a vector", "n": -1.5e3}',
        '{"text":"日本\\n","meta":{"a":null,"b":[true,"é"]}}'.encode(),
        b'{"text":"a","text":"b","meta":1}',
        rb'{"text":["a\n", null,"b",""],"n":null}',
        b'{"text":null}',
    ]
    generator, lines = random.Random(1), []
    for _ in range(20_000):
        line = bytearray((b'{"in":%s,"z":[]}' if len(path) > 1 else b"%s") % generator.choice(seeds))
        for _ in range(generator.randint(1, 2)):
            at = generator.randrange(len(line))
            line[at : at + generator.randint(0, 2)] = generator.choices(
                b'"\\{}[],: \t\0u0dt\xe6', k=generator.randint(0, 1)
            )
        lines.append(bytes(line))
    texts = {}
    for number, line in enumerate(lines, 1):
        try:
            text = reduce(getitem, path, json.loads(line.decode()))
            if text is None or isinstance(text, list):
                text = "\n\n".join(part for part in text or [] if part is not None)
            texts[number] = text.encode(errors="replace").decode()
        except (ValueError, KeyError, TypeError, AttributeError):
            continue
    result = read(b"\n".join(lines), text_field=".".join(path))
    assert dict(zip(result.lines, result.texts, strict=True)) == {n: text for n, text in texts.items() if text.strip()}
    assert [(row.line, row.raw) for row in result.rejected] == [
        row for row in enumerate(lines, 1) if row[0] not in texts
    ]
    assert 1000 < len(texts) < 19_000
    assert all(json.loads(meta) is not None for meta in result.metas)


@pytest.mark.parametrize(
    ("row", "text_field", "meta"),
    [
        ('{"text":"x"}', "text", "{}"),
        (' { "text" : "x" } ', "text", "{}"),
        ('{"meta": {"a": 1} , "text": "x"}', "text", '{"a": 1}'),
        ('{"text":"x","meta":"a string"}', "text", '"a string"'),
        ('{"id":1,"text":"x","meta":{"id":2}}', "text", '{"id":1,"meta":{"id":2}}'),
        ('{"text":"first","k":1,"k":2,"text":"x"}', "text", '{"text":"first","k":1,"k":2}'),
        ('{"te\\u0078t":"x","m\\u0065ta":[]}', "text", "[]"),
        ('{"\\u672c\\u6587":"x","text":1}', "本文", '{"text":1}'),
        ('{"a":{"b":{"c":"x","d":1}},"e":2}', "a.b.c", '{"a":{"b":{"d":1}},"e":2}'),
        ('{"a":{"b":"x","meta":1}}', "a.b", '{"a":{"meta":1}}'),
        ('{"a.b":"x","a":{"b":"inner"}}', "a.b", '{"a":{"b":"inner"}}'),
        ('{"a":1,\r"text":"x",\r"b":2}', "text", '{"a":1, "b":2}'),
    ],
)
def test_meta_is_all_of_the_row_but_its_text(row, text_field, meta):
    result = read(row.encode(), text_field=text_field)
    assert (result.texts, result.metas) == (["x"], [meta])


@pytest.mark.parametrize(
    "value", ["NaN", "-Infinity", "1.10", "1e400", "-0", "9" * 40, "9" * 5000, '"\\ud800"', '"\\u00e9"']
)
def test_values_stay_as_written(value):
    result = read(f'{{"text":"x","v":{value}}}\n{{"text":"y","meta":{{"v":{value}}}}}'.encode())
    assert result.metas == [f'{{"v":{value}}}'] * 2
    assert result.repaired == 0


def test_lone_surrogates_are_repaired_and_counted_by_document():
    texts = ["a\ud800", "\udc00\ud800b", "\ud800\ud83d\ude00\udc00", "\ud83d\ude00", "\ud800\n"]
    result = read(json_lines({"text": text} for text in texts))
    assert (result.texts, result.repaired) == (["a?", "??b", "?😀?", "😀", "?\n"], 4)


def test_empty_text_is_what_python_calls_whitespace():
    characters = [chr(code) for code in range(0x3100)] + ["\ufeff", "\U00020000", chr(sys.maxunicode)]
    result = read(json_lines({"text": f" {character}\u3000"} for character in characters))
    assert result.empty_lines == [line for line, character in enumerate(characters, 1) if character.isspace()]


def test_marks_line_ends_and_blank_lines_change_nothing():
    result = read(b'\xef\xbb\xbf{"text":"a"}\r\n\r\n \t\n\xef\xbb\xbf{"text":"b\xe2\x80\xa8\xc2\x85c"}')
    assert (result.texts, result.lines, result.rejected) == (["a", "b\u2028\x85c"], [1, 4], [])


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv"])
@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"\r\n\n"])
def test_an_empty_file_has_no_rows(content, name):
    assert read(content, name).batches == 0


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (b'{"body":"x","more":{"inner":1}}', "'body', 'more', 'more.inner': check `text_field`"),
        (b'{"text":7}', "is a number, not a string; the fields found are 'text', and none holds text"),
        (b'{"text":nul}', "invalid JSON"),
        (b'{"text":["a",]}', "invalid JSON"),
        (b'{"text":["a",1]}', "is an array"),
        (b'{"text":"caf\xe9"}', "0xe9 at byte 13): check `encoding`"),
        (b'{"text":"x","a":"\xed\xa0\x80"}', "invalid UTF-8"),
        (b'{"text":"cut', "invalid JSON"),
        (b'{"text":"a"}{"text":"b"}', "a line of its own"),
        (b'[{"text":"a"}]', 'format = "json"'),
        (b"id,text", "check `format`"),
        (b'"text"', "not an object"),
        (b'{"text":"x","a":' + b"[" * MAX_DEPTH + b"]" * MAX_DEPTH + b"}", "levels deep"),
        pytest.param(b"[" + b"{}," * 1_500_000 + b"1]", 'format = "json"', id="large array"),
        pytest.param(b'{"data":[' + b"{}," * 1_500_000 + b"1]}", "found are 'data'", id="large object"),
        pytest.param(b"[" * 100_000, "levels deep", id="brackets"),
    ],
)
def test_a_bad_row_is_kept_whole_with_its_cause(row, reason):
    result = read(b'{"text":"a"}\n' + row + b'\n{"text":"b"}\n')
    [rejected] = result.rejected
    assert (result.texts, result.lines, rejected.line, rejected.raw) == (["a", "b"], [1, 3], 2, row)
    assert reason in rejected.reason


def test_nesting_up_to_the_limit_is_read():
    assert read(b'{"text":"x","a":' + b"[" * (MAX_DEPTH - 1) + b"]" * (MAX_DEPTH - 1) + b"}").texts == ["x"]


@pytest.mark.parametrize("as_array", [False, True])
def test_rows_of_all_sizes_cross_blocks(as_array):
    texts = [f"{n}" for n in range(BATCH_ROWS + 9)] + ['long "]},\\' * 900_000] + ["é" * 3001] * 400
    rows = [{"text": text} for text in texts]
    result = read(json.dumps(rows).encode() if as_array else json_lines(rows), "rows.json")
    assert result.texts == texts
    assert result.lines == list(range(1, len(texts) + 1))
    assert result.batches > 2


def test_a_bad_element_of_an_array_is_rejected_alone():
    result = read(b'[{"text":"a"}, 7, {"text":"b","n":01},\n{"text":"c"}]\n[] [{"text":"d"}]', "a.json")
    assert (result.texts, result.lines) == (["a", "c", "d"], [1, 4, 5])
    assert [row.raw for row in result.rejected] == [b"7", b'{"text":"b","n":01}']


def test_every_cut_of_an_array_is_noticed():
    content = b'[{"text":"a]"}, 12, {"text":"b"}]'
    for size in range(1, len(content)):
        with pytest.raises(InputError, match=r"a\.json: it is truncated"):
            read(content[:size], "a.json")
    with pytest.raises(InputError, match="broken after row 3"):
        read(content + b" more", "a.json")


def test_utf8_check_agrees_with_python():
    generator = random.Random(2)
    edges = b"\0a\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    valid = 0
    for _ in range(20_000):
        piece = bytes([generator.choice(edges), *generator.choices(edges[1:9], k=generator.randint(0, 3))])
        before, after = generator.sample([4100 + generator.randrange(64), generator.choice([0, 1, 2, 3, 40])], 2)
        content = b"a" * before + piece + b"a" * after
        valid += (expected := utf8_fault(content) is None)
        assert is_utf8(np.frombuffer(bytearray(content), np.uint8)) == expected, (before, piece, after)
    assert valid > 1000


def test_a_null_text_is_empty_and_a_list_is_paragraphs():
    result = read(json_lines({"text": text, "n": 1} for text in [None, ["a", None, "b\ud800"], [], [" "], ["c"]]))
    assert (result.texts, result.metas) == (["a\n\nb?", "c"], ['{"n": 1}'] * 2)
    assert (result.empty_lines, result.rejected, result.repaired) == ([1, 3, 4], [], 1)
    assert read(b'{"page":null}\n{"page":{"body":null}}', text_field="page.body").empty_lines == [1, 2]
