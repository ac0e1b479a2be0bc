import numpy as np
import pytest
from tokenizers import Regex, pre_tokenizers

from corpus_ops.texts import Texts
from corpus_ops.tokenization import characters
from corpus_ops.tokenization.splitting.splitter import BLOCK_WORDS, Splitter
from corpus_ops.tokenization.tokenizer_json import SPLIT_PATTERNS
from support.reference_tokenizers import PROSE, awkward_texts

SPLITS = [*SPLIT_PATTERNS, "gpt2-digits"]


def our_words(split, texts):
    rows = [[]]
    for block in Splitter(split).blocks(texts):
        for index in range(len(block)):
            if word := block[index]:
                rows[-1].append(word.decode())
            else:
                rows.append([])
    assert rows.pop() == []
    return rows


def library_words(split):
    if split == "gpt2":  # the file names this pre-tokenizer, which has a pattern of its own
        cutter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    elif split == "gpt2-digits":
        steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        cutter = pre_tokenizers.Sequence(steps)
    else:
        cutter = pre_tokenizers.Split(Regex(SPLIT_PATTERNS[split]), "isolated")
    return lambda text: [text[start:stop] for _, (start, stop) in cutter.pre_tokenize_str(text)]


def as_texts(texts):
    return Texts.of([text.encode() for text in texts])


def assert_same_words(split, texts):
    expected = library_words(split)
    for text, words in zip(texts, our_words(split, as_texts(texts)), strict=True):
        assert words == expected(text)


@pytest.mark.parametrize("split", SPLITS)
def test_words_are_those_of_the_library(split):
    assert_same_words(split, [*awkward_texts(5000), *PROSE[:10]])


@pytest.mark.parametrize("split", SPLITS)
def test_a_text_alone_is_split_as_among_others(split):
    # The last bytes of an array are split by the rules alone, without bit masks.
    texts = [text[:24] for text in awkward_texts(3000, seed=1)]
    splitter = Splitter(split)
    for text, words in zip(texts, our_words(split, as_texts(texts)), strict=True):
        block = next(splitter.blocks(as_texts([text])))
        assert [block[index].decode() for index in range(len(block) - 1)] == words


def test_the_table_agrees_with_the_library_on_every_code_point():
    assert np.array_equal(characters.character_kinds(), characters.ask_library())


def test_lone_digits_are_those_of_the_library():
    everything = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    pieces = pre_tokenizers.Digits(individual_digits=True).pre_tokenize_str("ab".join(everything))
    numbers = np.flatnonzero(characters.character_kinds(newer_numbers=True) & characters.NUMBER)
    assert [ord(piece) for piece, _ in pieces if len(piece) == 1] == numbers.tolist()


@pytest.mark.parametrize("split", SPLITS)
def test_characters_on_both_sides_of_every_change_of_kind(split):
    changes = np.flatnonzero(np.diff(characters.character_kinds(split == "gpt2-digits")))
    codes = {*range(0x180), *changes.tolist(), *(changes + 1).tolist(), 0x10FFFF} - {*range(0xD800, 0xE000)}
    assert_same_words(split, [f"a{c}A{c}a 1{c}!!{c}\n{c} {c}{c}x'{c}" for c in map(chr, sorted(codes))])


@pytest.mark.parametrize("split", SPLITS)
def test_every_code_point_is_read_as_its_kind(split):
    """With the tests above, this covers all code points: the library is too slow to split a million samples."""
    kinds = characters.character_kinds(split == "gpt2-digits")
    codes = np.array([*range(0x180, 0xD800), *range(0xE000, 0x110000)], np.uint32)
    # Stand-ins have the same kind and the same length in UTF-8.
    classes = kinds[codes] + 256 * np.searchsorted([0x800, 0x10000], codes, side="right")
    _, firsts, members = np.unique(classes, return_index=True, return_inverse=True)

    def bounds(codes):
        rows = np.tile(np.array([*map(ord, "a?A?a 1?")], np.uint32), (len(codes), 1))
        rows[:, [1, 3, 7]] = codes[:, None]
        texts = as_texts([rows.tobytes().decode("utf-32-le")])
        return np.concatenate([block.offsets[1:].copy() for block in Splitter(split).blocks(texts)])

    assert np.array_equal(bounds(codes), bounds(codes[firsts][members]))


def test_whitespace_cuts_where_python_does():
    every_space = [f"a{c}b" for c in map(chr, range(0x3100)) if c.isspace()]
    texts = [*awkward_texts(3000), *every_space]
    for text, words in zip(texts, our_words("whitespace", as_texts(texts)), strict=True):
        assert "".join(words) == text
        assert [word for word in words if not word.isspace()] == text.split()


def test_a_text_goes_on_in_the_next_block():
    rows = our_words("o200k", as_texts(["skipped", "", " word" * (BLOCK_WORDS + 100), "end"]).slice(1, 4))
    assert rows == [[], [" word"] * (BLOCK_WORDS + 100), ["end"]]


def test_o200k_keeps_marks_inside_words():
    assert our_words("o200k", as_texts(["नमस्ते दुनिया"])) == [["नमस्ते", " दुनिया"]]
    assert len(our_words("gpt2", as_texts(["नमस्ते दुनिया"]))[0]) == 10
