import mmap
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import fasttext
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.steps.fasttext import matrices
from corpus_ops.steps.fasttext.model import FastTextModel
from corpus_ops.steps.fasttext.model_file import Quantized, read_model_file
from corpus_ops.texts import Texts
from support.fasttext_models import KINDS, random_text, train_models

ODD_DOCUMENTS = [
    "",
    " \n\t ",
    "a",
    "one\ntwo\r\nthree\vfour\ffive\0six\u00a0seven\x1feight",
    "__label__l1 is skipped, __label__unknown too, but not __label_ or x__label__l1",
    "the library stops at </s> and never reads this",
    "</s>x is a word",
    "🙂 é 日本語",
    "x" * 70_000,
    "日本語" * 9000,
    "a " * 20_000,
    "__label__l1 " * 20_000 + "last words",
]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return train_models(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="module")
def pair(paths):
    return mapped(paths["trigrams"]), fasttext.load_model(str(paths["trigrams"]))


def mapped(path):
    with path.open("rb") as file:
        return FastTextModel(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), path.name)


def texts_of(documents):
    return Texts.of([document.encode() for document in documents])


def documents():
    rng = random.Random(1)
    return ODD_DOCUMENTS + [random_text(rng, rng.randrange(5), words) for words in [*range(1, 80), 9000, 150_000]]


def assert_agrees(model, library, documents):
    lines = [document.replace("\n", " ") for document in documents]
    labels, scores = library.predict(lines)
    numbers, our_scores = model.best(texts_of(documents))
    assert [f"__label__{model.labels[number]}" for number in numbers] == [label for (label,) in labels]
    np.testing.assert_allclose(our_scores, np.ravel(scores), atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_and_scores_are_the_librarys(paths, kind):
    model, library = mapped(paths[kind]), fasttext.load_model(str(paths[kind]))
    assert [f"__label__{label}" for label in model.labels] == library.labels
    assert_agrees(model, library, documents())
    short = documents()[len(ODD_DOCUMENTS) : -2]
    assert len(set(model.best(texts_of(short))[0])) >= min(3, len(model.labels))
    rankings = [dict(zip(*library.predict(document, k=-1), strict=True)) for document in short]
    for number, label in enumerate(library.labels[:6]):
        expected = [ranking.get(label, 0) for ranking in rankings]
        np.testing.assert_allclose(model.score(texts_of(short), number), expected, atol=2e-5, rtol=0)


@given(st.lists(st.text(st.sampled_from("ab é日🙂\n\0<>/s_"), max_size=150), min_size=1, max_size=5))
def test_any_text_agrees(pair, documents):
    assert_agrees(*pair, documents)


@pytest.mark.parametrize("kind", ["quantized", "pruned"])
def test_a_large_quantized_matrix_is_used_without_expanding_it(paths, kind, monkeypatch):
    expanded = mapped(paths[kind]).best(texts_of(documents()))
    monkeypatch.setattr(matrices, "EXPANDED_BYTES", 0)
    np.testing.assert_array_equal(mapped(paths[kind]).best(texts_of(documents())), expanded)


def test_the_rarer_parts_of_the_format_are_covered(paths):
    layout = read_model_file(paths["pruned"].read_bytes(), "pruned")
    assert layout.kept_buckets and layout.input.norms_at
    assert isinstance(read_model_file(paths["quantized_output"].read_bytes(), "output").output, Quantized)


def test_the_input_matrix_is_used_in_place(paths):
    file = bytearray(paths["bigrams"].read_bytes())
    model, layout, texts = FastTextModel(file, "model"), read_model_file(file, "model"), texts_of(["some words"])
    file[layout.input.values_at : layout.output.values_at - 17] = bytes(4 * layout.input.rows * layout.dimensions)
    assert model.score(texts, 0)[0] == pytest.approx(1 / len(model.labels), abs=1e-4)


def test_a_result_depends_on_the_document_alone(pair):
    model, texts = pair[0], texts_of(documents())
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda index: model.best(Texts.of([texts[index]])), range(len(texts))))
    np.testing.assert_array_equal(np.hstack(alone), model.best(texts))
    np.testing.assert_array_equal(np.hstack(alone[3:20]), model.best(texts.slice(3, 20)))
    np.testing.assert_array_equal(
        np.hstack(alone[:8] * 8000), model.best(Texts.concatenate([texts.slice(0, 8)] * 8000))
    )
    assert len(model.best(Texts.of([]))[0]) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: b"", "not a fastText model"),
        (lambda file: b"version https://git-lfs.github.com/spec/v1", "not a fastText model.*git-"),
        (lambda file: file[:4] + struct.pack("<i", 13) + file[8:], "version 13"),
        (lambda file: file[:36] + struct.pack("<i", 2) + file[40:], "word vectors"),
        (lambda file: file[:40] + struct.pack("<i", 0) + file[44:], "no buckets"),
        (lambda file: file[:48] + struct.pack("<i", 10**6) + file[52:], "longer than 64"),
        (lambda file: file[:200], "cut short"),
        (lambda file: file[:-1], "cut short"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(paths, change, cause):
    with pytest.raises(InputError, match=f"^my.bin .*{cause}"):
        FastTextModel(change(paths["bigrams"].read_bytes()), "my.bin")


def test_weights_that_are_not_numbers_are_reported(paths):
    file = bytearray(paths["bigrams"].read_bytes())
    start = read_model_file(file, "model").input.values_at
    file[start : start + 4000] = b"\xff" * 4000
    with pytest.raises(InputError, match=r"my\.bin .*not finite"):
        FastTextModel(file, "my.bin").best(texts_of(["a"]))


@pytest.mark.parametrize("kind", ["tree", "pruned", "quantized_output"])
def test_damage_never_leads_a_kernel_astray(paths, kind):
    """Bounds checks are on, so a stray read would raise IndexError."""
    rng, whole = random.Random(0), paths[kind].read_bytes()
    layout, texts = read_model_file(whole, kind), texts_of([random_text(rng, 0, 60)])
    marks = [at for part in (layout.input, layout.output) for name, at in vars(part).items() if "_at" in name and at]
    refused = 0
    for _ in range(300):
        file = bytearray(whole)
        at = rng.choice([rng.randrange(100), rng.choice([layout.kept_buckets_at, *marks]) + rng.randrange(-40, 12)])
        file[at] = rng.choice([0, 1, 2, 0x80, 0xFF, file[at] ^ 1])
        try:
            model = FastTextModel(file, kind)
            assert 0 <= model.best(texts)[0][0] < len(model.labels)
        except InputError:
            refused += 1
    assert 30 < refused < 270
