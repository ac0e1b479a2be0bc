"""`Snapshot.dataset`, and the source of a row. checks/trainers tries them in PyTorch."""

import pickle
import resource
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest

from corpus_ops import Snapshot, run
from corpus_ops.errors import DamagedError, SettingsError
from corpus_ops.snapshot.permutation import Permutation
from support.corpora import read_megatron, recipe_for, write_rows
from support.exports import BEGIN, MIX, MIX_OPTION, export, files_in


def sequences(dataset, indices=None):
    return [dataset[index]["input_ids"].tobytes() for index in indices or range(len(dataset))]


def cut_up(token_files, length):
    ids = np.concatenate([ids for path in token_files for ids in read_megatron(path)]).astype(np.int64)
    return [row.tobytes() for row in ids[: len(ids) // length * length].reshape(-1, length)]


@pytest.mark.parametrize("stored", ["megatron", "datatrove", "llm.c"])
def test_an_epoch_holds_every_sequence_once(by_format, snapshot, stored):
    assert Counter(sequences(by_format[stored].dataset(1000))) == Counter(cut_up(snapshot.token_files, 1000))
    held_out = cut_up(snapshot.summary["holdout_token_files"], 77)
    assert Counter(sequences(by_format[stored].dataset(77, holdout=True))) == Counter(held_out)
    assert len(by_format[stored].dataset(77, holdout=True, tokens="9M")) == len(held_out)
    assert sequences(by_format[stored].dataset(snapshot.tokens)) == cut_up(snapshot.token_files, snapshot.tokens)


@pytest.mark.parametrize("stored", ["megatron", "llm.c"])
@pytest.mark.parametrize("begin_token", [None, BEGIN])
def test_a_mix_holds_the_tokens_of_its_export(by_format, snapshot, tmp_path, stored, begin_token):
    options = [*MIX_OPTION, "--tokens", "3M", *(["--begin-token", begin_token] if begin_token else [])]
    exported = cut_up(export(snapshot, tmp_path / "out", *options)["files"], 501)
    dataset = by_format[stored].dataset(501, mix=MIX, tokens="3M", begin_token=begin_token)
    assert Counter(sequences(dataset)) == Counter(exported)
    assert sequences(pickle.loads(pickle.dumps(dataset)), range(9)) == sequences(dataset, range(9))


def test_each_seed_and_epoch_has_its_own_order(snapshot):
    dataset = snapshot.dataset(4000, seed=3)
    first = sequences(dataset)
    dataset = snapshot.dataset(4000, seed=3, epoch=1)
    second = sequences(dataset)
    assert first != second and Counter(first) == Counter(second)
    assert sequences(snapshot.dataset(4000, 3, epochs=2)) == first + second
    assert sequences(pickle.loads(pickle.dumps(dataset))) == second
    assert sequences(snapshot.dataset(4000, seed=4)) not in (first, second)
    assert sequences(dataset, [np.int64(-1)]) == second[-1:]
    assert len(list(dataset)) == len(dataset) == snapshot.tokens // 4000


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 1000])
def test_an_order_is_a_permutation(size):
    assert sorted(Permutation(size, 0, 0)[index] for index in range(size)) == list(range(size))


def test_neighbours_come_from_anywhere():
    size = 10**9
    order = Permutation(size, 0, 0)
    places = np.array([order[index] for index in range(20_000)]) / size
    cells, _, _ = np.histogram2d(places[:-1], places[1:], bins=5, range=[(0, 1), (0, 1)])
    assert np.allclose(cells, 800, rtol=0.15)


def test_positions_start_again_at_each_document(snapshot):
    dataset = snapshot.dataset(3000, boundaries=True)
    for item in map(dataset.__getitem__, range(30)):
        positions = [0]
        for token in item["input_ids"][:-1]:
            positions.append(0 if token == snapshot.end_id else positions[-1] + 1)
        assert item["position_ids"].tolist() == positions
        assert np.array_equal(item["labels"][1:], np.where(item["position_ids"], item["input_ids"], -100)[1:])


def test_from_s3_only_the_sequences_are_fetched(snapshot, s3):
    bucket = s3.new_bucket()
    for path, content in files_in(snapshot.summary["store"]).items():
        if path.startswith(("tokens/", "partitions/", "snapshots/", "corpus-ops")) and not path.endswith(
            (".zst", ".ds")
        ):
            s3.put(f"{bucket}/{path}", content)
    dataset = Snapshot.open(bucket, snapshot.id).dataset(128)
    s3.requests.clear()
    assert sequences(dataset, range(10)) == sequences(snapshot.dataset(128), range(10))
    ranges = [request["HTTP_RANGE"].removeprefix("bytes=").split("-") for request in s3.requests]
    assert [int(last) + 1 - int(first) for first, last in ranges] == [256] * 10


def test_more_files_than_a_process_may_open(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", range(80))
    snapshot = run(recipe_for(tmp_path, shuffle__partitions=80))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 50, limits[1]))
    try:
        assert Counter(sequences(snapshot.dataset(100))) == Counter(cut_up(snapshot.token_files, 100))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_store_of_the_first_format_gives_sequences(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/store-format-1.tar.xz", tmp_path)
    snapshot = Snapshot.open(tmp_path / "store")
    whole = snapshot.dataset(snapshot.tokens, tokens=snapshot.tokens)[0]["input_ids"]
    assert np.array_equal(whole, next(snapshot.batches(snapshot.tokens))[0])
    Path(snapshot.token_files[0]).write_bytes(b"cut")
    with pytest.raises(DamagedError, match="has 3 bytes"):
        snapshot.dataset(8)


def test_wrong_arguments_are_refused(snapshot):
    with pytest.raises(SettingsError, match="must be positive"):
        snapshot.dataset(0)
    with pytest.raises(SettingsError, match="too few"):
        snapshot.dataset(snapshot.tokens + 1)
    with pytest.raises(SettingsError, match="add up to 2"):
        snapshot.dataset(8, mix={"web": 1, "code": 1})


def test_rows_tell_their_source(snapshot):
    rows = list(snapshot.documents(rank=1, world_size=3, start=7, with_source=True))
    assert [row.pop("source") for row in rows] == [row["text"].split()[0] for row in rows]
    assert rows == list(snapshot.documents(rank=1, world_size=3, start=7))
