import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.steps.clean import is_short, normalize_nfc
from support.plain_text import plain, texts_of

MARKS = "e\u0301\u0316\u0315\u094d\u093c\u0928\u1100\u1161\u11a8\uac00\u212b\uf900\U0002f800\u0344é"


def assert_normalized(strings):
    normal = normalize_nfc(texts_of(["e\u0301 is outside the slice", *strings]).slice(1, len(strings) + 1))
    assert [normal[i].decode() for i in range(len(normal))] == [unicodedata.normalize("NFC", s) for s in strings]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from([*MARKS, "x" * 31]), max_size=8).map("".join) | st.text()))
def test_nfc_equals_pythons(strings):
    assert_normalized(strings)


def test_nfc_of_every_character_that_decomposes():
    characters = [chr(code) for code in range(0x30000) if not unicodedata.is_normalized("NFD", chr(code))]
    assert_normalized(characters + [unicodedata.normalize("NFD", character) for character in characters])


def test_normal_texts_are_not_copied():
    texts = texts_of(["plain", "café", "नमस्ते", "한국어", "q\u0301", ""])
    assert normalize_nfc(texts) is texts


@settings(max_examples=300)
@given(st.lists(st.text("aÉ語😀𠀀 \n\u3000.$。—", max_size=20)), st.integers(0, 12))
def test_short_counts_the_plain_form(strings, min_chars):
    assert is_short(texts_of(strings), min_chars).tolist() == [len(plain(text)) < min_chars for text in strings]


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="the shipped table is Unicode 14")
def test_the_table_knows_all_punctuation_and_space():
    characters = [chr(code) for code in range(0x20100) if not 0xD800 <= code < 0xE000]
    assert is_short(texts_of(characters), 1).tolist() == [not plain(character) for character in characters]


def test_a_huge_minimum_needs_no_memory():
    assert is_short(texts_of(["some text"]), 1 << 60).tolist() == [True]
