"""The recipe: how it is loaded, checked and changed."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct, field

from corpus_ops.basics.addresses import anchored
from corpus_ops.basics.names import check_name
from corpus_ops.basics.redaction import redact
from corpus_ops.basics.section import Section, explained
from corpus_ops.basics.sizes import parse_size
from corpus_ops.errors import SettingsError
from corpus_ops.recipe.export import ExportSettings
from corpus_ops.recipe.sections import Clean, Dedup, Shuffle, TokenizerSettings, Tokens
from corpus_ops.recipe.source import Source
from corpus_ops.steps.contract import Step
from corpus_ops.steps.loading import load_steps

_HASH_DIGITS = 8


class Recipe(Section, frozen=True, kw_only=True):
    """Build one with `Recipe.load(path)` or `Recipe.from_dict(settings)`."""

    name: str = "corpus"
    store: Annotated[str, Meta(min_length=1)] = "store"
    store_conn_id: str | None = None
    schedule: str = "0 0 * * *"
    allowed_sources: tuple[str, ...] = ()
    workers: Annotated[int, Meta(ge=1, le=4096)] | None = None
    memory: str | int | None = None
    cluster: str | None = None
    keep_days: Annotated[float, Meta(ge=0)] = 30
    sources: tuple[Source, ...] = ()
    steps: tuple[Step, ...] = ()
    clean: Clean = field(default_factory=Clean)
    dedup: Dedup = field(default_factory=Dedup)
    shuffle: Shuffle = field(default_factory=Shuffle)
    tokenizer: TokenizerSettings = field(default_factory=TokenizerSettings)
    tokens: Tokens = field(default_factory=Tokens)
    export: ExportSettings | None = None

    def __post_init__(self) -> None:
        check_name("corpus name", self.name)
        if self.memory is not None:
            parse_size("memory", self.memory)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML recipe. Its paths are relative to its folder."""
        path = Path(path)
        try:
            return cls.from_dict(tomllib.loads(path.read_text("utf-8-sig")), path.absolute().parent)
        except OSError as error:
            raise SettingsError(f"cannot read the recipe {path}: {error.strerror}") from None
        except ValueError as error:
            raise SettingsError(f"{path}: {error}") from None

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> Self:
        """Validate `settings`, shaped like the TOML file, and make its paths absolute against `folder`."""
        tree = _plain(settings)
        tables = tree.pop("steps", [])
        if not isinstance(tables, list):
            raise SettingsError("`steps` is a list: write each step under [[steps]], with two brackets")
        try:
            recipe = msgspec.convert(tree, cls)
        except msgspec.ValidationError as error:
            raise SettingsError(explained(error, cls)) from None
        names = [source.name for source in recipe.sources]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise SettingsError(f"two sources are named {repeated[0]!r}")
        recipe = msgspec.structs.replace(recipe, steps=load_steps(tables, Path(folder).absolute()))
        recipe._check_step_sources()
        return recipe._anchored(Path(folder).absolute())

    def validated(self) -> Self:
        """Check a recipe that was built in Python as strictly as one from a file."""
        return self.from_dict(_plain(self))

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A copy with dotted keys replaced, as in `{"shuffle.seed": 7}`.

        `sources.KEY` sets KEY of every source, and `sources.NAME.KEY` that of one. So does `steps.NAME.KEY`.
        """
        tree = _plain(self)
        for key, value in settings.items():
            section, _, name = key.rpartition(".")
            for table in _tables(tree, section):
                if isinstance(table, dict) and name not in table:
                    table = table.get("options")  # a step of the user's takes any key
                if not isinstance(table, dict):
                    raise SettingsError(f"unknown setting {key!r}")
                table[name] = value
        return self.from_dict(tree)

    def with_sources(self, uris: Iterable[str]) -> Self:
        """The corpus of sources typed on the command line or in the form. It is named after them."""
        sources: dict[str, str] = {}
        for uri in uris:
            uri = anchored(uri, Path.cwd())
            if sources.setdefault(name := _name_after(uri), uri) != uri:
                raise SettingsError(f"the sources {name} differ only in a secret: name them in a recipe's [[sources]]")
        names = list(sources)
        name = names[0] if len(names) == 1 else f"{names[0].rpartition('-')[0]}-{_short_hash(' '.join(names))}"
        return self.with_settings({"name": name, "sources": [{"name": key, "uri": sources[key]} for key in names]})

    def _check_step_sources(self) -> None:
        """A typed source makes a corpus without the recipe's own sources, which the steps may still name."""
        names = [source.name for source in self.sources]
        for step in self.steps if not re.search(f"-[0-9a-f]{{{_HASH_DIGITS}}}$", self.name) else ():
            if unknown := [name for name in step.sources if name not in names]:
                raise SettingsError(f"step {step.reason} names the source {unknown[0]!r}; there are {', '.join(names)}")

    def _anchored(self, folder: Path) -> Self:
        replace = msgspec.structs.replace
        blocklist, pretrained = self.dedup.blocklist, self.tokenizer.pretrained
        if pretrained and (pretrained.endswith(".json") or (folder / pretrained).exists()):
            pretrained = anchored(pretrained, folder)
        return replace(
            self,
            store=anchored(self.store, folder).rstrip("/"),
            allowed_sources=tuple(anchored(prefix, folder) for prefix in self.allowed_sources),
            sources=tuple(source.anchored(folder) for source in self.sources),
            dedup=replace(self.dedup, blocklist=blocklist and anchored(blocklist, folder)),
            tokenizer=replace(self.tokenizer, pretrained=pretrained),
            export=self.export and self.export.anchored(folder),
        )


def _tables(tree: dict[str, Any], section: str) -> list[Any]:
    """The tables that a dotted key's section stands for."""
    array, _, name = section.partition(".")
    if not isinstance(tree.get(array), list):
        return [tree.get(section) if section else tree]
    tables = {_name_of(table): table for table in tree[array] if isinstance(table, dict)}
    if name and name not in tables:
        raise SettingsError(f"{array} has none named {name!r}; it has {', '.join(tables) or 'none'}")
    return [tables[name]] if name else list(tables.values())


def _name_of(table: dict[str, Any]) -> str:
    return str(table.get("name") or table.get("use", "").rpartition(":")[2])


def _name_after(uri: str) -> str:
    # A renewed signature or password leaves the name alone.
    public = redact(uri)
    stems = [re.sub(r"[^A-Za-z0-9_]+", "-", part.split(".")[0]).strip("-_") for part in public.split("?")[0].split("/")]
    stem = next((stem for stem in reversed(stems) if stem and stem != "date"), "source")
    return f"{stem[:40]}-{_short_hash(public)}"


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:_HASH_DIGITS]


def _plain(value: Any) -> Any:
    """Dicts and lists all the way down; unlike `msgspec.to_builtins`, it lets a file name function through."""
    if isinstance(value, Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
