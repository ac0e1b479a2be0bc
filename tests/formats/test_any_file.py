import errno
import io
import json
import random
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.formats.detection import format_of
from support.reading import COMPRESSORS, as_parquet, json_lines, read

ROW = b'{"text":"caf\xc3\xa9"}\n'


def streamed_zstd(content, window_log):
    parameters = zstandard.ZstdCompressionParameters(window_log=window_log, compression_level=1)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(content) + stream.flush()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.b/C4.00.JSON.GZ", "json"),
        ("a.NDJSON", "jsonl"),
        ("a.snappy.parquet", "parquet"),
        ("a.Tsv.xz", "tsv"),
        ("a.txt.bz2", "text"),
        ("a.csv/b", None),
        ("json.gz", None),
        ("a.jsonl.tar.gz", "tar"),
        ("a.TGZ", "tar"),
        ("a.zip", "zip"),
        ("data-00000-of-00001.arrow", "arrow"),
    ],
)
def test_the_name_gives_the_format(name, expected):
    assert format_of(name) == expected


def test_an_unknown_name_needs_a_format():
    with pytest.raises(InputError, match=r"rows\.dat.*`format`"):
        read(ROW, "rows.dat")
    assert read(ROW, "rows.dat", format="jsonl").texts == ["café"]


@pytest.mark.parametrize(("module", "heavy"), [("detection", "numpy"), ("frames", "numpy"), ("token_files", "numba")])
def test_light_modules_stay_light(module, heavy):
    code = f"import sys, corpus_ops.formats.{module}; sys.exit({heavy!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_all_members_are_read_wherever_they_part(suffix):
    generator = random.Random(3)
    texts = [generator.randbytes(400).hex() for _ in range(500)] + ["a" * 3_000_000]
    content = json_lines({"text": text} for text in texts)
    cuts = [0, 0, 1, 5, *sorted(generator.sample(range(6, 200_000), 60)), len(content)]
    members = [COMPRESSORS[suffix](content[cuts[n] : cuts[n + 1]]) for n in range(len(cuts) - 1)]
    assert read(b"".join(members), f"A.JSONL.{suffix.upper()}").texts == texts


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_every_cut_is_noticed(suffix):
    member = COMPRESSORS[suffix](ROW * 50)
    for size in set(range(2 * len(member))) - {len(member)}:
        with pytest.raises(InputError, match=rf"a\.jsonl\.{suffix}: it is truncated"):
            read((member * 2)[:size], f"a.jsonl.{suffix}")


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_no_flipped_byte_changes_the_documents_silently(suffix):
    content, refused = COMPRESSORS[suffix](ROW * 50) * 2, 0
    for at in range(len(content)):
        try:
            result = read(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :], f"a.jsonl.{suffix}")
        except InputError:
            refused += 1
        else:
            assert result.texts == ["café"] * 100
    assert refused > len(content) // 2
    with pytest.raises(InputError):
        read(content + ROW, f"a.jsonl.{suffix}")


def test_padding_and_skippable_frames_are_passed_over():
    skippable = b"\x50\x2a\x4d\x18\3\0\0\0abc"
    assert len(read((skippable + COMPRESSORS["zst"](ROW)) * 2 + skippable, "a.jsonl.zst").texts) == 2
    for suffix in ("gz", "xz"):
        assert len(read((COMPRESSORS[suffix](ROW) + bytes(100_000)) * 2, f"a.jsonl.{suffix}").texts) == 2


