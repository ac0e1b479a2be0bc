import io
import json
import random

import pyarrow as pa
import pytest

from corpus_ops.errors import InputError
from corpus_ops.formats.excerpting import read_share
from corpus_ops.formats.input_file import InputFile
from corpus_ops.recipe.reading import ReadSettings
from support.reading import COMPRESSORS, as_arrow, as_csv, as_parquet, as_tar, as_zip, json_lines

_generator = random.Random(1)
TEXTS = [f'{_generator.randbytes(150).hex()}\n"é", {_generator.randbytes(150).hex()}' for _ in range(4000)]
ROWS = [{"text": text} for text in TEXTS]
FILES = {
    "a.jsonl": lambda: json_lines(ROWS),
    "a.json": lambda: json.dumps(ROWS, indent=1).encode(),
    "a.csv": lambda: as_csv([["text"], *([text] for text in TEXTS)]),
    "a.parquet": lambda: as_parquet(
        {"text": TEXTS}, row_group_size=250, data_page_size=8192, write_batch_size=16, use_dictionary=False
    ),
    "wrapped.json": lambda: json.dumps({"version": 1, "data": ROWS}).encode(),
    "a.txt": lambda: "\n<|endoftext|>\n".join(TEXTS).encode(),
    "a.arrow": lambda: as_arrow({"text": TEXTS}, rows=100),
    "a.feather": lambda: as_arrow({"text": TEXTS}, pa.ipc.new_file, rows=100),
    "one.zip": lambda: as_zip({"a.jsonl": json_lines(ROWS)}),
    "many.zip": lambda: as_zip({f"{n:04}.txt": text for n, text in enumerate(TEXTS)}),
    "many.tar": lambda: as_tar({f"{n}.jsonl": json_lines(ROWS[n : n + 50]) for n in range(0, len(ROWS), 50)}),
    "one.tgz": lambda: COMPRESSORS["gz"](as_tar({"a.jsonl": json_lines(ROWS)})),
    **{f"a.jsonl.{suffix}": lambda pack=pack: pack(json_lines(ROWS)) for suffix, pack in COMPRESSORS.items()},
}


class Download(io.BytesIO):
    fetched = 0

    def read(self, size=-1):
        data = super().read(size)
        self.fetched += len(data)
        return data


def excerpt(content, name, share, is_local=False, memory=1 << 30, **settings):
    file = Download(content)
    parts = read_share(InputFile(file, name, ReadSettings(**settings), memory), len(content), share, is_local=is_local)
    return [part.text[row].decode() for part in parts for row in range(len(part))], file.fetched


def by_quarter(texts):
    chosen = set(texts)
    return [len(chosen.intersection(TEXTS[start : start + 1000])) for start in range(0, 4000, 1000)]


@pytest.mark.parametrize("name", FILES)
def test_a_share_of_a_remote_file_gives_that_share_of_its_documents(name):
    content = FILES[name]()
    for share in (0.02, 0.3, 0.999, 1):
        texts, fetched = excerpt(content, name, share)
        assert sum(by_quarter(texts)) == len(texts)
        assert max(1, 0.75 * share * len(TEXTS)) <= len(texts) <= 1.2 * share * len(TEXTS) + 25
        assert fetched <= 1.15 * share * len(content) + (300_000 if name == "many.zip" else 120_000)  # its index
    assert texts == TEXTS


@pytest.mark.parametrize("name", FILES)
def test_a_local_file_is_sampled_from_end_to_end_whatever_the_memory(name):
    content = FILES[name]()
    texts, _ = excerpt(content, name, 0.1, is_local=True)
    assert by_quarter(texts) == pytest.approx([100] * 4, abs=3)
    assert excerpt(content, name, 0.1, is_local=True, memory=64 << 20)[0] == texts


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_remote_file_is_sampled_from_end_to_end_where_its_format_allows(name):
    texts, _ = excerpt(FILES[name](), name, 0.17 if name == "a.jsonl" else 0.2)
    assert by_quarter(texts) == pytest.approx([len(texts) / 4] * 4, abs=3)


def test_a_small_remote_stream_is_sampled_from_end_to_end():
    texts, _ = excerpt(COMPRESSORS["gz"](json_lines(ROWS[:2000])), "a.jsonl.gz", 0.1)
    assert by_quarter(texts) == pytest.approx([100, 100, 0, 0], abs=3)


def test_windows_give_whole_lines_and_long_ones_no_more_often():
    lines = [f"{number} " + "é" * (2000 if number % 2 else 10) for number in range(2000)]
    texts, _ = excerpt("\r\n".join(lines).encode(), "a.txt", 0.2, format="lines")
    assert set(texts) < set(lines)
    assert [sum(len(text) > 100 for text in texts), len(texts)] == pytest.approx([200, 400], rel=0.05)


def test_rows_that_alternate_are_sampled_alike():
    texts, _ = excerpt(json_lines([{"text": "a"}, {"text": "b"}] * 500), "a.jsonl", 0.5)
    assert [texts.count("a"), texts.count("b")] == pytest.approx([250, 250], abs=5)


def test_a_stream_is_read_to_the_first_document_and_no_further():
    long = "".join(TEXTS[:500])
    content = COMPRESSORS["zst"](json_lines([{"text": ""}, {"text": long}, *ROWS]))
    texts, fetched = excerpt(content, "a.jsonl.zst", 0.001)
    assert texts[0] == long
    assert fetched < len(content) / 5


def test_a_text_file_is_never_cut():
    assert excerpt("".join(TEXTS).encode(), "a.txt", 0.1)[0] == ["".join(TEXTS)]


def test_damage_counts_only_where_it_is_read():
    content = FILES["a.jsonl.gz"]()[:-100]
    assert excerpt(content, "a.jsonl.gz", 0.1)[0]
    with pytest.raises(InputError, match="truncated"):
        excerpt(content, "a.jsonl.gz", 1)


def test_a_sample_of_a_tar_archive_holds_no_test_split():
    test = {"test.jsonl": json_lines(ROWS[-1:])}
    assert excerpt(as_tar({**test, "train.jsonl": json_lines(ROWS)}), "a.tar", 0.1)[0][0] == TEXTS[0]
    assert excerpt(as_tar({"test.jsonl": json_lines(ROWS)}), "a.tar", 0.1)[0][0] == TEXTS[0]
