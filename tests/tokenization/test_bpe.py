import functools
import json
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization import BPETokenizer, BytesTokenizer, Tokenizer
from corpus_ops.tokenization.tokenizer_json import SPLIT_PATTERNS
from support import slow_bpe
from support.reference_tokenizers import PROSE, awkward_texts, ids_of, library_ids, library_of

TEXTS = [*PROSE[:25], *awkward_texts(400, seed=2), "", "<|endoftext|>", "a<|endoftext|>b", "\ufeffa\0"]


@functools.cache
def trained_json(split):
    return BPETokenizer.train([*PROSE, *awkward_texts(300)], 3000, split, ["<|endoftext|>", "PAD"]).to_json()


@pytest.fixture
def tokenizer():
    return BPETokenizer(trained_json("o200k"))


@pytest.mark.parametrize("split", SPLIT_PATTERNS)
def test_ids_are_those_of_the_library_and_decode_exactly(split):
    tokenizer = BPETokenizer(trained_json(split))
    rows = ids_of(tokenizer, TEXTS)
    assert rows == library_ids(tokenizer.to_json(), TEXTS)
    assert [tokenizer.decode(row) for row in rows] == TEXTS == library_of(tokenizer.to_json()).decode_batch(rows)
    assert (tokenizer.split, tokenizer.vocab_size) == (split, 3000)
    assert min(min(row) for row in rows if row) >= 2


@settings(max_examples=40)
@given(st.lists(st.text("ab A1\n'sé中", max_size=40), max_size=6), st.text(), st.sampled_from(list(SPLIT_PATTERNS)))
def test_agrees_with_the_slow_bpe(texts, unseen, split):
    def words(text):
        return [word.encode() for word in regex.findall(SPLIT_PATTERNS[split], text)]

    tokens, merges = slow_bpe.train(Counter(word for text in texts for word in words(text)), 280, ["<e>"])
    tokenizer = BPETokenizer.train(texts, 280, split, ["<e>"], workers=1)
    for text in texts:
        expected = [id_ for word in words(text) for id_ in slow_bpe.encode(word, tokens, merges, ["<e>"])]
        assert tokenizer.encode(text).tolist() == expected
    assert tokenizer.decode(tokenizer.encode(unseen)) == unseen


def test_transformers_loads_the_file(tokenizer, tmp_path):
    from transformers import PreTrainedTokenizerFast

    tokenizer.save(tmp_path / "tokenizer.json")
    theirs = PreTrainedTokenizerFast(tokenizer_file=str(tmp_path / "tokenizer.json"), split_special_tokens=True)
    assert theirs(TEXTS)["input_ids"] == ids_of(tokenizer, TEXTS)


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32, np.int32])
@pytest.mark.parametrize("end_id", [None, 0, 1])
def test_encode_texts(tokenizer, dtype, end_id):
    ids, lengths = tokenizer.encode_texts(Texts.of([text.encode() for text in TEXTS]).slice(3, 999), end_id, dtype)
    rows = [tokenizer.encode(text).tolist() + [end_id] * (end_id is not None) for text in TEXTS[3:]]
    assert (ids.dtype, lengths.dtype) == (dtype, np.int64)
    assert ids.tolist() == [id_ for row in rows for id_ in row]
    assert lengths.tolist() == [*map(len, rows)]


def test_no_texts(tokenizer):
    assert [array.tolist() for array in tokenizer.encode_texts(Texts.of([]), 0)] == [[], []]
    assert tokenizer.encode_batch([]) == []
    assert tokenizer.decode([]) == ""


def test_ids_depend_on_neither_cache_nor_threads(tokenizer):
    texts = ["".join(PROSE) * 3, *TEXTS]  # the first spans several blocks
    expected = ids_of(tokenizer, texts)
    tokenizer.cache_bytes = 0
    forgetful = pickle.loads(pickle.dumps(tokenizer))
    assert forgetful.cache_bytes == 0
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ids_of, [tokenizer, forgetful] * 3, [texts] * 6)) == [expected] * 6


