"""What every kind of artifact says of itself."""

from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import Struct

from corpus_ops.store import layout


class File(Struct, frozen=True, omit_defaults=True):
    path: str
    size: int
    sha256: str  # empty for scratch files, which have page checksums only
    pages: bytes = b""  # see store/pages.py


class Manifest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The description of a finished artifact. Each subclass is a kind of artifact.

    A subclass names its folder, and lists its files and the artifacts that it refers to. With that, `gc`, `verify`
    and the check before publishing know it. A new field needs a default, so that stored manifests still open.
    """

    folder: ClassVar[str]
    # Raise it when the content changes for the same inputs. Artifacts of the kind are then made again.
    revision: ClassVar[int] = 1
    # Whether a trainer reads its files, so that no tag may point at a snapshot that lacks one.
    for_training: ClassVar[bool] = False
    # Whether it is made only in passing, so that a repair must also redo the artifacts that refer to it.
    made_by_referrer: ClassVar[bool] = False

    libraries: dict[str, str] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        KINDS[cls.folder] = cls

    @classmethod
    def artifact(cls, *inputs: object, label: str = "") -> str:
        return layout.artifact(cls.folder, *inputs, label=label, revision=cls.revision)

    def own_files(self) -> Iterable[File]:
        raise NotImplementedError

    def references(self) -> Iterable[str]:
        raise NotImplementedError


KINDS: dict[str, type[Manifest]] = {}


def kind_of(artifact: str) -> type[Manifest]:
    return KINDS[artifact.rpartition("/")[0]]
