"""The other tests compile kernels with bounds checks. Users get other machine code, which is tried here."""

import json
import os
import pickle
import random
import subprocess
import sys

import pytest

from corpus_ops.similarity.minhash import signatures
from corpus_ops.tokenization import BPETokenizer, WordBPETokenizer
from support.drawings import MAKERS
from support.plain_text import texts_of
from support.reference_tokenizers import PROSE, awkward_texts, ids_of, library_ids

TEXTS = [*PROSE[:20], *awkward_texts(200), *(make(random.Random(0)) for make in MAKERS.values()), "x" * 9000, ""]
START = """
import pickle, sys
import numba
assert not numba.config.BOUNDSCHECK
given = pickle.load(sys.stdin.buffer)
"""
END = """
with open(sys.argv[1], "wb") as file:
    pickle.dump(result, file)
"""


@pytest.fixture
def as_shipped(tmp_path):
    """Runs a script that makes `result` from `given`."""

    def result_of(script, given):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
        command = [sys.executable, "-c", f"{START}\nif True:{script}\n{END}", tmp_path / "result"]
        subprocess.run(command, input=pickle.dumps(given), env=environment, check=True)
        return pickle.loads((tmp_path / "result").read_bytes())

    return result_of


@pytest.mark.parametrize("kind", [BPETokenizer, WordBPETokenizer])
def test_training_and_encoding(as_shipped, kind):
    script = """
        kind, texts = given
        tokenizer = kind.train(texts, 1500)
        result = tokenizer.to_json(), [row.tolist() for row in tokenizer.encode_batch(texts)]
    """
    checked = kind.train(TEXTS, 1500)
    assert as_shipped(script, (kind, TEXTS)) == (checked.to_json(), ids_of(checked, TEXTS))


def test_signatures(as_shipped):
    script = """
        from corpus_ops.similarity.minhash import signatures
        result = signatures(given)
    """
    assert (as_shipped(script, texts_of(TEXTS)) == signatures(texts_of(TEXTS))).all()


def test_a_whole_run_from_json_rows_to_tokens(as_shipped, tmp_path):
    script = """
        import corpus_ops
        snapshot = corpus_ops.run(corpus_ops.Recipe.from_dict(given))
        texts = [document["text"] for document in snapshot.documents()]
        ids = [id_ for batch in snapshot.batches(1, batch_size=1) for id_ in batch.ravel().tolist()]
        result = texts, ids, snapshot.tokenizer.to_json()
    """
    chance = random.Random(0)
    kept = [f'{chance.randbytes(200).hex()} "{text[:40]}"\\' for text in awkward_texts(100)]
    kept += [make(chance) for make in MAKERS.values()]
    rows = [*kept, *kept[:9], *(text + " again" for text in kept[9:19])]
    lines = [json.dumps({"meta": {"row": [row]}, "text": text}, ensure_ascii=row % 2) for row, text in enumerate(rows)]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    recipe = {
        "store": str(tmp_path / "store"),
        "workers": 1,
        "sources": [{"name": "rows", "uri": str(tmp_path / "rows.jsonl")}],
        "dedup": {"near": True},
        "tokenizer": {"vocab_size": 1000},
    }
    texts, ids, tokenizer_json = as_shipped(script, recipe)
    assert sorted(texts) == sorted(kept)
    assert ids == [id_ for row in library_ids(tokenizer_json, texts) for id_ in (*row, 0)]
