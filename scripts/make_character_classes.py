"""Writes plugins/corpus_ops/steps/quality/character_classes.zlib. Run it on Python 3.11, which has Unicode 14.

A change to the table changes which documents the quality rules keep.
"""

import string
import sys
import unicodedata
import zlib

import numpy as np
import regex

from corpus_ops.steps.quality import character_classes as classes

UNICODE = "14.0.0"
CLINGING = "-/@\\|^~+¶•"  # signs that stay on a word, as in a path or an option
IS_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}").match


def class_of(character: str) -> int:
    category = unicodedata.category(character)
    punctuation = character in string.punctuation or category[0] == "P"
    holds = {
        classes.SPACE: character.isspace(),
        classes.LINE_BREAK: character.splitlines() == [""],
        classes.LETTER: category[0] == "L",
        classes.DIGIT: category == "Nd",
        classes.ALPHANUMERIC: category[0] in "LNM",
        classes.MEANINGFUL: not punctuation and category != "Cc",
        classes.MARK: (punctuation or category in ("Sc", "So")) and character not in CLINGING,
        classes.SEPARATOR: character in "-–—,:/=<>~",
        classes.APOSTROPHE: character in "'’",
        classes.ELLIPSIS: character == "…",
        classes.BULLET: character in "•-",
        classes.SENTENCE_END: punctuation and IS_SENTENCE_END(character),
        classes.CLOSING: character in "\"'" or category in ("Pe", "Pf"),
        classes.DOT: character == ".",
        classes.HYPHEN: character == "-",
    }
    return sum(bit for bit, held in holds.items() if held)


if __name__ == "__main__":
    if unicodedata.unidata_version != UNICODE:
        sys.exit(f"this Python has Unicode {unicodedata.unidata_version}, not {UNICODE}")
    table = np.array([class_of(chr(code)) for code in range(0x110000)], np.uint16)
    classes.TABLE.write_bytes(zlib.compress(table.tobytes(), 9))
