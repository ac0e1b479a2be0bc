"""What the HTML standard says of each element, as far as it decides how deeply a page nests."""

import numpy as np
from numba import int64

from corpus_ops.jit import helper

VOID = 1 << 0  # it holds nothing, or cannot hold its like
RAW_TEXT = 1 << 1  # it holds no tags
BLOCK = 1 << 2  # the end tag of an inline element does not reach past it
SCOPE = 1 << 3  # no end tag reaches past it, but those of a table
TABLE = 1 << 4
TABLE_PART = 1 << 5
ITEM = 1 << 6
HOLDS_ITEMS = 1 << 7  # an item inside it does not end one outside
ENDS_ITS_LIKE = 1 << 8
FORMATTING = 1 << 9  # it opens again if another element's end closes it
FOREIGN = 1 << 10  # inside it, `/>` ends an element
OPTION = 1 << 11
NAME_BYTES = 8

_KINDS = {
    VOID: "area base basefont bgsound body br col colgroup embed form frame head hr html image img input keygen link "
    "meta param rp rt source track wbr",
    VOID | OPTION: "option",
    RAW_TEXT: "iframe noembed noframes script style textarea title xmp",
    BLOCK: "address div",
    BLOCK | ENDS_ITS_LIKE: "p",
    BLOCK | HOLDS_ITEMS: "article aside blockquote center details dir dl fieldset figcaption figure footer h1 h2 h3 h4 "
    "h5 h6 header hgroup listing main menu nav ol pre search section summary ul",
    BLOCK | HOLDS_ITEMS | ITEM | ENDS_ITS_LIKE: "dd dt li",
    BLOCK | HOLDS_ITEMS | SCOPE: "applet marquee object template",
    BLOCK | HOLDS_ITEMS | SCOPE | TABLE: "table",
    BLOCK | HOLDS_ITEMS | SCOPE | TABLE_PART | ENDS_ITS_LIKE: "caption tbody td tfoot th thead tr",
    ENDS_ITS_LIKE: "optgroup select",
    FORMATTING: "b big code em font i s small strike strong tt u",
    FORMATTING | ENDS_ITS_LIKE: "a nobr",
    FOREIGN: "math svg",
}
# Either tag of such a pair ends the other's element.
_ALIKE = {"th": "td", "dt": "dd", "thead": "tbody", "tfoot": "tbody"} | {f"h{level}": "h1" for level in range(2, 7)}
_SLOTS = 509


def packed(name: str) -> int:
    """The start of a name as a number."""
    return int.from_bytes(name.encode()[:NAME_BYTES], "big")


def _table() -> np.ndarray:
    table = np.zeros((_SLOTS, 3), np.int64)
    for kind, names in _KINDS.items():
        for name in names.split():
            slot = packed(name) % _SLOTS
            while table[slot, 0]:
                slot = (slot + 1) % _SLOTS
            table[slot] = packed(name), packed(_ALIKE.get(name, name)), kind
    return table


_TABLE = _table()


@helper
def look_up(name: int) -> tuple[int, int]:
    """The name under which the element is ended, and its kind."""
    slot = name % _SLOTS
    while _TABLE[slot, 0] != 0:
        if _TABLE[slot, 0] == name:
            return _TABLE[slot, 1], _TABLE[slot, 2]
        slot = (slot + 1) % _SLOTS
    return name, int64(0)
