"""What the trigger form may read: the recipe's sources, parts of them, and `allowed_sources`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from corpus_ops.basics.addresses import is_url
from corpus_ops.basics.redaction import redact
from corpus_ops.errors import SettingsError
from corpus_ops.recipe import Recipe, Source
from corpus_ops.recipe.reading import is_path_list

# A server or fsspec could read these as a way up or out: `..`, a backslash, a control character, a chained URL.
_WAY_OUT = re.compile(r"(^|/)\.\.([/;?#]|$)|[\\\x00-\x1f]|::")


def recipe_for_source(recipe: Recipe, typed: str, *, check_links: bool) -> Recipe:
    """The corpus of a source typed in the form. `check_links` needs the source's disk, which only `download` has."""
    named = next((source for source in recipe.sources if source.name == typed), None)
    asked = recipe.with_sources(named.addresses if named else [typed])
    uri = asked.sources[0].addresses[0]
    if whole := named or next((source for source in recipe.sources if source.addresses == (uri,)), None):
        return recipe if len(recipe.sources) == 1 else replace(asked, sources=(whole,))
    owner = next((source for source in recipe.sources if _is_part_of(uri, source)), None)
    prefixes = [prefix for prefix in recipe.allowed_sources if _below(uri, prefix) is not None]
    if not owner and not prefixes:
        allowed = ", ".join(redact(prefix) for prefix in recipe.allowed_sources if prefix) or "none yet"
        raise SettingsError(
            f"the form may not read {redact(uri)}. It may read the recipe's sources: {sources_text(recipe)}; "
            f"and what lies below its allowed_sources: {allowed}"
        )
    if is_path_list(uri) and not (owner and owner.url_list):
        raise SettingsError(f"the form may not read {redact(uri)}, a list of other files: name it in the recipe")
    if check_links and not is_url(uri):
        folders = [*recipe.allowed_sources, *(owner.addresses if owner else ())]
        _check_links(uri, [Path(folder).resolve() for folder in folders if folder and not is_url(folder)])
    return replace(asked, sources=(replace(owner, uri=uri, sha256=None, closed=False),)) if owner else asked


def sources_text(recipe: Recipe) -> str:
    shown = [f"{source.name} ({', '.join(map(redact, source.addresses))})" for source in recipe.sources]
    return ", ".join(shown) or "none"


def _is_part_of(uri: str, source: Source) -> bool:
    """One of its addresses, or inside one that is a folder, and none of the hidden files that it passes over."""
    rests = [_below(uri, address) for address in source.addresses if not address.startswith("http")]
    return uri in source.addresses or any(rest is not None and not re.search(r"(^|/)[._]", rest) for rest in rests)


def _below(uri: str, prefix: str) -> str | None:
    """The rest of `uri`, if it lies in `prefix`. Whole parts are compared, so look-alike hosts and folders fail."""
    folder = prefix.removesuffix("/") + "/"
    if not prefix or not (uri == prefix or uri.startswith(folder)):
        return None
    rest = uri[len(folder) :]
    return None if _WAY_OUT.search(unquote(unquote(rest))) else rest


def _check_links(pattern: str, allowed: list[Path]) -> None:
    if Path("/") in allowed:
        return
    plain, *wildcard = re.split(r"[*?\[{]", pattern, maxsplit=1)
    for link, target in _links_from(Path(plain.rpartition("/")[0] or "/") if wildcard else Path(plain)):
        if not any(target.is_relative_to(folder) for folder in allowed):
            raise SettingsError(f"the form may not read {link}: it links outside the sources and allowed_sources")


def _links_from(start: Path) -> Iterator[tuple[Path, Path]]:
    """`start` and every symbolic link that can be reached from it, each with its real path."""
    pending, seen = [start], set()
    while pending:
        link = pending.pop()
        target = Path(os.path.realpath(link))
        yield link, target
        if target not in seen:
            seen.add(target)
            for folder, folders, files in os.walk(target):
                pending += [path for name in folders + files if (path := Path(folder, name)).is_symlink()]
