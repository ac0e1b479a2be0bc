import json
import math
import struct
from concurrent.futures import ThreadPoolExecutor

import lm_dataformat
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from corpus_ops.errors import DamagedError, SettingsError
from corpus_ops.formats.documents import Documents
from corpus_ops.formats.partitions import compress_frame, decode_rows, decompress_frame, encode_rows, iter_rows
from corpus_ops.formats.token_files import LAYOUTS
from corpus_ops.texts import Texts
from support.reading import read

TEXTS = st.text(st.characters(max_codepoint=127) | st.characters(codec="utf-8"), max_size=100)
METAS = st.sampled_from(["{}", '{"text": "a", "meta": [1.10, NaN]}', '"}"', "null", "7"])
SUFFIXES = {"zstd": ".zst", "gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", None: ""}


def documents_of(rows):
    return Documents(*(Texts.of([row[column].encode() for row in rows]) for column in (0, 1)))


@given(st.lists(st.tuples(TEXTS, METAS), max_size=5))
@example([("\0" * 500, "{}"), ("", "{}"), ('"' * 500, "{}")])
def test_rows_are_spelled_as_by_the_json_module_and_come_back(rows):
    whole = documents_of([("left out", "{}"), *rows])
    data = bytes(encode_rows(Documents(whole.text.slice(1, len(whole)), whole.meta.slice(1, len(whole)))))
    lines = [f'{{"text":{json.dumps(text, ensure_ascii=False)},"meta":{meta}}}\n' for text, meta in rows]
    assert data.decode() == "".join(lines)
    back = decode_rows(data)
    assert [(back.text[row].decode(), back.meta[row].decode()) for row in range(len(back))] == rows
    assert [row["text"] for row in iter_rows(data)] == [text for text, _ in rows]


def test_python_values_are_given_for_all_that_a_reader_keeps():
    values = ["NaN", "1e400", "9" * 40, "9" * 5000, '"\\ud800"']
    nan, *others = (row["meta"] for row in iter_rows(encode_rows(documents_of([("a", value) for value in values]))))
    assert math.isnan(nan)
    assert others == [math.inf, 10**40 - 1, 10**5000 - 1, "\ud800"]


@pytest.mark.parametrize("compression", SUFFIXES)
def test_frames_stand_alone_and_join_into_a_file(compression):
    parts = [encode_rows(documents_of(rows)) for rows in ([("a" * 9999, "{}")], [], [("b", '{"n":1}')])]
    frames = [compress_frame(part, compression) for part in parts]
    assert [decompress_frame(frame, compression) for frame in frames] == list(map(bytes, parts))
    assert read(b"".join(frames), f"a.jsonl{SUFFIXES[compression]}").texts == ["a" * 9999, "b"]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda part: compress_frame(part, compression), parts * 10)) == frames * 10


@pytest.mark.parametrize("compression", ["zstd", "gzip", "bzip2", "xz"])
def test_a_cut_frame_is_damage(compression):
    with pytest.raises(DamagedError):
        decompress_frame(compress_frame(b"some rows", compression)[:-2], compression)


def test_a_cut_row_is_damage():
    with pytest.raises(DamagedError):
        decode_rows(b'{"text":"a","meta":{}}\n{"text":"b')


def test_lm_dataformat_reads_joined_frames(tmp_path):
    parts = [[("é\u2028", '{"n":1}')], [], [("b\n", "{}")]]
    path = tmp_path / "a.jsonl.zst"
    path.write_bytes(b"".join(compress_frame(encode_rows(documents_of(rows)), "zstd") for rows in parts))
    assert list(lm_dataformat.Reader(str(path)).stream_data(get_meta=True)) == [("é\u2028", {"n": 1}), ("b\n", {})]


def sidecars(layout, lengths, vocab_size):
    chunks = LAYOUTS[layout].sidecars(np.array(lengths, np.uint32), vocab_size, "a|b")
    return {suffix: b"".join(parts) for suffix, parts in chunks.items()}


@pytest.mark.parametrize(("vocab_size", "code", "width"), [(65_499, 8, 2), (65_500, 4, 4)])
def test_megatron_index(vocab_size, code, width):
    header = b"MMIDIDX\0\0" + struct.pack("<QB", 1, code)
    body = struct.pack("<QQ2i2q3q", 2, 3, 5, 7, 0, 5 * width, 0, 1, 2)
    assert sidecars("megatron", [5, 7], vocab_size) == {".idx": header + body}
    assert sidecars("megatron", [], vocab_size) == {".idx": header + struct.pack("<QQq", 0, 1, 0)}
    assert LAYOUTS["megatron"].dtype(vocab_size).itemsize == width


@pytest.mark.parametrize(("vocab_size", "width"), [(65_536, 2), (65_537, 4)])
def test_datatrove_sidecars(vocab_size, width):
    expected = {".ds.index": struct.pack("<2Q", 500, 1500), ".ds.metadata": b"a b|%d\n1500\n1.5 kT" % width}
    assert sidecars("datatrove", [500, 1000], vocab_size) == expected


def test_indexes_count_on_across_chunks_and_past_32_bits():
    count = (1 << 20) + 3
    ends = np.arange(1, count + 1) * 5000
    assert sidecars("datatrove", np.full(count, 5000), 300)[".ds.index"] == ends.tobytes()
    index = sidecars("megatron", np.full(count, 5000), 300)[".idx"]
    assert index[34 + 4 * count :] == ((ends - 5000) * 2).tobytes() + np.arange(count + 1).tobytes()


def test_llm_c_header():
    layout = LAYOUTS["llm.c"]
    assert layout.header(9, 65_536) == struct.pack("<256i", 20240520, 1, 9, *[0] * 253)
    assert layout.header(2**31 - 1, 65_537) == struct.pack("<256i", 20240801, 7, 2**31 - 1, *[0] * 253)
    with pytest.raises(SettingsError, match=r"shuffle\.partitions"):
        layout.header(2**31, 300)
