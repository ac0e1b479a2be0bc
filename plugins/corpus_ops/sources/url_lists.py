"""Sources that are a file of addresses, one per line, and the names of files that only an address describes."""

import io
import os
import posixpath
import re
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urljoin

import msgspec

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.compression import compression_of
from corpus_ops.basics.redaction import fingerprint, is_http, redact
from corpus_ops.basics.sizes import format_size
from corpus_ops.errors import InputError
from corpus_ops.formats.clutter import clutter_reason
from corpus_ops.formats.decompression import decompressed
from corpus_ops.formats.detection import format_of
from corpus_ops.recipe import Source
from corpus_ops.recipe.reading import is_path_list
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.excluding import EXCLUDED, is_excluded
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import UNDATED, Listing, SourceFile
from corpus_ops.sources.identity import variant_of
from corpus_ops.sources.transfer import Missing, Patience

_LARGEST_LIST = 100_000_000
_CRAWL_FOLDER = "crawl-data/"
_COMMON_CRAWL = "https://data.commoncrawl.org/"


def file_name_in(uri: str) -> str:
    """The last part of the path, or of a query value where only that tells a format: `/get?file=a.jsonl`."""
    if not is_http(uri):
        return redact(uri).rpartition("/")[2]
    address, _, query = redact(uri).partition("?")
    paths = [unquote("/".join(address.split("/")[3:])), *(value for _, value in parse_qsl(query))]
    names = [path.rpartition("/")[2] for path in paths]
    # A page such as `/download.html?file=a.jsonl` only hands the file over.
    with_format = sorted(filter(format_of, names), key=lambda name: format_of(name) == "html")
    return next(iter(with_format), names[0] if names[0].strip(".") else "index")


def expand_lists(lists: Listing, source: Source, credentials: Credentials | None, patience: Patience) -> Listing:
    """The files that `lists` name. Each belongs to the drop of its list."""
    listing = msgspec.structs.replace(lists, files=[])
    named: dict[tuple[str, str], str] = {}
    for file in lists.files:
        try:
            named |= {(file.drop, uri): file.uri for uri in _addresses(file, source, credentials, patience)}
        except Missing:
            listing.passed_over.append((redact(file.uri), "the list of URLs is not there"))
            if file.drop == UNDATED:
                listing.missing.append(redact(file.uri))
        except InputError as error:
            if file.drop == UNDATED:
                raise
            listing.broken[file.drop] = str(error)
    files = []
    for (drop, uri), list_uri in named.items():
        name = file_name_in(uri)
        variant = variant_of(uri, from_list=True)
        file = SourceFile(drop, posixpath.join(_folder_name(uri), name), uri, listed_in=list_uri, variant=variant)
        if is_excluded(file.address, "", source.exclude):
            listing.passed_over.append((redact(uri), EXCLUDED))
        elif reason := clutter_reason(name, is_folder=False):
            listing.passed_over.append((redact(uri), reason))
        elif drop not in listing.broken:
            files.append(file)
    # Even addresses that differ only in their signature may be different files, and none may be lost.
    name_uses = Counter((file.drop, file.name) for file in files)
    address_uses = Counter((file.drop, file.address) for file in files)
    for file in files:
        if name_uses[file.drop, file.name] > 1:
            variant = file.variant if address_uses[file.drop, file.address] == 1 else fingerprint(file.uri)
            file = msgspec.structs.replace(file, name=f"{fingerprint(file.uri)}/{file.name}", variant=variant)
        listing.files.append(file)
    return listing


def _folder_name(uri: str) -> str:
    public = redact(uri)
    address, _, query = public.partition("?") if is_http(uri) else (public, "", "")
    parts = address.split("://")[-1].split("/")[:-1]
    if query:
        parts.append(fingerprint(public))
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _addresses(file: SourceFile, source: Source, credentials: Credentials | None, patience: Patience) -> list[str]:
    addresses = []
    for number, line in enumerate(_read(file, source, credentials, patience).splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            try:
                addresses.append(_resolve(line, file.uri))
            except ValueError as error:
                problem = error if isinstance(error, InputError) else "this is no address"
                raise InputError(f"{redact(file.uri)}, line {number}: {problem}") from None
    return addresses


def _resolve(line: str, list_uri: str) -> str:
    if re.search(r"^[{\[<\"]|[\x00-\x1f]", line):
        raise InputError("this is no address; url_list = true is for a file with one URL on each line")
    if line.startswith(_CRAWL_FOLDER) and is_path_list(list_uri):
        line = _crawl_root(list_uri) + line
    if not is_url(list_uri):
        line = line.removeprefix("file://")
        return line if is_url(line) else os.path.normpath(Path(list_uri).parent / line)
    if is_http(line):
        return line
    if is_http(list_uri) and not is_url(line):
        uri = urljoin(list_uri, line)
    else:
        uri = line if is_url(line) or line.startswith("/") else f"{list_uri.rpartition('/')[0]}/{line}"
    # Whoever writes a remote list must not gain this machine's files, or what its keys open elsewhere.
    own_parts = 5 if list_uri.startswith("hf://") else 3
    if is_http(uri) or (uri.split("/")[:own_parts] == list_uri.split("/")[:own_parts] and "/../" not in uri):
        return uri
    raise InputError("a remote list may name only HTTP(S) URLs and files beside itself")


def _crawl_root(list_uri: str) -> str:
    """Common Crawl's paths start at the root of its bucket, or of the mirror in which their list lies."""
    root, is_inside, _ = list_uri.partition("?")[0].rpartition(f"/{_CRAWL_FOLDER}")
    if is_inside:
        return f"{root}/"
    if is_http(list_uri):
        return "/"
    is_beside = is_url(list_uri) or Path(list_uri).with_name(_CRAWL_FOLDER.strip("/")).exists()
    return "" if is_beside else _COMMON_CRAWL


def _read(file: SourceFile, source: Source, credentials: Credentials | None, patience: Patience) -> str:
    download, text = io.BytesIO(), bytearray()
    plain = msgspec.structs.replace(source, sha256=None, format=None)
    fetch(file, plain, credentials, download, on_bytes=lambda _: _check_size(download.tell()), patience=patience)
    download.seek(0)
    try:
        for chunk in decompressed(download, compression_of(file.name), _LARGEST_LIST):
            text += chunk
            _check_size(len(text))
        return text.decode("utf-8-sig")
    except (InputError, UnicodeError) as error:
        problem = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
    raise InputError(f"cannot read the list of URLs {redact(file.uri)}: {problem}")


def _check_size(size: int) -> None:
    if size > _LARGEST_LIST:
        raise InputError(f"a list of URLs may hold at most {format_size(_LARGEST_LIST)}")
