"""Sorts a corpus's documents into prose, code and CJK."""

import random
import re
from pathlib import Path

from measuring import documents

_CJK = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")


def kind_of(text: str) -> str:
    if text.count(";\n") > text.count("\n") / 10:
        return "code"
    return "CJK" if len(_CJK.findall(text[:2000])) > len(text[:2000]) / 5 else "prose"


def texts_by_kind(corpus: Path, megabytes: float) -> dict[str, list[str]]:
    """A seeded sample of about that size of each kind, or all that there is."""
    texts = list(documents(corpus))
    random.Random(0).shuffle(texts)
    kinds: dict[str, list[str]] = {"prose": [], "code": [], "CJK": []}
    sizes = dict.fromkeys(kinds, 0)
    for text in texts:
        kind = kind_of(text)
        if sizes[kind] < megabytes * 1e6:
            kinds[kind].append(text)
            sizes[kind] += len(text.encode())
    return {kind: texts for kind, texts in kinds.items() if texts}
