"""The one spelling of an address: its host, then its path and query, as in `example.com/a/b?c=d`."""

import contextlib
import ipaddress
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from corpus_ops.errors import InputError

LONGEST_LINE = 1 << 16
_LONGEST_HOST = 1024  # as written, with escapes
_LONGEST_LABEL = 63
_BLOCK = 1 << 18
_PARTS = re.compile(
    r"""(?:[a-zA-Z][a-zA-Z0-9+.-]*+:[/\\]{2} | //)? (?>[^/\\?#]*@)?
    (?P<host> \[[^\]/]*\] | [^/\\?#:]*+) (?::[0-9]*+)? (?P<path> [/\\][^?#]*+)? (?P<query> \?[^#]*+)? (?:\#.*)?""",
    re.VERBOSE | re.DOTALL,
)
_HOST = re.compile(r"[a-z0-9_.~+&%-]+|\[[0-9a-f:]+\]")
_ESCAPED_MARK = re.compile("(%(?:2f|3f|26|23|25))", re.IGNORECASE)  # these would mean something else unescaped
_COMMENT = re.compile(r"(?:^|\s)#.*")
# Nearly all lines of a large list only need trimming. The groups are such a line's entry, and any other line.
_LINE = re.compile(
    rb"""^(?: (?:(?:0\.0\.0\.0|127\.0\.0\.1)[\ \t](?!.*/) | https?:// | \*\.)?+ (?:www\.)?+ (?!www\.)
    ([a-z0-9_-]{1,63}+ (?:\.[a-z0-9_-]{1,63}+){1,9}+ (?:/[\w.~=+-]++)*+) /? | (.+) )$""",
    re.VERBOSE | re.MULTILINE,
)


def spell(address: str) -> str | None:
    """None if it has no host."""
    parts = _PARTS.fullmatch(address.strip())
    if parts is None or not (host := _spell_host(parts["host"])):
        return None
    path, query = (parts["path"] or "").replace("\\", "/").rstrip("/"), (parts["query"] or "").rstrip("?")
    return host + _unescape(path + query)


def entries_of(chunks: Iterable[bytes], name: str) -> Iterator[list[bytes]]:
    """The spelled entries of a list, some thousands at a time."""
    lines_before = 0
    for block in _whole_lines(chunks, name):
        lines = _LINE.findall(block)
        entries = [entry for entry, _ in lines if entry]
        for line in [line for _, line in lines if line]:
            try:
                entries += [entry.encode() for entry in _entries_on(line.decode())]
            except ValueError as error:
                number = lines_before + block.split(b"\n").index(line) + 1
                cause = "is not UTF-8" if isinstance(error, UnicodeDecodeError) else "is not a domain or an address"
                raise InputError(f"{name}: line {number:,} {cause}: {line[:80]!r}") from None
        lines_before += block.count(b"\n")
        yield entries


def _whole_lines(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Blocks of lines that end in a line feed alone."""
    rest = b""
    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK):
            rest += chunk[start : start + _BLOCK]
            cut = max(rest.rfind(b"\n"), rest.rfind(b"\r", 0, -1)) + 1  # a last CR may be half of a CRLF
            if len(rest) - cut > LONGEST_LINE:
                raise InputError(f"{name} has a line of over {LONGEST_LINE:,} bytes: it should have one entry a line")
            if cut:
                yield rest[:cut].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                rest = rest[cut:]
    yield rest.rstrip(b"\r")


def _entries_on(line: str) -> Iterator[str]:
    line = _COMMENT.sub("", line.lstrip("\ufeff")).strip()
    first, *others = line.split() or [""]
    if others and "/" not in first:
        ipaddress.ip_address(first)  # a line of a hosts file, in which names without a dot are the machine's own
        addresses = [host for host in others if "." in host]
    else:
        addresses = [line] if line else []
    for address in addresses:
        entry = spell(f"[{address}]" if _is_bare_ipv6(address) else address)
        if entry is None or not _HOST.fullmatch(re.split("[/?]", entry, maxsplit=1)[0]):
            raise ValueError(address)
        yield entry


def _is_bare_ipv6(address: str) -> bool:
    return address.count(":") > 1 and not address.strip("0123456789abcdefABCDEF:")


def _spell_host(host: str) -> str:
    host = unquote(host[-_LONGEST_HOST:])
    if host.startswith("["):
        with contextlib.suppress(ValueError):
            return f"[{ipaddress.IPv6Address(host[1:-1]).exploded}]"
    if not host.isascii():
        labels = unicodedata.normalize("NFKC", host).replace("。", ".").split(".")
        host = ".".join(map(_ascii_label, labels))
    host = host.lower().removeprefix("*.").strip(".")
    while host.startswith("www.") and host.count(".") > 1:
        host = host.removeprefix("www.")
    return host


def _ascii_label(label: str) -> str:
    """As browsers have it. Python's `idna` codec follows older rules, under which faß.de and fass.de are one."""
    label = "".join(character.lower() for character in label if unicodedata.category(character) != "Cf")
    if label.isascii() or len(label) > _LONGEST_LABEL:  # encoding takes quadratic time
        return label
    return "xn--" + label.encode("punycode").decode()


def _unescape(path: str) -> str:
    if "%" not in path:
        return path
    pieces = _ESCAPED_MARK.split(path)
    return "".join(
        piece.upper() if index % 2 else unquote(piece, errors="backslashreplace") for index, piece in enumerate(pieces)
    )
