import json
import re

import pytest

from corpus_ops.errors import InputError
from support.reading import json_lines, read

ROWS = [{"text": "one", "n": 1}, {"text": "two ]}", "n": 2}]
MANY = [{"text": f"{n} " * 100} for n in range(25_000)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "wrapper",
    [
        {"data": ROWS},
        {"version": 1, "tags": ["a"], "schema": {"fields": [{"name": "text"}]}, "examples": ROWS, "next": None},
        {"response": {"found": 2, "docs": ROWS}},
    ],
)
def test_rows_inside_an_object_are_found(wrapper, indent):
    result = read(json.dumps(wrapper, indent=indent).encode(), "a.json")
    assert [{"text": text, **json.loads(meta)} for text, meta in zip(result.texts, result.metas, strict=True)] == ROWS
    assert (result.lines, result.rejected) == ([1, 2], [])


def test_wrapped_rows_are_streamed():
    result = read(json.dumps({"data": MANY, "count": len(MANY)}).encode(), "a.json", memory=1 << 20)
    assert result.texts == [row["text"] for row in MANY]
    assert result.lines == list(range(1, len(MANY) + 1))
    assert read(b'{"version":1,"data":[]}', "a.json").batches == 0


def test_every_cut_of_wrapped_rows_is_noticed():
    content = json.dumps({"data": ROWS, "count": 2}).encode()
    for size in range(content.index(b"}") + 1, len(content)):
        with pytest.raises(InputError, match="truncated"):
            read(content[:size], "a.json")


def test_a_row_with_rows_inside_stays_a_row():
    post = {"comments": ROWS, "text": "post"}
    assert read(json.dumps(post, indent=1).encode(), "a.json").texts == ["post"]
    assert read(json_lines([{"comments": ROWS}, post]), "a.json").texts == ["post"]
    large = json.dumps({**post, "comments": MANY}).encode()
    with pytest.raises(InputError, match='`rows_field = ""`'):
        read(large, "a.json")
    assert read(large, "a.json", rows_field="").texts == ["post"]


def test_a_setting_chooses_among_arrays():
    content = json.dumps({"train": ROWS[:1], "test": ROWS[1:]}).encode()
    with pytest.raises(InputError, match="both 'train' and 'test': set `rows_field`"):
        read(content, "a.json")
    assert read(content, "a.json", rows_field="train").texts == ["one"]
    with pytest.raises(InputError, match="no array 'data'"):
        read(content, "a.json", rows_field="data")


def test_pages_of_rows_are_read_by_the_setting_that_is_named():
    content = json_lines([{"page": {"items": ROWS}}] * 2)
    assert 'set `rows_field = "page.items"`' in read(content).rejected[0].reason
    assert read(content, rows_field="page.items").lines == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("value", "says"),
    [
        ({"id": "a", "messages": [{"role": "user", "content": "hi"}]}, "'messages' holds a chat's messages"),
        ({"conversations": [{"from": "human", "value": "hi"}]}, "chat template"),
        ([[{"role": "user", "content": "hi"}]], "chat template"),
        ({"id": {"0": 1}, "text": {"0": "one"}}, 'by columns, as pandas.*orient="records"'),
        ({"text": {str(n): "a" * 500 for n in range(9000)}}, "by columns, as pandas"),
        ({"id": [1, 2], "text": ["one", "two"]}, "by columns, with an array for each"),
        ({"columns": ["text"], "index": [0], "data": [["one"]]}, 'orient="split"'),
        ({"0": {"text": "one"}, "1": {"text": "two"}}, "a key for each row"),
        ([[1, "one"]], "values have no names.*an? JSON object for each row"),
        ([ROWS], "an array of rows where one row should be"),
        (["one"], 'save each row as {"text"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_shapes_are_named_and_no_setting_is_advised(value, says):
    result = read(json.dumps(value).encode(), "a.json")
    [rejected] = result.rejected
    assert re.search(says, rejected.reason)
    assert not re.search("`(text_field|format|rows_field)", rejected.reason)


@pytest.mark.parametrize("count", [1, 9000])
def test_wrapped_rows_with_another_field_name_it(count):
    content = json.dumps({"data": [{"body": "a" * 500}] * count}).encode()
    assert "in 'data', the fields found are 'body': set `text_field`" in read(content, "a.json").rejected[0].reason
    assert len(read(content, "a.json", text_field="body").texts) == count
