import pytest

from corpus_ops.errors import InputError
from support.reading import read


def test_a_text_file_is_one_document():
    result = read(b"\xef\xbb\xbf<html>one\r\n\r\ntwo\x0c\n", 'd/\udce9"é.txt')
    assert (result.texts, result.metas) == (["<html>one\n\ntwo\x0c\n"], ['{"file":"d/\\udce9\\"é.txt"}'])
    assert read(b"one\rtwo", "a.txt").texts == ["one\ntwo"]
    assert read(b"say <|endoftext|>\n", "a.txt").texts == ["say <|endoftext|>\n"]
    assert read(b"", "a.txt").empty_lines == [1]
    [rejected] = read(b"caf\xe9\r\n", "a.txt").rejected
    assert rejected.raw == b"caf\xe9\r\n"
    assert "`encoding`" in rejected.reason and "cp1252" in rejected.reason


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ending", ["", "\n", "\n<|endoftext|>", "\n<|endoftext|>\n\n"])
def test_the_end_token_alone_on_a_line_divides(line_end, ending):
    content = "<|endoftext|>\n one\n\ntwo\n <|endoftext|> \n<|endoftext|>\n\nsay <|endoftext|>\n<|endoftext|>\nlast"
    result = read((content + ending).replace("\n", line_end).encode(), "a.txt")
    assert (result.texts, result.lines) == ([" one\n\ntwo", "say <|endoftext|>", "last"], [2, 8, 10])
    assert (result.metas[2], result.empty_lines) == ('{"file":"a.txt"}', [])


@pytest.mark.parametrize(
    ("divider", "texts"),
    [
        ("", ["a\n* *", "b\n<|endoftext|>\nc"]),
        ("\n\n", ["a\n* *", "b\n<|endoftext|>\nc"]),
        ("* *", ["a", "b\n<|endoftext|>\nc"]),
        (("* *", "<|endoftext|>"), ["a", "b", "c"]),
        ((), ["a\n* *\n \n\nb\n<|endoftext|>\nc\n"]),
    ],
)
def test_a_setting_names_other_dividers(divider, texts):
    assert read(b"a\n* *\n \n\nb\n<|endoftext|>\nc\n", "a.txt", divider=divider).texts == texts


def test_a_bad_document_is_rejected_alone():
    result = read(b"a\n\ncaf\xe9\r\nau lait\r\n\r\nb", "a.txt", divider="")
    assert (result.texts, [(row.line, row.raw) for row in result.rejected]) == (
        ["a", "b"],
        [(3, b"caf\xe9\r\nau lait")],
    )


@pytest.mark.parametrize("divider", ["", "<|endoftext|>"])
def test_a_divided_file_may_be_larger_than_a_row(divider):
    texts = [f"{n}\n{'é' * (n % 200)}." for n in range(70_000)]
    content = f"\n{divider}\n".join(texts).encode()
    result = read(content, "a.txt", memory=1 << 20, divider=divider)
    assert (result.texts, result.lines) == (texts, list(range(1, 3 * len(texts), 3)))
    with pytest.raises(InputError, match="`divider`"):
        read(content, "a.txt", memory=1 << 20, divider="other")


def test_lines_are_documents():
    content = b" one\r\n\nnull\xe2\x80\xa8\x0c2\n\xc2\xa0\n\xff\nlast\n<|endoftext|>"
    result = read(content, "a.txt", format="lines")
    assert (result.texts, result.lines) == ([" one", "null\u2028\x0c2", "last"], [1, 3, 6])
    assert result.metas == ['{"file":"a.txt"}'] * 3
    assert (result.empty_lines, [(row.line, row.raw) for row in result.rejected]) == ([4, 7], [(5, b"\xff")])
    with pytest.raises(InputError, match="carriage return"):
        read(b"one\rtwo\r", "a.txt", format="lines")
