"""Numbers and names as a reader wants them."""

import json
from typing import Any

PAGE_REASONS = {
    "bad_status": "a response whose status is not 200",
    "not_html": "a response that is not HTML",
    "too_large": "a page past the limits of size",
    "too_nested": "a page whose elements are nested too deeply",
    "parser_crashed": "a page on which the extractor crashed",
    "no_main_text": "a page without main text",
}
REASONS = {
    **PAGE_REASONS,
    "rejected": "broken rows, kept aside",
    "empty": "no text but whitespace",
    "short": "below clean.min_chars",
    "blocked": "on the blocklist, or nearly such a text",
    "duplicate": "the same text came earlier",
    "near_duplicate": "nearly the same text came earlier",
    "downsampled": "left out by a weight below 1",
}
STAGES = {  # in the order in which they run, which a manifest's sorted keys lose
    "download": "Download",
    "curate": "Curate",
    "dedup": "Dedup",
    "shuffle": "Shuffle",
    "train_tokenizer": "Train tokenizer",
    "tokenize": "Tokenize",
    "publish": "Publish",
}
# Browsers hide or drop control characters, so each is shown as its Unicode picture.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"} | {0x7F: 0x2421}


def brief(count: float) -> str:
    """Three digits at most: 950, 1.2k, 26.3B."""
    rounded = float(f"{count:.3g}")
    thousands = min((len(f"{rounded:.0f}") - 1) // 3, 4)
    return f"{rounded / 1000**thousands:g}{' kMBT'[thousands]}".strip()


def percent(part: float, whole: float) -> str:
    """Rounding never turns a few into none, or nearly all into all."""
    if not whole or not part:
        return "0%"
    share = 100 * part / whole
    return "100%" if part == whole else "<0.1%" if share < 0.1 else ">99.9%" if share > 99.9 else f"{share:.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{2 if seconds < 10 else 1}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def drop_name(date: str) -> str:
    return date or "undated"


def visible(text: str) -> str:
    return text.translate(_PICTURES)


def setting(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
