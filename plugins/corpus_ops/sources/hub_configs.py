"""Which files of a data set on the Hub are meant, by the `configs` in its README."""

import fnmatch
import io
import posixpath
import re

import msgspec
import yaml
from fsspec.utils import glob_translate
from msgspec import Struct

from corpus_ops.errors import InputError, SettingsError
from corpus_ops.recipe import Source
from corpus_ops.sources.credentials import Credentials
from corpus_ops.sources.fetching import fetch
from corpus_ops.sources.files import SourceFile
from corpus_ops.sources.hub import hub_address, require_access
from corpus_ops.sources.transfer import PATIENCE, Missing, Patience

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\n---[ \t]*\r?(\n|$)", re.DOTALL)
_MOST_NAMES_SHOWN = 40

_Patterns = dict[str, re.Pattern[str]]  # what the paths of each split match
_Reasons = dict[str, str | None]  # why each path of a config is passed over; None keeps it


class _Split(Struct):
    split: str
    path: str | list[str]


class _Config(Struct):
    config_name: str = "default"
    data_dir: str = ""
    data_files: str | list[str | _Split] = "**"

    def patterns(self) -> _Patterns:
        """Files that are given without a split are for training."""
        globs: dict[str, list[str]] = {}
        for item in [self.data_files] if isinstance(self.data_files, str) else self.data_files:
            split = item if isinstance(item, _Split) else _Split("train", item)
            paths = [split.path] if isinstance(split.path, str) else split.path
            globs.setdefault(split.split, []).extend(paths)
        return {split: re.compile("|".join(map(self._regex, globs[split]))) for split in globs if globs[split]}

    def _regex(self, glob: str) -> str:
        return str(glob_translate(posixpath.normpath(posixpath.join(self.data_dir, glob)).lstrip("/")))


class _Card(Struct):
    configs: list[_Config] = []


def files_to_pass_over(
    uri: str,
    credentials: Credentials | None,
    config: str | None,
    files: list[SourceFile],
    patience: Patience = PATIENCE,
) -> dict[SourceFile, str]:
    """Of the `files` that the address `uri` lists, those that are not meant, each with the reason.

    `config` is a name, or a pattern with `*` for several. Raises SettingsError if the data set is gated, or if the
    files belong to several configs and none is chosen.
    """
    if not files:
        return {}
    require_access(files[0].uri, credentials, patience)
    address = hub_address(uri.rstrip("/"))
    paths = {file: hub_address(file.uri).path for file in files}
    if list(paths.values()) == [address.path]:
        return {}
    configs = _read_configs(address.root, credentials, patience)
    if config is not None:
        configs = _chosen(configs, config, address.root)
    verdicts = {name: _judge(splits, list(paths.values()), address.path) for name, splits in configs.items()}
    if config is None:
        verdicts = {name: verdict for name, verdict in verdicts.items() if verdict}
        if not verdicts:  # the README says nothing about these files
            return {}
        _require_agreement(verdicts, uri)
    kept = {path for verdict in verdicts.values() for path, reason in verdict.items() if reason is None}
    reasons = {path: reason for verdict in verdicts.values() for path, reason in verdict.items() if reason}
    outside = f"not in the data set's config {config or next(iter(verdicts))}"
    return {file: reasons.get(path, outside) for file, path in paths.items() if path not in kept}


def _judge(splits: _Patterns, paths: list[str], named: str) -> _Reasons:
    members = {split: list(filter(pattern.match, paths)) for split, pattern in splits.items()}
    training = [split for split in splits if {"train", "training"} & _words(split)]
    if not training:
        meant = list(splits)
    elif not named or any(members[split] for split in training):
        meant = training
    elif "{date}" in named:  # these dates may just have brought no training file
        meant = [split for split in splits if _words(split) <= _words(named)]
    else:  # the address was written for another split, as `data/val*` is
        meant = list(splits)
    reasons = {path: f"in the data set's {split} split" for split in splits for path in members[split]}
    return {**reasons, **{path: None for split in meant for path in members[split]}}


def _require_agreement(verdicts: dict[str, _Reasons], uri: str) -> None:
    selections = {frozenset(path for path in verdict if verdict[path] is None) for verdict in verdicts.values()}
    if len(selections) > 1:
        raise SettingsError(
            f"{uri} holds several configs: {_some(list(verdicts))}. "
            'Set config = "NAME" in the source to say which is meant, or config = "*" to take all'
        )


def _chosen(configs: dict[str, _Patterns], config: str, root: str) -> dict[str, _Patterns]:
    if not configs:
        raise SettingsError(f"the README of {root} names no configs: remove config, and name the files in uri")
    names = [config] if config in configs else [name for name in configs if fnmatch.fnmatchcase(name, config)]
    if not names:
        raise SettingsError(f"{root} has no config {config!r}. It has {_some(list(configs))}")
    return {name: configs[name] for name in names}


def _read_configs(root: str, credentials: Credentials | None, patience: Patience) -> dict[str, _Patterns]:
    readme = SourceFile("", "README.md", f"{root}/README.md")
    content = io.BytesIO()
    try:
        fetch(readme, Source(name="readme", uri=readme.uri, format="text"), credentials, content, patience=patience)
    except Missing:
        return {}
    front_matter = _FRONT_MATTER.match(content.getvalue().decode("utf-8-sig", "replace"))
    if not front_matter:
        return {}
    try:
        # This loader leaves every scalar a string, such as the config `no`, for Norwegian.
        card = msgspec.convert(yaml.load(front_matter[1], yaml.BaseLoader) or {}, _Card)
        return {config.config_name: config.patterns() for config in card.configs}
    except (yaml.YAMLError, msgspec.ValidationError, ValueError) as error:
        raise InputError(f"cannot read the configs in {readme.uri}: {error}") from None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES_SHOWN
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
