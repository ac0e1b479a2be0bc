import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.texts import Texts
from corpus_ops.tokenization import BytesTokenizer, Tokenizer

TOKENIZER = BytesTokenizer(["PAD", "EOS"])


@given(st.text())
def test_text_survives(text):
    assert TOKENIZER.decode(TOKENIZER.encode(text)) == text


@given(st.lists(st.binary(max_size=70)), st.sampled_from([None, 1]))
def test_a_byte_is_its_value_after_the_reserved_ids(rows, end_id):
    ids, lengths = TOKENIZER.encode_texts(Texts.of([b"outside", *rows]).slice(1, len(rows) + 1), end_id, np.uint16)
    expected = [[byte + 2 for byte in row] + [end_id] * (end_id is not None) for row in rows]
    assert ids.tolist() == [id_ for row in expected for id_ in row]
    assert lengths.tolist() == list(map(len, expected))


def test_broken_utf8_is_encoded_as_it_is_and_decoded_with_replacements():
    assert TOKENIZER.encode_batch([b"\xff", "a"])[0].tolist() == [257]
    assert TOKENIZER.decode([99, 0, 257, 1]) == "a\ufffd"


def test_padding():
    assert BytesTokenizer(["EOS", "PAD"]).pad([[5, 6], []], 3).tolist() == [[5, 6, 1], [1, 1, 1]]
    with pytest.raises(ValueError, match="max_length"):
        TOKENIZER.pad([[5, 6]], 1)
    with pytest.raises(ValueError, match="PAD"):
        BytesTokenizer(["EOS"]).pad([[5]], 2)


def test_names_of_tokens():
    assert [TOKENIZER.token_id(token) for token in ("EOS", "<0x41>", "other")] == [1, 67, None]
    assert [TOKENIZER.token_bytes(id_) for id_ in (1, 67)] == [b"EOS", b"A"]


@pytest.mark.parametrize("reserved", ["PAD", ["PAD", "PAD"], [""], [1]])
def test_bad_reserved_tokens_are_refused(reserved):
    with pytest.raises(ValueError, match="special token"):
        BytesTokenizer(reserved)


def test_saving_and_loading(tmp_path):
    TOKENIZER.save(tmp_path / "bytes.json")
    loaded = Tokenizer.load(tmp_path / "bytes.json")
    assert (type(loaded), loaded.special_ids, loaded.vocab_size) == (BytesTokenizer, {"PAD": 0, "EOS": 1}, 258)


@pytest.mark.parametrize(
    ("old", "new", "cause"), [(b'"version": 1', b'"version": 2', "version 2"), (b"EOS", b"PAD", "twice")]
)
def test_a_wrong_file_is_named(old, new, cause):
    with pytest.raises(InputError, match=f"bytes.json.*{cause}"):
        BytesTokenizer.from_json(TOKENIZER.to_json().replace(old, new), "bytes.json")
