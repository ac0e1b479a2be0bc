import pickle

import pytest

from corpus_ops.tokenization import BPETokenizer, WordBPETokenizer

TEXTS = ["the cat sat on the mat with the other cats", "天地玄黄 宇宙洪荒 日月盈昃 辰宿列张"]
MANY_CHARACTERS = [" ".join(chr(code) + chr(code + 1) for code in range(0x4E00, 0x4F40, 2))]


@pytest.mark.parametrize(
    ("kind", "texts", "special_tokens"),
    [
        (BPETokenizer, TEXTS, ["<|endoftext|>"]),
        (BPETokenizer, TEXTS, ["the", "at"]),  # merges that spell these are left out of the file
        (WordBPETokenizer, TEXTS, ["the", "EOS"]),
        (WordBPETokenizer, MANY_CHARACTERS, []),
    ],
)
def test_a_vocabulary_is_short_only_if_the_text_has_no_pair_left(kind, texts, special_tokens):
    most = kind.train(texts, 5000, special_tokens=special_tokens, workers=1).vocab_size
    assert most < 5000
    for asked in (260, 270, most - 1, most, most + 1):
        tokenizer = kind.train(texts, asked, special_tokens=special_tokens, workers=1)
        assert tokenizer.vocab_size == min(asked, most)
        assert tokenizer.ran_out_of_pairs == (asked > most)
    assert pickle.loads(pickle.dumps(tokenizer)).ran_out_of_pairs


def test_word_bpe_runs_out_before_a_number_of_merges():
    assert not WordBPETokenizer.train(["abc"], merges=3).ran_out_of_pairs
    assert WordBPETokenizer.train(["abc"], merges=4).ran_out_of_pairs
