import hashlib
import random
import sysconfig
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_ops.similarity import near
from corpus_ops.similarity.minhash import signatures
from corpus_ops.similarity.near import NearMatcher
from corpus_ops.similarity.sign_texts import made_of_signs
from corpus_ops.similarity.signature import BAND_BYTES, SIGNATURE_BYTES, estimated_similarity
from support.plain_text import grams, jaccard, plain, texts_of

PROSE = " ".join(" ".join(topics.values()).split())


def sign(*strings):
    return signatures(texts_of(strings))


def winners_of(rows, judged_at_once=1 << 30, streamed_at_once=1 << 30, similarity=0.8):
    positions = np.arange(len(rows))
    winners = []
    for first in range(0, len(rows), judged_at_once):
        last = min(first + judged_at_once, len(rows))
        matcher = NearMatcher(rows[first:last], positions[first:last], similarity)
        for start in range(0, last, streamed_at_once):
            chunk = slice(start, min(start + streamed_at_once, last))
            matcher.compare(rows[chunk], positions[chunk])
        winners += matcher.winners.tolist()
    return winners


def slow_winners(rows):
    bands = rows[:, :BAND_BYTES].view(np.uint32)
    bins = np.hstack([rows[:, BAND_BYTES:] >> shift & 3 for shift in (0, 2, 4, 6)])
    seen, winners = Counter(), np.full(len(rows), -1)
    for position in range(len(rows)):
        seen.update(enumerate(bands[position]))
        may_win = [seen[key] <= near.WINNERS_PER_BAND for key in enumerate(bands[position])]
        shares_band = ((bands == bands[position]) & may_win).any(axis=1)
        similar = (bins != bins[position]).sum(axis=1) <= 38  # of 256 bins, 3/4 * (1 - 0.8)
        winners[shares_band & similar & (winners < 0) & (np.arange(len(rows)) > position)] = position
    return winners.tolist()


def without_spaces(text):
    """The same statistics in ideographs: one for every two characters."""
    return "".join(chr(0x4E00 + (ord(a) * 128 + ord(b)) % 20000) for a, b in zip(text[::2], text[1::2], strict=False))