def test_a_long_window_is_refused_only_if_it_fills_the_memory():
    assert read(streamed_zstd(ROW, 31), "a.jsonl.zst", memory=50 << 20).texts == ["café"]
    with pytest.raises(InputError, match=r"zstd window of 2\.15 GB.*`memory`"):
        read(streamed_zstd((b" " * 9999 + b"\n") * 9000, 31), "a.jsonl.zst", memory=50 << 20)


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "text", "lines"])
def test_a_bomb_is_refused_before_it_is_unpacked(kind):
    file = io.BytesIO(zstandard.compress(b'["') + zstandard.compress(b"a" * (1 << 20)) * 20_000)
    with pytest.raises(InputError, match="raise `memory`"):
        read(file, "a.zst", memory=30 << 20, format=kind)
    assert file.tell() < len(file.getvalue()) / 500


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"\n<!DOCTYPE html><html>Sign in", "a.jsonl", "HTML"),
        (b"<html>Sign in", "a.csv", "HTML"),
        (b"<html>Sign in", "a.jsonl.gz", "name says gzip.*<html>"),
        (b"<html>Sign in", "a.parquet", "not Parquet.*<html>"),
        *[(compress(ROW), "a.txt", rf"end its name in \.{suffix}") for suffix, compress in COMPRESSORS.items()],
        (ROW.decode().encode("utf-16"), "a.jsonl", 'encoding = "utf-16"'),
        (ROW.decode().encode("utf-16-be"), "a.txt", 'encoding = "utf-16-be"'),
        (ROW.decode().encode("utf-32"), "a.csv", 'encoding = "utf-32"'),
        (COMPRESSORS["gz"](ROW), "a.tar", r"end its name in \.gz"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a.txt", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_something_else_is_named(content, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(content, name)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252", "UTF8", "utf-8-sig"])
def test_the_encoding_setting_is_followed(encoding):
    assert read((ROW * 3).decode().encode(encoding), encoding=encoding).texts == ["café"] * 3


@pytest.mark.parametrize(("content", "encoding"), [(ROW, "ascii"), (b"\xef\xbb\xbf" + ROW, "latin-1")])
def test_a_wrong_encoding_setting_is_named(content, encoding):
    with pytest.raises(InputError, match="`encoding"):
        read(content, encoding=encoding)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.bz2", "a.jsonl.zst", "a.parquet"])
def test_a_fault_of_the_file_itself_passes_unchanged(name):
    fault, content = OSError(errno.EIO, "the disk"), io.BytesIO()

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise fault
            return super().read(size)

    pq.write_table(pa.table({"text": ["a"]}), content)
    content = content.getvalue() if name == "a.parquet" else COMPRESSORS.get(name.split(".")[-1], bytes)(ROW)
    with pytest.raises(OSError) as raised:
        read(Failing(content), name)
    assert raised.value is fault


@pytest.mark.parametrize(
    ("setting", "choices"),
    [
        ({"format": "ndjson"}, "jsonl, json, parquet, arrow, csv, tsv, text, lines"),
        ({"quoting": "spark"}, "double, backslash, none"),
        ({"encoding": "hex"}, "utf-8, utf-16, cp1252"),
        ({"separator": '"'}, "other than a quote"),
        ({"divider": "a\nb"}, "one line"),
    ],
)
def test_a_wrong_choice_is_told_the_right_ones(setting, choices):
    with pytest.raises(SettingsError, match=choices):
        read(ROW, **setting)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b'{"text":"a","id":"1"}', "a.jsonl"),
        (b'[{"id":"1","text":"a" }]', "a.json"),
        (b"id,text\n1,a", "a.csv"),
        (as_parquet({"id": ["1"], "text": ["a"]}), "a.parquet"),
    ],
    ids=["jsonl", "json", "csv", "parquet"],
)
def test_partition_folders_become_metadata(content, name):
    folders = "x/lang=pt%2FBR/month=07/day=2020-01-02/site=__HIVE_DEFAULT_PARTITION__/aGk==/id=2"
    [meta] = read(content, f"{folders}/k=v.{name}").metas
    assert json.loads(meta) == {"id": "1", "lang": "pt/BR", "month": 7, "day": "2020-01-02", "site": None}


def test_partition_columns_join_metadata_of_any_shape():
    metas = [{}, {"n": float("nan")}, {"inner": {"lang": "x"}}, {"lang": "own"}, "a string", None]
    assert read(json_lines({"text": "a", "meta": meta} for meta in metas), "lang=en/a.jsonl").metas == [
        '{"lang":"en"}',
        '{"n": NaN,"lang":"en"}',
        '{"inner": {"lang": "x"},"lang":"en"}',
        '{"lang": "own"}',
        '{"meta":"a string","lang":"en"}',
        '{"lang":"en"}',
    ]
    assert read(b"a", "lang=en/a.txt").metas == ['{"file":"lang=en/a.txt","lang":"en"}']
