import pickle
from collections import Counter
from pydoc_data.topics import topics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.texts import Texts
from corpus_ops.tokenization import Tokenizer, WordBPETokenizer
from support import slow_bpe

VECTOR_UNITS = (
    "n_iters=12\nmax_length=5\n_\t40\ning_\t12\nun\t12\n말뭉치\t9\n를_\t9\nread\t7\nead\t7\n"
    "er_\t5\naa\t4\nx_ \t3\nading\t2\ne\t1\n"
)
VECTORS = {
    "unread reader": "un read _ read er_",
    "reading": "r e ading _",  # the longest unit wins, though it is rare and starts late
    "leader": "l ead er_",
    "singing": "s i n g ing_",  # a unit with the end mark matches only at the end
    "aaa aaaa": "aa a _ aa aa _",  # the leftmost among equals
    "말뭉치를 말뭉": "말뭉치 를_ 말 뭉 _",
    "x_x x": "x_ x _ x _",  # a literal underscore is no end mark
    " 😀\tun\u3000\n": "😀 _ un _",
    "": "",
}
UNITS = "n_iters=5\nmax_length=4\n_\t9\nlow_\t4\n문서\t3\ner_\t3\nowe\t2\nlo\t2\nw\t1\n"
texts = st.text("aab_가😀 ", max_size=60)


@pytest.fixture(scope="module")
def trained():
    return WordBPETokenizer.train([*topics.values(), "문서를 섞는다 " * 99], 1500, special_tokens=["PAD", "the"])


def slow_train(text, merge_count):
    """The merges, and the text's units after them. A blank is the end mark."""
    units = [" ", *sorted(set(text) - {" "})]
    words = [([units.index(c) for c in word + " "], count) for word, count in Counter(text.split()).items()]
    merges = []
    while len(merges) < merge_count and (pair := slow_bpe.best_pair(words)):
        merges.append((units[pair[0]], units[pair[1]]))
        words = [(slow_bpe.merge(word, pair, len(units)), count) for word, count in words]
        units.append("".join(merges[-1]))
    return merges, Counter(units[id_] for word, count in words for id_ in word * count)


def by_rank(word, merges):
    pieces = list(word)
    for pair in merges:
        pieces = slow_bpe.merge(pieces, pair, "".join(pair))
    return pieces


def by_longest_match(word, units):
    for length in range(len(word), 1, -1):
        for start in range(len(word) - length + 1):
            if (unit := word[start : start + length]) in units:
                return [*by_longest_match(word[:start], units), unit, *by_longest_match(word[start + length :], units)]
    return list(word)


def pieces_of(text, segment, knowledge):
    return [piece.replace(" ", "_") for word in text.split() for piece in segment(word + " ", knowledge)]


@settings(max_examples=120)
@given(texts, st.integers(0, 20), texts)
def test_training_and_both_methods_equal_the_oracles(tmp_path_factory, text, merge_count, other):
    tokenizer = WordBPETokenizer.train([text], merges=merge_count, workers=1)
    merges, frequencies = slow_train(text, merge_count)
    found = {tokenizer.token_bytes(tokenizer.token_id(unit)).decode(): n for unit, n in tokenizer.frequencies.items()}
    assert Counter(found) == frequencies

    sample, path = f"{text} {other} {other}é{text}", tmp_path_factory.getbasetemp() / "property.units"
    tokenizer.export_units(path)
    loaded = WordBPETokenizer.load(path)
    assert tokenizer.tokenize(sample) == pieces_of(sample, by_rank, merges)
    assert tokenizer.tokenize(sample, "longest") == pieces_of(sample, by_longest_match, frequencies)
    assert loaded.tokenize(sample) == tokenizer.tokenize(sample, "longest")
    assert loaded.decode(loaded.encode(sample)) == " ".join(sample.split())


@given(st.lists(st.text() | st.sampled_from(["_", "__init__", "the", "PAD", " ", "\x1f\u3000"])).map("".join))
def test_only_whitespace_changes_in_a_round_trip(trained, text):
    ids = trained.encode(text)
    assert trained.decode(ids) == " ".join(text.split())
    assert not set(ids.tolist()) & set(trained.special_ids.values())


def test_the_vocabulary_size_counts_everything(trained):
    assert trained.vocab_size == 1500
    assert trained.tokenize("the 문서를") == ["the_", "문서를_"]


