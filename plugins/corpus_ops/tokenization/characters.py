"""What the splits need to know of each character, as `tokenizers` sees it, whatever Python's own tables say."""

import functools
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# A character's kind is a set of these bits. Letters without case, and marks, are both UPPER and LOWER.
UPPER, LOWER, LETTER, NUMBER, SPACE, NEWLINE, SIGN, SEPARATOR = (1 << bit for bit in range(8))
PATTERNS = {
    UPPER: r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]",
    LOWER: r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]",
    LETTER: r"\p{L}",
    NUMBER: r"\p{N}",
    SPACE: r"\s",
    NEWLINE: r"[\r\n]",
    SIGN: r"[^\s\p{L}\p{N}]",
    SEPARATOR: r"[\s\x{1c}-\x{1f}]",  # where str.split() cuts
}
# The library's Digits step knows a later Unicode than its regex engine.
NEWER_NUMBERS = [*range(0x11DE0, 0x11DEA), *range(0x16FF4, 0x16FF7)]
CODE_POINTS = 0x110000
TABLE = Path(__file__).with_name("characters.zlib")


@functools.cache
def character_kinds(newer_numbers: bool = False) -> NDArray[np.uint8]:
    """The kind of each code point."""
    kinds = np.frombuffer(bytearray(zlib.decompress(TABLE.read_bytes(), bufsize=CODE_POINTS)), np.uint8)
    if newer_numbers:
        kinds[NEWER_NUMBERS] = NUMBER
    return kinds


def ask_library() -> NDArray[np.uint8]:
    """The table, made anew. `python -m corpus_ops.tokenization.characters` saves it."""
    from tokenizers import Regex
    from tokenizers.normalizers import Replace

    everything = "".join(chr(code) for code in range(CODE_POINTS) if not 0xD800 <= code <= 0xDFFF)
    kinds = np.zeros(CODE_POINTS, np.uint8)
    for bit, pattern in PATTERNS.items():
        members = Replace(Regex(f"[^{pattern}]+"), "").normalize_str(everything)
        kinds[list(map(ord, members))] |= bit
    return kinds


if __name__ == "__main__":
    TABLE.write_bytes(zlib.compress(ask_library().tobytes(), 9))
