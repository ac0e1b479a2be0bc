"""Cuts benchmark items into sentences, and decides which wordings of each are telling enough to look for."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpus_ops.steps.clean import normalize_nfc
from corpus_ops.steps.quotes.index import ANCHOR, LONGEST_WORDING, SHORT
from corpus_ops.steps.quotes.letters import QUESTION_MARKS, SPACE, UNSPACED, letters_of
from corpus_ops.texts import Texts

MANY = 4  # what this many different items share belongs to none of them
IMPORT_WEIGHT, CODE_WEIGHT, PROSE_WEIGHT = 0, 1, 2  # how much the words of a sentence tell

_WORDS, _FEWER_WORDS, _LETTERS_OF_FEWER_WORDS = 5, 3, 30
_UNSPACED_BYTES_PER_WORD = 4
_DIFFERENT_LETTERS = 5
_DIGITS = b"0123456789"
_BATCH = 4096
_SENTENCE_END = re.compile(r"(?<=[\n。？！：])|(?<=[.?!:؟।])(?=[ \t])")
_QUESTION = re.compile(f"[{QUESTION_MARKS}]")
_IMPORT = re.compile(
    r"""\s*(import\ [\w.*]+(\ as\ \w+)?(,\ *[\w.]+(\ as\ \w+)?)*;? | from\ [\w.]+\ import\ .+
    | import\ [^'"]*['"][^'"]+['"];? | \#\ *include\ *[<"].+ | (use|using|package|import\ static)\ .+;)\s*""",
    re.ASCII | re.VERBOSE,
)
_CODE = re.compile(
    r"""\w\w[(\[] | [\ -~][{};]\s*\Z | \A\s*[\w.]+(,\ *[\w.]+)*\ *[-+*/%]*=
    | \A(\t|\ \ )\s*(for|if|elif|else|while|return)\b""",
    re.ASCII | re.VERBOSE,
)
_QUESTION_WORDS = (b"who", b"what", b"when", b"where", b"which", b"why", b"how")
_STOCK_WORDS = frozenset(
    b"""a about above all an and answer answers are at be below best can choice choose correct did do does example false
    following for from has have he here how i in incorrect is it least likely me mean most my next no none not of on one
    option options or please question right s select sentence she should statement statements step t that the there
    these they think this those to true was we were what when where which who why will with would you your""".split()
)


class Sentence(NamedTuple):
    letters: bytes
    gaps: bytes
    weight: int
    asks: bool


class Item(NamedTuple):
    number: int
    sentences: list[Sentence]
    letters: bytes


class Wording(NamedTuple):
    item: int  # its place among the distinct items
    start: int  # in the item's letters
    size: int
    asks: bool


def distinct_items(texts: Texts) -> tuple[list[Item], list[int]]:
    """The first item with each series of letters, and for every text the place of its own among those."""
    items: list[Item] = []
    place_of: dict[bytes, int] = {}
    places = []
    for number, sentences in enumerate(_sentences_of_each(texts)):
        letters = b"".join([sentence.letters for sentence in sentences])
        places.append(place_of.setdefault(letters, len(items)))
        if places[-1] == len(items):
            items.append(Item(number, sentences, letters))
    return items, places


def wordings_of(items: list[Item], places: list[int]) -> Iterator[Wording]:
    """Each item as a whole, and without the template and imports around it."""
    holders = Counter(letters for item in items for letters in {sentence.letters for sentence in item.sentences})
    copies = Counter(places)
    stock_copies = MANY * statistics.median(copies.values() or [1])  # a benchmark may be given more than once
    for place, item in enumerate(items):
        sentences = item.sentences
        own = [at for at, each in enumerate(sentences) if each.weight and holders[each.letters] < MANY]
        is_stock = (len(sentences) == 1 and not own) or copies[place] >= stock_copies
        if is_stock and len(item.letters) < SHORT:
            continue
        if _is_telling(sentences):
            yield Wording(place, 0, len(item.letters), sentences[-1].asks)
        core = sentences[own[0] : own[-1] + 1] if own else []
        if 0 < len(core) < len(sentences) and _stands_alone(core) and _is_telling(core):
            yield Wording(place, _size(sentences[: own[0]]), _size(core), core[-1].asks)


def _sentences_of_each(texts: Texts) -> Iterator[list[Sentence]]:
    for first in range(0, len(texts), _BATCH):
        batch = normalize_nfc(texts.slice(first, first + _BATCH))
        cut = [_SENTENCE_END.split(batch[index].decode()) for index in range(len(batch))]
        letters, gaps = letters_of(Texts.of([piece.encode() for pieces in cut for piece in pieces]))
        all_letters, all_gaps = letters.data.tobytes(), gaps.tobytes()
        spans = itertools.pairwise(letters.offsets.tolist())
        for pieces in cut:
            yield [
                Sentence(all_letters[start:end], all_gaps[start:end], _weight(piece), bool(_QUESTION.search(piece)))
                for piece, (start, end) in zip(pieces, spans, strict=False)
                if start < end
            ]


def _weight(sentence: str) -> int:
    if sentence.rstrip().endswith((".", *QUESTION_MARKS)):
        return PROSE_WEIGHT
    if _IMPORT.fullmatch(sentence):
        return IMPORT_WEIGHT
    return CODE_WEIGHT if _CODE.search(sentence) else PROSE_WEIGHT


def _size(sentences: list[Sentence]) -> int:
    return sum([len(sentence.letters) for sentence in sentences])


def _stands_alone(core: list[Sentence]) -> bool:
    """A short remainder that is no question may be a mere choice of answer."""
    return _size(core) >= SHORT or core[-1].asks or core[0].letters.startswith(_QUESTION_WORDS)


def _is_telling(sentences: list[Sentence]) -> bool:
    """Whether a page is unlikely to have these words by chance. Code needs more of them, and imports do not count."""
    letters = b"".join([sentence.letters for sentence in sentences if sentence.weight])
    if len(set(letters).difference(_DIGITS)) < _DIFFERENT_LETTERS or _size(sentences) > LONGEST_WORDING:
        return False
    if len(letters) >= SHORT:
        return True
    prose = [sentence for sentence in sentences if sentence.weight == PROSE_WEIGHT]
    letters = b"".join([sentence.letters for sentence in prose])
    gaps = np.frombuffer(b"".join([sentence.gaps for sentence in prose]), np.uint8)
    starts = np.flatnonzero(gaps & SPACE).tolist()
    words = [letters[start:end] for start, end in itertools.pairwise([*starts, len(letters)])]
    if len(letters) < ANCHOR or _STOCK_WORDS.issuperset(words):
        return False
    count = len(words)
    if (gaps & UNSPACED).any():
        count += sum(byte >= 0x80 for byte in letters) // _UNSPACED_BYTES_PER_WORD
    return count >= (_WORDS if len(letters) < _LETTERS_OF_FEWER_WORDS else _FEWER_WORDS)
