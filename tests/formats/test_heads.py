import io
import json
import random

import pyarrow as pa
import pytest

from corpus_ops.errors import InputError
from corpus_ops.formats.heads import read_head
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
        {"text": TEXTS}, row_group_size=1500, data_page_size=8192, write_batch_size=16, use_dictionary=False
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


def head(content, name, share):
    file = Download(content)
    parts = read_head(file, len(content), name, ReadSettings(), 1 << 30, share)
    return [part.text[row].decode() for part in parts for row in range(len(part))], file.fetched


@pytest.mark.parametrize("name", FILES)
def test_a_share_of_the_file_gives_that_share_of_its_documents(name):
    content = FILES[name]()
    for share in (0.02, 0.3, 0.999, 1):
        texts, fetched = head(content, name, share)
        assert texts == TEXTS[: len(texts)]
        assert max(1, 0.75 * share * len(TEXTS)) <= len(texts) <= 1.2 * share * len(TEXTS) + 25
        assert fetched <= 1.15 * share * len(content) + (300_000 if name == "many.zip" else 100_000)  # its index
    assert texts == TEXTS
    assert head(content, name, 0)[0][0] == TEXTS[0]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst"])
def test_reading_goes_on_to_the_first_document_and_no_further(name):
    long = "".join(TEXTS[:500])
    content = json_lines([{"text": ""}, {"text": long}, *ROWS])
    content = COMPRESSORS["zst"](content) if name.endswith("zst") else content
    texts, fetched = head(content, name, 0.001)
    assert texts[0] == long
    assert fetched < len(content) / 5


def test_a_text_file_is_never_cut():
    assert head("".join(TEXTS).encode(), "a.txt", 0.1)[0] == ["".join(TEXTS)]


def test_damage_counts_only_where_it_is_read():
    content = FILES["a.jsonl.gz"]()[:-100]
    assert head(content, "a.jsonl.gz", 0.1)[0]
    with pytest.raises(InputError, match="truncated"):
        head(content, "a.jsonl.gz", 1)


def test_a_sample_of_a_tar_archive_holds_no_test_split():
    test = {"test.jsonl": json_lines(ROWS[-1:])}
    assert head(as_tar({**test, "train.jsonl": json_lines(ROWS)}), "a.tar", 0.1)[0][0] == TEXTS[0]
    assert head(as_tar(test), "a.tar", 0.1)[0] == TEXTS[-1:]