def test_texts_end_with_the_end_id(trained):
    ids, lengths = trained.encode_texts(Texts.of([b"the  the", b" ", b""]), 0, np.uint16)
    assert (ids.tolist(), lengths.tolist()) == ([trained.token_id("the_")] * 2 + [0, 0, 0], [3, 1, 1])


@pytest.mark.parametrize("vocab_size", [257, 262, 400, 1000])
def test_rare_characters_give_way_when_the_alphabet_is_too_large(vocab_size):
    text = " ".join(map(chr, range(0xAC00, 0xAC00 + 700))) + " 문서" * 50
    tokenizer = WordBPETokenizer.train([text], vocab_size)
    assert tokenizer.vocab_size == vocab_size
    assert len(tokenizer.encode("문서")) == (1 if vocab_size > 257 else 7)
    assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize("size", [{}, {"vocab_size": 300, "merges": 3}, {"vocab_size": 256}, {"merges": -1}])
def test_a_bad_size_is_refused(size):
    with pytest.raises(SettingsError, match=r"vocab_size|merges"):
        WordBPETokenizer.train(["text"], **size)


def test_saved_and_pickled_copies_give_the_same_ids(trained, tmp_path):
    trained.export_units(tmp_path / "words.units")
    for original in (trained, WordBPETokenizer.load_units(tmp_path / "words.units", ["PAD"])):
        original.save(tmp_path / "words.json")
        for copy in (Tokenizer.load(tmp_path / "words.json"), pickle.loads(pickle.dumps(original))):
            assert copy.to_json() == original.to_json()
            assert copy.encode(topics["specialnames"]).tolist() == original.encode(topics["specialnames"]).tolist()


def test_the_exported_file(tmp_path):
    WordBPETokenizer.train(["ab ab ab c_d"], merges=2).export_units(tmp_path / "words.units")
    assert (tmp_path / "words.units").read_text() == "n_iters=2\nmax_length=3\nab_\t3\n_\t1\n_ \t1\nc\t1\nd\t1\n"


@pytest.mark.parametrize("saved", [UNITS, "\ufeff" + UNITS.replace("\n", "\r\n") + "\r\n", UNITS.rstrip()])
def test_a_units_file_segments_by_longest_match(tmp_path, saved):
    (tmp_path / "words.units").write_bytes(saved.encode())
    tokenizer = WordBPETokenizer.load(tmp_path / "words.units")
    assert " ".join(tokenizer.tokenize("slow lower 문서를 low_")) == "s low_ l owe r _ 문서 를 _ lo w _ _"
    with pytest.raises(SettingsError, match="no merges"):
        tokenizer.tokenize("low", "rank")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (UNITS.encode(), b"", 1),
        (b"n_iters=5", b"n_iters=five", 1),
        (b"max_length=4\n", b"", 2),
        (b"low_\t4", b"low_ 4", 4),
        (b"low_", b"lower_", 4),
        ("문서".encode(), "문서".encode("euc-kr"), 5),
        (b"owe\t2", b"owe\t-2", 7),
        (b"lo\t", b"er_\t", 8),
        (b"w\t1\n", b"w", 9),
    ],
)
def test_a_damaged_units_file_names_its_line(tmp_path, old, new, line):
    (tmp_path / "words.units").write_bytes(UNITS.encode().replace(old, new))
    with pytest.raises(InputError, match=f"words.units, line {line}:"):
        WordBPETokenizer.load(tmp_path / "words.units")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'["a",0],', b'["a",0', "line 9"),
        (b'["a",0]', b'["a b",0]', r"units\[1\]"),
        (b'["a",0]', b'["b",0]', "twice"),
        (b'["a","b_"]', b'["b_","a"]', r"merges\[1\]"),
        (b',\n  ["a","b_"]', b"", "1 merges, not 2"),
    ],
)
def test_a_damaged_json_file_names_the_place(tmp_path, old, new, cause):
    (tmp_path / "words.json").write_bytes(WordBPETokenizer.train(["ab b"], merges=2).to_json().replace(old, new))
    with pytest.raises(InputError, match=f"words.json.*{cause}"):
        WordBPETokenizer.load(tmp_path / "words.json")


def test_vectors(tmp_path):
    (tmp_path / "words.units").write_bytes(VECTOR_UNITS.encode())
    tokenizer = WordBPETokenizer.load_units(tmp_path / "words.units")
    assert {text: " ".join(tokenizer.tokenize(text)) for text in VECTORS} == VECTORS
    tokenizer.export_units(tmp_path / "again.units")
    assert (tmp_path / "again.units").read_bytes() == VECTOR_UNITS.encode()
