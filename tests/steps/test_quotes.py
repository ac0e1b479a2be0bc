import random
import string
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.errors import InputError
from corpus_ops.steps.quotes.building import build_index
from corpus_ops.steps.quotes.index import NO_ITEM, Index
from corpus_ops.steps.quotes.letters import letters_of
from corpus_ops.texts import Texts

QUESTIONS = [
    "Why is the sky blue?",
    "Who invented the light bulb?",
    "what's the world's best-known painting",
    'Which band recorded "Hey Jude" in 1968?',
    "What is 15% of 240 plus 7?",
    "Wie groß ist die Straße über Köln?",
    "Où se trouve l'hôtel de ville ?",
    "Кто написал роман «Война и мир»?",
    "Ποιος έγραψε τους στίχους της Οδύσσειας;",
    "Türkiye'nin en uzun ırmağı hangi ilde doğar?",
    "谁写了红楼梦？",
    "日本で一番高い山はどこですか？",
    "프랑스의 수도는 어디입니까?",
    "เมืองหลวงของฝรั่งเศสคืออะไร",
    "भारत की राजधानी क्या है?",
    "Mara buys 3 boxes of pens. Each box holds 12 pens, and she gives 5 away. How many pens does she have left?",
]
DISGUISES = [
    str,
    str.upper,
    str.lower,
    lambda text: text.replace(" ", "\r\n"),
    lambda text: text.replace(" ", " \u00a0\t"),
    lambda text: text.translate(str.maketrans("'\"-?？", "’”—？?")),
    lambda text: text.replace("'", "ʼ").replace("e", "e\u00ad").replace("fi", "ﬁ"),
    lambda text: "".join(unicodedata.normalize("NFD", letter) if letter < "Ա" else letter for letter in text),
    lambda text: text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
]
TEMPLATE = "Read the question below with care, think it through step by step, and then give only the final answer."
IMPORTS = """import collections
import itertools
import numpy as np
import matplotlib.pyplot as plt
from typing import Dict, List, Optional, Tuple
from sklearn.model_selection import train_test_split
from sklearn.linear_model import LinearRegression
"""


def prose(seed, words):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(words))


def texts_of(strings):
    return Texts.of([each.encode() for each in strings])


def index_of(items):
    return Index(build_index(texts_of(items)))


def found_in_pages(items, quotes):
    pages = [f"{prose('before', 50)} {quote} {prose('after', 50)}" for quote in quotes]
    return index_of(items).find(texts_of(pages)).tolist()


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_question_is_found_however_it_is_typed(disguise):
    assert found_in_pages(QUESTIONS, map(disguise, QUESTIONS)) == list(range(len(QUESTIONS)))


def test_a_question_is_found_alone_and_amid_text_without_spaces():
    index = index_of(QUESTIONS)
    assert index.find(texts_of(QUESTIONS)).tolist() == list(range(len(QUESTIONS)))
    assert index.find(texts_of(["老师问谁写了\n红楼梦？没人知道", "老师问Why is the sky blue?没人知道"])).tolist() == [
        10,
        0,
    ]


@pytest.mark.parametrize(
    ("page", "item"),
    [
        ("Edison, who invented the light bulb, was born in Ohio.", NO_ITEM),
        ("It was Edison who invented the light bulb.", NO_ITEM),
        ("Why is the sky bluer in winter?", NO_ITEM),
        ("What is 15% of 240 plus 75?", NO_ITEM),
        ("Mara buys 3 boxes of pens.", NO_ITEM),
        ("Quiz\nWho invented the light bulb\nEdison", 1),
    ],
)
def test_a_short_question_is_not_seen_in_another_sentence(page, item):
    assert index_of(QUESTIONS).find(texts_of([page]))[0] == item


def test_a_substantial_part_of_a_long_item_is_a_quote():
    items = [prose(0, 50), prose(1, 200), prose(2, 5000)]
    words = [item.split() for item in items]
    edited = [word if at % 12 else "changed" for at, word in enumerate(words[1])]
    quotes = [words[0][12:37], words[1][100:], edited, words[2][3000:3080]]
    assert found_in_pages(items, map(" ".join, quotes)) == [0, 1, 1, 2]
    scattered = [f"{' '.join(words[1][at : at + 8])} {prose(-at - 10, 60)}" for at in range(0, 200, 8)]
    passing = [words[0][:10], words[1][:20] * 20, words[2][:30], scattered]
    assert found_in_pages(items, map(" ".join, passing)) == [NO_ITEM] * 4


def test_a_run_of_numbers_is_no_quote():
    numbers = ", ".join(map(str, range(1, 200)))
    items = [f"Which number comes next? {numbers}", numbers, f"What is the sum of {numbers}?"]
    assert found_in_pages(items, [numbers, items[0], items[2]]) == [NO_ITEM, 0, 2]
    assert index_of(items).skipped.tolist() == [1]


