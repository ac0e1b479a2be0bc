"""Which files a source's `exclude` patterns leave out."""

import functools
import re

EXCLUDED = "excluded by the recipe"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_excluded(address: str, base: str, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern matches the end of the address, or of a folder that holds it and lies below `base`."""
    if not patterns:
        return False
    if address in patterns:
        return True
    matcher = _compile(patterns)
    ends = [found.start() for found in re.finditer("[/?#]|$", address) if found.start() > len(base)]
    return any(matcher.search(address, 0, end) for end in ends)


@functools.cache
def _compile(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(_translate, patterns)), re.DOTALL)


def _translate(pattern: str) -> str:
    start = "^" if pattern.startswith("/") else "(?:^|/)"
    pieces = re.split(r"(\*\*/?|\*|\?|\[!?[\w-]+\])", pattern.removeprefix("./").rstrip("/"))
    for number, piece in enumerate(pieces):
        is_wildcard = number % 2
        pieces[number] = _WILDCARDS.get(piece, piece.replace("[!", "[^")) if is_wildcard else re.escape(piece)
    return rf"{start}{''.join(pieces)}\Z"
