"""A page as UTF-8, by its declared charset unless its bytes speak against that."""

import codecs
import re
from contextlib import suppress

from resiliparse.parse.encoding import detect_encoding, map_encoding_to_html5

# Browsers read these labels as the wider charsets that grew out of them.
_WIDER = {"shift_jis": "cp932", "euc_kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs", "iso8859-11": "cp874"}
_UNKNOWN_TO_THE_LIBRARY = {"x-mac-cyrillic": "mac_cyrillic", "x-mac-ukrainian": "mac_cyrillic"}
_LABEL = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""")
_REPLACEMENT = "\ufffd"


def charset_in(content_type: str) -> str | None:
    """Python's name for the charset that a Content-Type declares."""
    label = _LABEL.search(content_type)
    if not label:
        return None
    return _UNKNOWN_TO_THE_LIBRARY.get(label[1]) or map_encoding_to_html5(label[1], fallback_utf8=False)


def page_as_utf8(page: bytes, charset: str | None) -> bytes:
    """`charset` came with the page. Without one, the page's `<meta>` or the library's guess holds."""
    if page.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return page.decode("utf-16", "replace").encode()
    page = page.removeprefix(codecs.BOM_UTF8)
    if charset and charset.startswith("utf-16") and b"\0" in page[:64]:
        return page.decode(charset, "replace").encode()
    # Text in another charset is valid UTF-8 only if it is ASCII, or ISO-2022 with its escapes.
    if b"\x1b" not in page or not page.isascii():
        with suppress(UnicodeDecodeError):
            page.decode()
            return page
        if _is_mostly_utf8(text := page.decode(errors="replace")):
            return text.removesuffix(_REPLACEMENT).encode()  # crawlers cut long pages within a character
    if not charset or charset.startswith("utf"):
        charset = detect_encoding(page, from_html_meta=True)
    if not charset or charset.startswith("utf"):
        charset = detect_encoding(page) or "cp1252"
    return page.decode(_WIDER.get(charset, charset), "replace").encode()


def _is_mostly_utf8(text: str) -> bool:
    broken = text.count(_REPLACEMENT, 0, -1)
    return len(text) - len(text.encode("ascii", "ignore")) > 2 * broken
