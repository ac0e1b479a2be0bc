"""What listing needs to know of a place that has folders."""

from typing import Literal, NamedTuple

from corpus_ops.basics.redaction import printable


class Entry(NamedTuple):
    name: str
    kind: Literal["file", "folder", "other"]
    size: int | None = None
    version: str | None = None
    link_target: str | None = None  # the real path of a linked folder
    problem: str = ""  # why an "other" cannot be read


class Tree:
    """Paths are whole addresses with no closing slash. What is missing is empty; other faults are CorpusErrors."""

    def entry(self, path: str) -> Entry | None:
        raise NotImplementedError

    def entries(self, folder: str, prefix: str = "") -> list[Entry]:
        """What `folder` holds. Names that do not start with `prefix` may be left out."""
        raise NotImplementedError

    def expect_walk(self, folder: str) -> None:
        """Everything below `folder` is about to be listed, which some places can do in one go."""

    def real_path(self, path: str) -> str:
        return path

    def name_part(self, name: str) -> str:
        """Valid UTF-8, and different for different names. Only an object's key can have an empty part."""
        return printable(name.replace("\\x", "\\x5cx")) or "\\x2f"
