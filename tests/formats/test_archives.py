import errno
import gzip
import io
import tarfile
import zipfile
from contextlib import suppress

import pyarrow as pa
import pytest
import zstandard

from corpus_ops.errors import InputError
from support.reading import COMPRESSORS, as_arrow, as_parquet, as_tar, as_zip, json_lines, read

PACKERS = {
    "a.zip": as_zip,
    "stored.zip": lambda files: as_zip(files, zipfile.ZIP_STORED),
    "bzip2.zip": lambda files: as_zip(files, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda files: as_zip(files, zipfile.ZIP_LZMA),
    "a.zip.gz": lambda files: gzip.compress(as_zip(files)),
    "a.tar": as_tar,
    "a.tgz": lambda files: gzip.compress(as_tar(files)),
    **{f"a.tar.{suffix}": lambda files, pack=pack: pack(as_tar(files)) for suffix, pack in COMPRESSORS.items()},
}
BOTH = pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
HASH = "0123456789abcdef01234567"


def row(text):
    return json_lines([{"text": text}])


def read_packed(files, name, **settings):
    return read(PACKERS[name](files), name, **settings)


@pytest.mark.parametrize("name", PACKERS)
def test_members_are_read_as_a_folders_files(name):
    files = {
        "./a.jsonl.zst": zstandard.compress(row("one") + b"broken\n" + row("two" * 500_000)),
        "README_zh.md": b"about",
        "__MACOSX/b.txt": b"fork",
        "b/é.txt": b"three",
        "c.feather": as_arrow({"text": ["four"]}, pa.ipc.new_file),
        "lang=en/d.parquet": as_parquet({"text": ["five"]}),
        "photo.png": b"\x89PNG",
        "z.tgz": PACKERS["a.tgz"]({"y.zip": as_zip({"x.csv": b"text\nsix", "LICENSE": b""})}),
    }
    result = read_packed(files, name)
    assert result.texts == ["one", "two" * 500_000, "three", "four", "five", "six"]
    assert result.members[1:] == ["a.jsonl.zst", "b/é.txt", "c.feather", "lang=en/d.parquet", "z.tgz/y.zip/x.csv"]
    assert (result.lines, [rejected.line for rejected in result.rejected]) == ([1, 3, 1, 1, 1, 2], [2])
    assert (result.metas[2], result.metas[4]) == (f'{{"file":"{name}/b/é.txt"}}', '{"lang":"en"}')
    assert set(result.passed_over) == {"README_zh.md", "__MACOSX/b.txt", "photo.png", "z.tgz/y.zip/LICENSE"}
    assert result.formats >= {"jsonl", "text", "arrow", "parquet", "csv"}


@BOTH
def test_the_format_setting_is_for_the_members(name):
    assert read_packed({"wiki_00": row("a"), "README": b"about"}, name, format="jsonl").texts == ["a"]


@BOTH
def test_other_splits_are_passed_over_wherever_they_lie(name):
    files = {"d/test.jsonl": row("test"), "d/train.jsonl": row("train"), "d/val/0.txt": b"val", "e/test.txt": b"kept"}
    result = read_packed(files, name)
    assert result.texts == ["train", "kept"]
    assert result.passed_over == {
        "d/test.jsonl": "the test split, beside d/train.jsonl",
        "d/val/0.txt": "the validation split, beside d/train.jsonl",
    }


@BOTH
def test_a_store_is_no_data(name):
    store = [
        f"raw/{'a' * 64}",
        f"scans/{HASH}/rejected.jsonl",
        f"partitions/2020-01-01-{HASH}/train/0.jsonl",
        "corpora/main/log/0000000001.json",
        "corpus-ops.json",
    ]
    files = {f"backup/store/{path}": row("old") for path in store}
    result = read_packed({**files, f"users/{HASH}/a.jsonl": row("new")}, name, format="jsonl")
    assert (result.texts, set(result.passed_over)) == (["new"], set(files))


@BOTH
@pytest.mark.parametrize(
    ("path", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_log_is_refused(name, path, kind):
    with pytest.raises(InputError, match=f"{name}: it holds a table in the {kind} format"):
        read_packed({"t/part-0.parquet": as_parquet({"text": ["deleted"]}), f"t/{path}": b"{}"}, name)


def test_paths_and_links_lead_nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    link = tarfile.TarInfo("link.txt")
    link.type = tarfile.SYMTYPE
    link.linkname = "up.txt"
    files = {"../up.txt": b"a", f"{tmp_path}/\udce9.txt": b"b"}
    result = read(link.tobuf() + as_tar(files), "a.tar")
    assert result.members == ["up.txt", f"{tmp_path}/\\xe9.txt"[1:]]
    assert (result.passed_over, list(tmp_path.iterdir())) == ({"link.txt": "a link or a device"}, [])


def test_joined_archives_lose_no_member():
    assert read(as_tar({"a.txt": b"a"}) + as_tar({"b.txt": b"b"}), "a.tar").texts == ["a", "b"]
    with pytest.raises(InputError, match="joined with `cat`"):
        read(as_zip({"a.txt": b"a"}) + as_zip({"b.txt": b"b"}), "a.zip")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz"])
def test_every_cut_is_noticed(name):
    content = PACKERS[name]({"a.txt": b"a" * 512, "b.txt": b"b"})
    for size in range(0, 2560, 64) if name == "a.tar" else range(len(content)):
        with pytest.raises(InputError, match=f"{name}: .*truncated"):
            read(content[:size], name)


@pytest.mark.parametrize("name", ["a.zip", "bzip2.zip", "lzma.zip", "a.tgz"])
def test_no_flipped_byte_changes_a_text_silently(name, tmp_path):
    content = PACKERS[name]({"a.txt": b"first", "b.txt": b"second"})
    for at in range(len(content)):
        (tmp_path / name).write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        with (tmp_path / name).open("rb") as file, suppress(InputError):
            result = read(file, name)
            assert result.texts == ["first", "second"] or result.passed_over, at


def test_a_damaged_tar_header_does_not_end_the_archive():
    content = as_tar({"a.txt": b"a", "b.txt": b"b"})
    with pytest.raises(InputError, match="at byte 1,024"):
        read(content.replace(b"b.txt", b"c.txt"), "a.tar")


@BOTH
def test_a_bad_member_is_named(name):
    with pytest.raises(InputError, match=rf"{name}: in d/a\.csv: its header has no field 'text'"):
        read_packed({"d/a.csv": b"id,body\n"}, name)


def test_bombs_are_refused_before_they_are_unpacked():
    entry = tarfile.TarInfo("a.jsonl")
    entry.size = 5 << 30
    with pytest.raises(InputError, match="unpacks to over 1 GB"):
        read(zstandard.compress(entry.tobuf()) + zstandard.compress(b"\n" * (1 << 20)) * 5120, "a.tar.zst")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.jsonl", row("a"))
        archive.filelist[0].file_size = 3 << 30
    with pytest.raises(InputError, match="unpacks to over 1 GB"):
        read(content.getvalue(), "a.zip")
    nested = row("a")
    for name in ["a.jsonl", "a.zip", "a.zip", "a.zip"]:
        nested = as_zip({name: nested})
    with pytest.raises(InputError, match="nested more than 3 deep"):
        read(nested, "a.zip")


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz"])
def test_a_fault_of_the_file_itself_passes_unchanged(name):
    fault = OSError(errno.EIO, "the disk")

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise fault
            return super().read(size)

    with pytest.raises(OSError) as raised:
        read(Failing(PACKERS[name]({"a.txt": b"a"})), name)
    assert raised.value is fault
