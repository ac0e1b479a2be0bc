"""Which members of an archive are data, by the rules for a folder's files."""

import re
from collections.abc import Callable
from functools import cached_property

from corpus_ops.errors import InputError
from corpus_ops.formats.clutter import clutter_reason, table_kind
from corpus_ops.formats.detection import format_of
from corpus_ops.formats.splits import may_be_other_split, other_splits
from corpus_ops.recipe.reading import ReadSettings

_ARTIFACT = r"(?:[\w-]+-)?[0-9a-f]{24}"
_SURELY_OF_A_STORE = re.compile(
    rf"(|.*?/)(?:corpus-ops\.json$|partitions/{_ARTIFACT}/|corpora/[^/]+/log/\d{{10}}\.json$)"
)
_PERHAPS_OF_A_STORE = re.compile(rf"(?:^|/)(?:{_ARTIFACT}[/.]|raw/[0-9a-f]{{64}}$|corpora/[^/]+/|scratch/)")
_STORE = "part of a corpus-ops store"


class MemberChoice:
    """`all_paths` is called only for a member whose own path does not decide, as it may cost a pass over the archive.

    Without it, such members are passed over.
    """

    def __init__(self, all_paths: Callable[[], list[str]] | None, settings: ReadSettings) -> None:
        self._all_paths = all_paths
        self._settings = settings

    def reason_to_pass_over(self, path: str) -> str | None:
        if _SURELY_OF_A_STORE.match(path):
            return _STORE
        if reason := self._reason_by_name(path):
            return reason
        may_be_of_store = _PERHAPS_OF_A_STORE.search(path)
        is_wanted_split = self._settings.every_split or not may_be_other_split(path)
        if is_wanted_split and not may_be_of_store:
            return None
        if self._all_paths is None:
            return "perhaps no training data"
        if may_be_of_store and path.startswith(self._stores):
            return _STORE
        return None if is_wanted_split else self._other_splits.get(path)

    def _reason_by_name(self, path: str) -> str | None:
        if reason := _clutter_along(path):
            return reason
        if not self._settings.format and format_of(path) is None:
            return "its name tells no format: set the source's format to read it"
        return None

    @cached_property
    def _paths(self) -> list[str]:
        return self._all_paths() if self._all_paths else []

    @cached_property
    def _stores(self) -> tuple[str, ...]:
        return tuple({found[1] for found in map(_SURELY_OF_A_STORE.match, self._paths) if found})

    @cached_property
    def _other_splits(self) -> dict[str, str]:
        return other_splits(path for path in self._paths if not _clutter_along(path))


def _clutter_along(path: str) -> str | None:
    *folders, name = path.split("/")
    reasons = [*(clutter_reason(folder, is_folder=True) for folder in folders), clutter_reason(name, is_folder=False)]
    return next(filter(None, reasons), None)


def refuse_table(path: str) -> None:
    if kind := table_kind(path):
        raise InputError(
            f"it holds a table in the {kind} format ({path}), whose files include deleted and replaced rows:"
            " export the table's current rows to Parquet"
        )
