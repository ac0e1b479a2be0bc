"""Writes plugins/corpus_ops/similarity/plain_forms.json. Run it on Python 3.11, which has Unicode 14.

Stored signatures depend on `punctuation`, `symbol`, `space` and `lower`: a change to those means that
they must be made again.
"""

import json
import string
import sys
import unicodedata
from pathlib import Path

UNICODE = "14.0.0"
CHARACTERS = [chr(code) for code in range(0x110000)]
HANGUL_VOWELS_AND_FINALS = {chr(code) for code in (*range(0x1161, 0x1176), *range(0x11A8, 0x11C3))}
# The joiner and the selectors within emoji, and the blocks where later versions of Unicode put new ones.
EMOJI_PARTS = {chr(code) for code in (0x200D, 0x20E3, 0xFE0E, 0xFE0F, *range(0x1F000, 0x1FC00))}


def ranges(test) -> list[list[int]]:
    """The [start, stop) ranges of the code points that pass."""
    found: list[list[int]] = []
    for code in map(ord, filter(test, CHARACTERS)):
        if found and found[-1][1] == code:
            found[-1][1] += 1
        else:
            found.append([code, code + 1])
    return found


def composes_backwards() -> set[str]:
    splits = {character: unicodedata.decomposition(character).split() for character in CHARACTERS}
    return HANGUL_VOWELS_AND_FINALS | {
        chr(int(parts[1], 16))
        for character, parts in splits.items()
        if len(parts) == 2 and not parts[0].startswith("<") and unicodedata.is_normalized("NFC", character)
    }


def table() -> dict[str, object]:
    # One character for one, and the same wherever it stands in a word.
    lower = {character: character.lower()[0] for character in CHARACTERS} | {"ς": "σ"}
    second_parts = composes_backwards()
    return {
        "unicode": unicodedata.unidata_version,
        "punctuation": ranges(lambda c: c in string.punctuation or unicodedata.category(c).startswith("P")),
        "symbol": ranges(lambda c: c in EMOJI_PARTS or unicodedata.category(c).startswith("S")),
        "space": ranges(str.isspace),
        "lower": [[ord(upper), ord(small)] for upper, small in lower.items() if upper != small],
        "combining": ranges(unicodedata.combining),
        # Unassigned code points count, since a newer Python may know better.
        "unstable": ranges(
            lambda c: c in second_parts or not unicodedata.is_normalized("NFC", c) or unicodedata.category(c) == "Cn"
        ),
    }


if __name__ == "__main__":
    if unicodedata.unidata_version != UNICODE:
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}, not {UNICODE}")
    lines = [f'"{name}":{json.dumps(value, separators=(",", ":"))}' for name, value in table().items()]
    target = Path(__file__).parents[1] / "plugins/corpus_ops/similarity/plain_forms.json"
    target.write_text("{\n" + ",\n".join(lines) + "\n}\n")
