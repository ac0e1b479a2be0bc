"""What an export's files hold."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

from corpus_ops import Snapshot, run
from corpus_ops.engine.base import Context
from corpus_ops.snapshot.exporting.rows import RowForm
from corpus_ops.snapshot.exporting.windows import ChosenRows
from corpus_ops.snapshot.mixing import select
from corpus_ops.snapshot.sides import Side
from corpus_ops.store.layout import FORMAT_VERSION
from corpus_ops.store.snapshots import SnapshotManifest, snapshot_artifact
from corpus_ops.store.store import Store
from support.corpora import command, recipe_for, text, write_rows
from support.exports import BEGIN, MIX, assert_whole, export, exported_texts, files_in, stored_ids

TOKEN_FORMATS = ["megatron", "datatrove", "llm.c"]


def texts_of(snapshot, holdout=False):
    return [row["text"] for row in snapshot.documents(holdout=holdout)]


@pytest.mark.parametrize("stored", TOKEN_FORMATS)
@pytest.mark.parametrize("wanted", TOKEN_FORMATS)
@pytest.mark.parametrize("begins", [False, True])
def test_any_format_becomes_any_other_in_one_shuffle(by_format, tmp_path, stored, wanted, begins):
    snapshot = by_format[stored]
    options = ["--format", wanted, "--file-tokens", "1.5M", *["--begin-token", BEGIN] * begins]
    summary = export(snapshot, tmp_path / "out", *options)
    before = [snapshot.tokenizer.token_id(BEGIN)] if begins else [snapshot.end_id] * (wanted == "llm.c")
    after = [snapshot.end_id] * (begins or wanted != "llm.c")
    for key, holdout in (("files", False), ("holdout_files", True)):
        found = [ids for path in summary[key] for ids in stored_ids(path, summary)]
        for ids, expected in zip(found, snapshot.tokenizer.encode_batch(texts_of(snapshot, holdout)), strict=True):
            assert np.array_equal(ids, np.concatenate([before, expected, after]))
    assert summary["tokens"] == snapshot.tokens + begins * summary["documents"]
    sizes = [Path(path).stat().st_size for path in summary["files"]]
    assert len(sizes) == -(-summary["tokens"] // 1_500_000) > 1 and max(sizes) < 1.05 * min(sizes)
    assert_whole(files_in(tmp_path / "out"))


def test_ids_widen_where_megatron_draws_its_line(tmp_path):
    specials = ["<|endoftext|>", *(f"<{number}>" for number in range(65_250))]
    write_rows(tmp_path / "drops/a.jsonl", range(20))
    snapshot = run(recipe_for(tmp_path, tokenizer__special_tokens=specials, tokens__format="datatrove"))
    assert 65_500 <= snapshot.vocab_size <= 65_536
    summary = export(snapshot, tmp_path / "out", "--format", "megatron")
    assert stored_ids(summary["files"][0], summary)[0].dtype == "<i4"
    assert exported_texts(snapshot, summary) == texts_of(snapshot)


def test_parquet_keeps_long_rows_any_metadata_and_the_source(tmp_path):
    rows = [{"text": "long " * 2_000_000, "a": 1}, {"text": "b", "a": {"b": [1, "x"]}}, {"text": "c"}, *range(30)]
    write_rows(tmp_path / "drops/a.jsonl", rows)
    snapshot = run(recipe_for(tmp_path))
    summary = export(snapshot, tmp_path / "out", "--format", "parquet")
    table = pq.read_table(summary["files"][0])
    assert [str(kind) for kind in table.schema.types] == ["string"] * 3
    found = [row | {"meta": json.loads(row["meta"])} for row in table.to_pylist()]
    assert found == [row | {"source": "web"} for row in snapshot.documents()]
    header = yaml.safe_load((tmp_path / "out/README.md").read_text().split("---\n")[1])
    assert header["configs"][0]["data_files"] == [{"split": "train", "path": "train/*.parquet"}]
    assert_whole(files_in(tmp_path / "out"))


@pytest.mark.parametrize("wanted", ["megatron", "parquet"])
def test_each_source_gets_its_own_files(snapshot, tmp_path, wanted):
    summary = export(snapshot, tmp_path / "out", "--by-source", "--format", wanted, "--file-tokens", "1M")
    for key, holdout in (("files", False), ("holdout_files", True)):
        for source in MIX:
            paths = [path for path in summary[key] if Path(path).parent.name == source]
            expected = [each for each in texts_of(snapshot, holdout) if each.startswith(source)]
            assert exported_texts(snapshot, summary | {key: paths}, key) == expected != []
    assert summary["tokens_by_source"] == snapshot.stats().groupby("source")["tokens"].sum().to_dict()


def test_megatron_is_given_weights_that_match_the_files(snapshot, tmp_path):
    out = tmp_path / "with a space"
    printed = command("export", out, "--store", snapshot.summary["store"], "--tag", snapshot.id, "--by-source").stdout
    summary = export(snapshot, out, "--by-source")
    assert summary["arguments"] in printed and summary["arguments"] in (out / "README.md").read_text()
    words = shlex.split(summary["arguments"])
    blend = words[1 : words.index("--valid-data-path")]
    assert [f"{prefix}.bin" for prefix in blend[1::2]] == summary["files"]
    shares = [tokens / summary["tokens"] for tokens in summary["tokens_by_source"].values()]
    assert [float(weight) for weight in blend[::2]] == pytest.approx(shares, rel=1e-5)


def test_the_metadata_names_a_tokenizer_that_transformers_loads(tmp_path):
    from transformers import AutoTokenizer

    write_rows(tmp_path / "drops/a.jsonl", range(200))
    snapshot = run(recipe_for(tmp_path, tokenizer__kind="bpe", tokenizer__vocab_size=300))
    summary = export(snapshot, tmp_path / "two  spaces", "--format", "datatrove")
    name = Path(f"{summary['files'][0]}.metadata").read_text().partition("|")[0]
    assert name == summary["tokenizer"] == yaml.safe_load(summary["arguments"])["tokenizer"]["tokenizer_name_or_path"]
    loaded = AutoTokenizer.from_pretrained(name)
    assert [*loaded(text(1)).input_ids, loaded.eos_token_id] == [*snapshot.tokenizer.encode(text(1)), snapshot.end_id]

    moved = export(snapshot, tmp_path / "moved", "--format", "datatrove", "--trainer-path", "/data/corpus/")
    assert Path(f"{moved['files'][0]}.metadata").read_text().startswith("/data/corpus/tokenizer|2\n")
    assert str(tmp_path) not in moved["arguments"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("wanted", ["llm.c", "parquet"])
def test_older_stores_export(tmp_path, version, wanted):
    shutil.unpack_archive(Path(__file__).parents[1] / f"fixtures/store-format-{version}.tar.xz", tmp_path)
    snapshot = Snapshot.open(tmp_path / "store")
    summary = export(snapshot, tmp_path / "out", "--format", wanted)
    assert exported_texts(snapshot, summary) == texts_of(snapshot)
    assert exported_texts(snapshot, summary, "holdout_files") == texts_of(snapshot, holdout=True)
    assert summary["epochs_by_source"]["web"] == pytest.approx(1.5, abs=0.1)
    assert json.loads((tmp_path / "out/tokenizer/tokenizer_config.json").read_text())["eos_token"] == "<|endoftext|>"


def test_memory_bounds_the_windows_and_changes_no_row(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", [text(number, 400) for number in range(4000)])  # of several frames
    store = Store(str(tmp_path / "store"))
    manifest = store.load(snapshot_artifact(run(recipe_for(tmp_path)).id), SnapshotManifest)
    side = Side(store, manifest, holdout=False)
    assert len(list(side.frames())) > 2
    form = RowForm(layout=side.layout, vocab_size=manifest.tokenizer.vocab_size, begin_id=None)
    chosen = ChosenRows(side, select(side, None, int(2.5 * side.tokens), added=0), form)

    def rows_within(memory, threads):
        windows = list(chosen.in_windows(Context(memory, threads, lambda share: None), by_source=False))
        assert max(window.nbytes for window in windows) < memory / threads / 2
        return [window.columns[0][row] for window in windows for row in range(len(window))]

    assert rows_within(8_000_000, 2) == rows_within(1 << 30, 1)