def edited_to(text, similarity, rng):
    """`text` with pieces replaced, dropped and added until its exact similarity is just `similarity`; else None."""
    original, edited, now = grams(text), text, 1.0
    for _ in range(40):
        if abs(now - similarity) <= 0.01:
            return edited
        trial, size = edited, max(int((now - similarity) * len(original) / 8), 1)
        for _ in range(rng.randint(1, 1 + size // 10) if size < 40 else 4):
            at, source = rng.randrange(len(trial)), rng.randrange(len(text))
            trial = trial[:at] + text[source : source + rng.randint(0, size)][::-1] + trial[at + rng.randint(0, size) :]
        if (reached := jaccard(original, grams(trial))) >= similarity - 0.01:
            edited, now = trial, reached
    return None


def is_ordinary(text):
    return len(plain(text)) > 30 and not made_of_signs(texts_of([text]))[0]


@pytest.fixture(scope="module")
def sources():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-f]*.py"))
    return {"prose": PROSE, "code": "".join(file.read_text() for file in files), "cjk": without_spaces(PROSE)}


@pytest.mark.parametrize("kind", ["prose", "code", "cjk"])
@pytest.mark.parametrize(("similarity", "least", "most"), [(0.9, 0.98, 1), (0.8, 0.3, 0.7), (0.6, 0, 0.005)])
def test_share_found_at_an_exact_similarity(sources, kind, similarity, least, most):
    rng, source, found = random.Random(0), sources[kind], []
    while len(found) < 200:
        start = rng.randrange(len(source) - 2000)
        text = source[start : start + rng.choice([80, 300, 600, 1500])]
        if is_ordinary(text) and (edited := edited_to(text, similarity, rng)):
            found.append(winners_of(sign(text, edited)) == [-1, 0])
    assert least <= np.mean(found) <= most


@pytest.mark.parametrize("exact", [0.7, 0.8, 0.9])
def test_the_estimate_and_other_thresholds(exact):
    rng = random.Random(0)
    texts = [PROSE[start : start + 1000] for start in range(0, 100_000, 1000)]
    pairs = [sign(text, edited) for text in filter(is_ordinary, texts) if (edited := edited_to(text, exact, rng))]
    estimates = np.array([estimated_similarity(one, other.tobytes()) for one, other in pairs])
    assert np.median(estimates) == pytest.approx(exact, abs=0.015)
    for threshold in (0.75, 0.85, 0.95):
        found = np.array([winners_of(rows, similarity=threshold) == [-1, 0] for rows in pairs])
        assert not found[estimates < threshold].any()
        assert exact < threshold or found[estimates >= threshold].mean() >= 0.9


@pytest.mark.parametrize("similarity", [0, 80, float("nan")])
def test_a_threshold_that_is_no_similarity(similarity):
    with pytest.raises(ValueError, match="above 0 and at most 1"):
        NearMatcher(sign(), np.arange(0), similarity)


def test_signatures_never_change():
    rows = sign("", "short", "The quick brown fox, İSTANBUL ΟΔΟΣ 你好，世界。😀", " ".join(map(str, range(5000))))
    assert hashlib.sha256(rows.tobytes()).hexdigest()[:16] == "718d1e2e3b6eee46"


@given(st.text("abΣςÉ語𠀀 \n.。", min_size=30), st.integers(4070, 4100))
def test_a_signature_depends_only_on_the_set_of_grams(text, run):
    # The long run puts the end of a block anywhere in the text, and adds no gram to the short one.
    rows = sign("x" * run + text, "unrelated text in between", plain("x" * 13 + text))
    assert (rows[0] == rows[2]).all()


def test_a_long_text_counts_to_its_end():
    head = PROSE[:20_000]
    assert winners_of(sign(head, head + PROSE[-40_000:], head.upper() + " the end")) == [-1, -1, 0]


def test_very_short_texts_match_only_themselves():
    strings = ["", " ", "?", "!", "C", "C++", "c#", "1.5", "15", "twelve chars", "Twelve chars", "." * 99, "-" * 99]
    strings += [str(number) for number in range(100, 20_000)]
    assert winners_of(sign(*strings, "C++")) == [-1] * len(strings) + [5]


def test_texts_of_one_or_two_grams_do_not_match_by_accident():
    strings = [f"order {number:07}{tail}" for number in range(3000) for tail in ("", "a", "b")]
    assert set(winners_of(sign(*strings))) == {-1}


@pytest.mark.parametrize(("judged", "streamed"), [(1000, 1000), (1, 1000), (77, 1), (300, 33)])
def test_winners_equal_the_oracles_in_any_chunking(judged, streamed):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 256, (900, SIGNATURE_BYTES), np.uint8)
    for row in range(1, len(rows)):
        inherited = rng.random(SIGNATURE_BYTES) < rng.uniform(0.7, 0.9)
        rows[row, inherited] = rows[rng.integers(row), inherited]
    rows[::2, :60] = rows[0, :60]  # boilerplate, in more documents than may win through it
    expected = slow_winners(rows)
    assert 100 < expected.count(-1) < 800
    assert winners_of(rows, judged, streamed) == expected


def test_positions_may_have_gaps_and_arrays_may_be_read_only():
    rows = np.frombuffer(sign(PROSE[:900], PROSE[2000:3000], PROSE[:910]).tobytes(), np.uint8).reshape(3, -1)
    positions = np.array([7, 1 << 40, 1 << 41])
    matcher = NearMatcher(rows[1:], positions[1:])
    matcher.compare(rows, positions)
    assert matcher.winners.tolist() == [-1, 7]


def test_nothing_to_judge():
    matcher = NearMatcher(sign(), np.arange(0))
    matcher.compare(sign("one"), np.arange(1))
    assert matcher.winners.tolist() == []


def test_100_000_near_copies_lose_to_the_first():
    assert winners_of(sign(*(f"{PROSE[:400]} {number}" for number in range(100_000)))) == [-1] + [0] * 99_999


def test_shared_boilerplate_neither_drops_pages_nor_hides_their_copies():
    rng = random.Random(0)
    pages = [PROSE[:810] + rng.randbytes(100).hex() for _ in range(20_000)]
    copies = [page[:-44] + rng.randbytes(22).hex() for page in pages[-1000:]]
    assert jaccard(grams(pages[0]), grams(pages[1])) == pytest.approx(0.6, abs=0.02)
    assert jaccard(grams(pages[-1]), grams(copies[-1])) == pytest.approx(0.9, abs=0.02)
    winners = np.array(winners_of(sign(*pages, *copies)))
    assert np.mean(winners[:20_000] >= 0) <= 0.005
    assert np.mean(winners[20_000:] == np.arange(19_000, 20_000)) >= 0.98