@pytest.mark.parametrize("unit", ["a", " ", "7", "the", "中", "\n", "-"])
def test_huge_words(unit):
    tokenizer = BPETokenizer(trained_json("gpt2"))
    assert ids_of(tokenizer, [unit * 20_001]) == library_ids(tokenizer.to_json(), [unit * 20_001])
    assert tokenizer.decode(tokenizer.encode(unit * 300_000)) == unit * 300_000


def test_a_special_token_that_training_would_learn_stays_out_of_text():
    text = "EOS xEOS EOSEOS EOS\nEOS " * 20
    tokenizer = BPETokenizer.train([text], 300, "gpt2", ["EOS"])
    ids = tokenizer.encode(text).tolist()
    assert tokenizer.token_id("EOS") == 0 not in ids
    assert tokenizer.decode([*ids, 0]) == text
    assert [ids] == library_ids(tokenizer.to_json(), [text])


def test_pieces_and_bytes(tokenizer):
    assert tokenizer.tokenize("The object") == ["The", "Ġobject"]
    assert tokenizer.token_bytes(tokenizer.token_id("Ġobject")) == b" object"
    assert tokenizer.token_bytes(0) == b"<|endoftext|>"
    assert tokenizer.token_id("no such token") is None
    assert tokenizer.decode(tokenizer.encode("a\ud800b")) == "a?b"
    assert tokenizer.decode([tokenizer.token_id("ä")]) == "\ufffd"


def test_pad(tokenizer):
    assert tokenizer.pad([[5, 6], []], 3).tolist() == [[5, 6, 1], [1, 1, 1]]
    assert tokenizer.pad([[5, 6], [7]], pad_id=0).tolist() == [[5, 6], [7, 0]]
    with pytest.raises(ValueError, match="row 1 has 2 ids"):
        tokenizer.pad([[5], [5, 6]], 1)
    with pytest.raises(ValueError, match="no token to pad with"):
        BPETokenizer.train(["PAD PAD\nPAD"], 300).pad([[5]], 2)


def test_wrong_arguments(tokenizer):
    for ids in ([-1], [3000], [[1]], [1.5]):
        with pytest.raises(ValueError, match=r"outside the vocabulary|one row of integers"):
            tokenizer.decode(ids)
    with pytest.raises(TypeError, match="put a single one in a list"):
        tokenizer.encode_batch("one text")
    with pytest.raises(UnicodeDecodeError):
        tokenizer.encode(b"a\xff")
    with pytest.raises(ValueError, match="uint8 cannot hold"):
        tokenizer.encode_texts(Texts.of([b"a"]), None, np.uint8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vocab_size": 256}, "from 257"),
        ({"split": "whitespace"}, "unknown split"),
        ({"special_tokens": "<s>"}, "a list"),
        ({"special_tokens": ["<s>", "<s>"]}, "none twice"),
        ({"special_tokens": ["$"]}, "name of a byte"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        BPETokenizer.train(["text"], **settings)


def test_the_file_does_not_depend_on_workers_or_order():
    files = {BPETokenizer.train(PROSE[::step] * 10, 500, workers=n).to_json() for n, step in [(1, 1), (3, -1)]}
    assert len(files) == 1
    assert json.loads(files.pop())["added_tokens"][0]["content"] == "<|endoftext|>"


def test_save_and_load(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "t.json")
    assert BPETokenizer.load(tmp_path / "t.json").to_json() == tokenizer.to_json()
    assert type(Tokenizer.load(tmp_path / "t.json")) is BPETokenizer
    with pytest.raises(InputError, match=r"t\.json holds no BytesTokenizer"):
        BytesTokenizer.load(tmp_path / "t.json")


def test_heavy_libraries_wait_until_they_are_needed():
    script = "import sys, corpus_ops.tokenization.pretrained; print(*{'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_the_examples_of_the_manual(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/tokenizers.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec("\n".join(regex.findall(r"(?s)```python\n(.*?)```", manual)), {})
    assert (tmp_path / "tokenizer.json").exists()