@pytest.mark.parametrize("layout", ["{template}\nQuestion: {question}\nAnswer:", "{question}\n{template}"])
def test_a_template_is_no_quote_but_the_question_in_it_is(layout):
    questions = [question for question in QUESTIONS if question.endswith("?")]
    questions.append("when did the last mammoth die")
    items = [layout.format(template=TEMPLATE, question=question) for question in questions]
    pages = [TEMPLATE, layout.format(template=TEMPLATE, question="Where do penguins sleep at night?")]
    assert found_in_pages(items, pages) == [NO_ITEM, NO_ITEM]
    assert found_in_pages(items, questions + items) == list(range(len(items))) * 2


def test_a_template_with_a_slot_is_no_quote():
    slotted = "Read this question about {} with care, think it through step by step, and give only the final answer"
    items = [f"{slotted.format(prose(seed, 1))} {prose(-seed - 1, 6)}" for seed in range(20)]
    assert found_in_pages(items, [slotted.format("birds"), items[7]]) == [NO_ITEM, 7]


def test_items_that_differ_in_a_number_are_told_apart():
    items = [f"Tom has {a} apples. He buys {b} more. How many has he now?" for a in range(30) for b in range(30)]
    assert found_in_pages(items, items[::7]) == list(range(0, 900, 7))


def test_ordinary_code_is_no_quote():
    loop = "    for i in range(len(numbers)):\n        for j in range(i + 1, len(numbers)):\n"
    main = 'if __name__ == "__main__":\n    unittest.main()\n'
    task = 'def closest(numbers):\n    """Give the two numbers that lie nearest to each other."""\n'
    items = [IMPORTS + task + loop + main, IMPORTS, "    return [x for x in strings if substring in x]\n"]
    items.append("    while b:\n        a, b = b, a % b\n    return a\n")
    assert found_in_pages(items, [IMPORTS + loop + main, *items[2:]]) == [NO_ITEM] * 3
    assert found_in_pages(items, [items[0], task + loop + main]) == [0, 0]


def test_items_that_are_too_short_or_too_plain_are_listed():
    plain = ["", "?!", "Paris", "12 + 30 = 42", "Thank you very much", "Which of the following is true?", "ha " * 30]
    stock = ["Pick the word that fits best."] * 9
    index = index_of([*plain, *stock, *QUESTIONS])
    assert index.skipped.tolist() == list(range(len(plain + stock)))
    assert set(index.find(texts_of(plain + stock))) == {NO_ITEM}


def test_a_benchmark_given_many_times_is_still_found_under_its_first_numbers():
    assert found_in_pages(QUESTIONS * 6, QUESTIONS) == list(range(len(QUESTIONS)))


def test_the_item_that_is_quoted_whole_is_named():
    items = [prose(0, 60), f"{prose(0, 60)} {prose(1, 9)}", f"{prose(0, 50)} {prose(2, 9)}"]
    assert found_in_pages(items, items) == [0, 1, 2]


def test_a_quote_is_found_at_any_place_in_a_long_document():
    items = [QUESTIONS[0], prose(0, 400), prose(1, 100)]
    for item, quote in enumerate([items[0], items[1], items[2][:300]]):
        starts = [*range(26_000, 34_000, 41), *range(30_690, 30_710), *range(32_730, 32_760), 200_000]
        pages = [f"{'z' * start} {quote} {'z' * 5000}" for start in starts]
        assert set(index_of(items).find(texts_of(pages))) == {item}


def test_a_result_depends_on_the_document_alone():
    item = prose(0, 100)
    index = index_of([item, *QUESTIONS])
    pages = [item[at : at + 100] for at in range(0, 500, 100)] + ["Why is the", " sky blue?", "", item[:300]] * 2
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda page: index.find(texts_of([page]))[0], pages))
    assert index.find(texts_of(pages)).tolist() == alone == [NO_ITEM] * 5 + [NO_ITEM, NO_ITEM, NO_ITEM, 0] * 2


@given(st.lists(st.text(max_size=60) | st.text("abcdefg 1.?\n語é", min_size=20, max_size=200), max_size=8))
def test_every_item_is_found_in_itself_or_listed_as_skipped(items):
    packed = build_index(texts_of(items))
    assert packed == build_index(texts_of(["padding", *items]).slice(1, len(items) + 1))
    index = Index(packed)
    found = index.find(texts_of([unicodedata.normalize("NFC", item) for item in items]))
    assert all(found[number] != NO_ITEM or number in index.skipped for number in range(len(items)))


def test_every_character_fits_the_room_for_its_letters():
    characters = texts_of([chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000])
    assert (letters_of(characters)[0].sizes <= 2 * characters.sizes).all()


def test_a_damaged_index_is_refused():
    for damaged in (b"", b"something else", build_index(texts_of(QUESTIONS))[:-8]):
        with pytest.raises(InputError, match=r"evals\.index is cut short"):
            Index(damaged, "evals.index")
