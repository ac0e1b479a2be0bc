import pickle
import random
import subprocess
import sys
from itertools import islice

import numpy as np
import pandas as pd
import pytest

from corpus_ops import Snapshot, run, shuffle
from corpus_ops.errors import InputError, SettingsError
from support.corpora import DATES, read_megatron, recipe_for, text, texts_in, write_rows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    for number, date in enumerate(DATES[:3]):
        write_rows(folder / "drops" / date / "a.jsonl", [text(row, 400) for row in range(number, 6000, 3)])
    return folder


@pytest.fixture(scope="module")
def by_drop(folder):
    return run(recipe_for(folder))


@pytest.fixture(scope="module")
def flat(folder):
    return run(recipe_for(folder, shuffle__scope="corpus", shuffle__partitions=3), tag="flat")


@pytest.mark.parametrize("which", ["by_drop", "flat"])
def test_documents_are_shared_resumed_and_cycled(request, flat, which):
    snapshot, order = request.getfixturevalue(which), texts_in(flat.partitions)

    def texts(count=None, **options):
        return [row["text"] for row in islice(snapshot.documents(**options), count)]

    assert texts() == order
    assert texts(rank=2, world_size=7, start=500) == order[2::7][500:]
    assert texts(2000, rank=1, world_size=7, start=1000, cycle=True) == (order * 4)[1::7][1000:3000]
    assert texts(start=6000) == []


@pytest.mark.parametrize("which", ["by_drop", "flat"])
def test_batches_are_the_token_stream_cut_up(request, flat, which):
    snapshot = request.getfixturevalue(which)
    stream = np.concatenate([ids for path in flat.token_files for ids in read_megatron(path)])
    size, steps = 4 * 9001, len(stream) // (4 * 9001 * 3)
    for rank in range(3):
        batches = np.stack(list(snapshot.batches(9001, 4, rank=rank, world_size=3, start=5)))
        assert np.array_equal(batches, stream[: steps * 3 * size].reshape(steps, 3, 4, 9001)[5:, rank])
    endless = snapshot.batches(9001, 4, rank=1, world_size=3, start=2 * steps - 2, cycle=True)
    for step, batch in enumerate(islice(endless, 6), 2 * steps - 2):
        assert np.array_equal(batch.ravel(), stream.take(np.arange(size) + (3 * step + 1) * size, mode="wrap"))


def test_wrong_arguments_are_refused(by_drop):
    with pytest.raises(SettingsError, match="rank"):
        by_drop.documents(rank=2, world_size=2)
    with pytest.raises(SettingsError, match="sequence_length"):
        by_drop.batches(0)
    with pytest.raises(SettingsError, match="holdout is empty"):
        next(by_drop.batches(8, cycle=True, holdout=True))


def test_arrays_stats_and_pickling(by_drop):
    arrays = by_drop.token_arrays()
    assert isinstance(arrays[0], np.memmap)
    assert sum(map(len, arrays)) == by_drop.tokens == by_drop.stats()["tokens"].sum()
    assert by_drop.stats()[["drop", "kept"]].values.tolist() == [[date, 2000] for date in DATES[:3]]
    assert next(pickle.loads(pickle.dumps(by_drop)).documents()) == next(by_drop.documents())


def test_opening_by_tag_id_or_uri(folder, by_drop, flat):
    store = folder / "store"
    assert [Snapshot.open(*place).id for place in [(store,), (store, flat.id), (flat.uri,)]] == [
        by_drop.id,
        flat.id,
        flat.id,
    ]
    with pytest.raises(SettingsError, match="its tags are flat, latest"):
        Snapshot.open(store, "other")
    with pytest.raises(SettingsError, match="no store"):
        Snapshot.open(folder / "nowhere")


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from corpus_ops import Snapshot; next(Snapshot.open(sys.argv[1]).batches(8))", "airflow numba pandas"),
        (
            "from corpus_ops import Snapshot; Snapshot.open(sys.argv[1]).dataset(8, tokens='1M')[0]",
            "torch numba pandas",
        ),
        ("from corpus_ops.cli import main; main(['--help'], standalone_mode=False)", "airflow numba pandas numpy"),
    ],
)
def test_heavy_libraries_stay_out(folder, by_drop, code, heavy):
    script = f"import sys; {code}; print(set({heavy.split()}) & set(sys.modules))"
    printed = subprocess.run(
        [sys.executable, "-c", script, folder / "store"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.endswith("set()\n")


def test_a_dataframe_is_shuffled_like_the_pipeline(flat):
    frame = pd.DataFrame({"text": [text(row, 400) for row in range(6000)], "filename": "old", "n": range(6000)})
    before, states = frame.copy(), (random.getstate(), np.random.get_state()[1].tolist())
    shuffled = shuffle(frame, seed=42, partitions=3)
    for path in flat.partitions:
        assert shuffled["text"][shuffled["filename"] == path.rpartition("/")[2]].tolist() == texts_in([path])
    assert shuffled["n"].tolist() == shuffled.index.tolist()
    assert set(shuffle(frame.assign(filename=""), partitions=1, filename="{index}.parquet")["filename"]) == {
        "0.parquet"
    }
    drawn = shuffle(frame)
    assert drawn.equals(shuffle(frame, seed=drawn.attrs["seed"]))
    assert not drawn.equals(shuffle(frame))
    assert frame.equals(before)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_repeated_texts_of_a_dataframe_are_copies(tmp_path):
    write_rows(tmp_path / "drops/a.jsonl", range(50))
    doubled = run(recipe_for(tmp_path, sources__weight=2))
    shuffled = shuffle(pd.DataFrame({"text": list(map(text, range(50))) * 2}), seed=42)
    assert shuffled["text"].tolist() == texts_in(doubled.partitions)
    assert list(shuffled.columns) == ["text"]
    assert shuffle(pd.DataFrame({"text": [], "filename": []})).empty
    with pytest.raises(InputError, match="row 1"):
        shuffle(pd.DataFrame({"text": ["a", None]}))
