"""The split patterns, matched a character at a time. These rules are the definition; `split_masks` is their shortcut.

Every helper looks at the text `data[:stop]` from `at` on, and returns where its match ends.
"""

from numba import int64

from corpus_ops.jit import helper
from corpus_ops.jit.intrinsics import bytes_equal, load, trailing_zeros
from corpus_ops.tokenization.arrays import Bytes
from corpus_ops.tokenization.characters import (
    CODE_POINTS,
    LETTER,
    LOWER,
    NEWLINE,
    NUMBER,
    SEPARATOR,
    SIGN,
    SPACE,
    UPPER,
)

# LONE_DIGITS is gpt2 after a cut on both sides of each digit, so `split <= GPT2` stands for both.
LONE_DIGITS, GPT2, LLAMA3, O200K, WHITESPACE = range(5)
BLANK, APOSTROPHE, SLASH = b" '/"
_S, _T, _M, _D, _R, _V, _L, _E = b"stmdrvle"
_LONG_S = 0xC5BF  # U+017F in UTF-8, which matches `s` where case is ignored


@helper
def character(data: Bytes, at: int, stop: int, kinds: Bytes) -> tuple[int, int]:
    """The kind of the character at `at`, and its end. At the end of the text the kind is 0."""
    if at >= stop:
        return 0, at
    code = int64(load(data, at))
    end = at + 1
    if code >= 0xC0:
        size = 2 + (code >= 0xE0) + (code >= 0xF0)
        code &= 0x7F >> size
        while end < min(at + size, stop):
            code = code << 6 | load(data, end) & 0x3F
            end += 1
    return int64(load(kinds, min(code, CODE_POINTS - 1))), end


@helper
def _run(data: Bytes, at: int, stop: int, kinds: Bytes, wanted: int, noted: int) -> tuple[int, int, int]:
    """The end of a run of `wanted` characters, the start of its last one, and the end of its last `noted` one or 0."""
    last = at
    noted_end = 0
    while True:
        kind, end = character(data, at, stop, kinds)
        if not kind & wanted:
            return at, last, noted_end
        if kind & noted:
            noted_end = end
        last = at
        at = end


@helper
def contraction(data: Bytes, at: int, stop: int, split: int) -> int:
    """`'s|'t|'re|'ve|'m|'ll|'d`, in either case except under gpt2. Without a match, `at`."""
    if at + 1 >= stop or load(data, at) != APOSTROPHE:
        return at
    to_lower = 0 if split <= GPT2 else 0x20
    first, second = load(data, at + 1), load(data, at + 2) if at + 2 < stop else 0
    if to_lower and first << 8 | second == _LONG_S:
        return at + 3
    first, second = first | to_lower, second | to_lower
    if (first == _S) | (first == _T) | (first == _M) | (first == _D):
        return at + 2
    if ((first == _R) | (first == _V)) & (second == _E) | (first == _L) & (second == _L):
        return at + 3
    return at


@helper
def _whitespace(data: Bytes, at: int, stop: int, kinds: Bytes, split: int) -> int:
    r"""`\s*[\r\n]+|\s+(?!\S)|\s+`; gpt2 lacks the first choice."""
    skipped = at
    while skipped + 32 <= stop:  # aligned tables hold long runs of blanks
        blanks = trailing_zeros(~bytes_equal(data, skipped, 32, BLANK))
        skipped += blanks
        if blanks < 32:
            break
    end, last, line_end = _run(data, max(at, skipped - 1), stop, kinds, SPACE, NEWLINE)
    if line_end and split > GPT2:
        return line_end
    follower = character(data, end, stop, kinds)[0]
    return last if at < last and follower and not (split == LONE_DIGITS and follower & NUMBER) else end


@helper
def _cased_word(data: Bytes, at: int, stop: int, kinds: Bytes, split: int) -> int:
    """`UPPER*LOWER+|UPPER+LOWER*`, then a contraction if there is one."""
    upper_end, _, caseless_end = _run(data, at, stop, kinds, UPPER, LOWER)
    end = _run(data, upper_end, stop, kinds, LOWER, LOWER)[0]
    if end == upper_end and caseless_end:
        end = caseless_end
    return contraction(data, end, stop, split)


@helper
def word_end(data: Bytes, at: int, stop: int, kinds: Bytes, split: int) -> int:
    """The end of the word that starts at `at`."""
    kind, second = character(data, at, stop, kinds)
    next_kind = character(data, second, stop, kinds)[0]
    if split == LONE_DIGITS and (kind | next_kind) & NUMBER:
        return second
    end = contraction(data, at, stop, split)
    if split != O200K and end > at:
        return end

    # One character may lead a word: a blank under gpt2, and for signs; else any but a newline or a number.
    letters = UPPER | LOWER if split == O200K else LETTER
    if not kind & letters:
        leads_letters = split > GPT2 and next_kind & letters and not kind & (NEWLINE | NUMBER)
        followers = LETTER | NUMBER | SIGN if split <= GPT2 else SIGN
        if leads_letters or (load(data, at) == BLANK and next_kind & followers):
            kind = next_kind
            at = second

    if kind & SPACE:
        return _whitespace(data, at, stop, kinds, split)
    if split == O200K and kind & letters:
        return _cased_word(data, at, stop, kinds, split)
    if split > GPT2 and kind & NUMBER:
        if not next_kind & NUMBER:
            return second
        third = character(data, second, stop, kinds)[1]
        kind, end = character(data, third, stop, kinds)
        return end if kind & NUMBER else third
    end = _run(data, at, stop, kinds, kind & (LETTER | NUMBER | SIGN), kind)[0]
    if split > GPT2 and kind & SIGN:
        while end < stop and (_is_newline(load(data, end)) or (split == O200K and load(data, end) == SLASH)):
            end += 1
    return max(end, second)


@helper
def _is_newline(byte: int) -> bool:
    return (byte == 10) | (byte == 13)


@helper
def field_end(data: Bytes, at: int, stop: int, kinds: Bytes) -> int:
    """The end of a run of separators, or of other characters."""
    kind, end = character(data, at, stop, kinds)
    while end < stop:
        next_kind, after = character(data, end, stop, kinds)
        if (kind ^ next_kind) & SEPARATOR:
            break
        end = after
    return end
