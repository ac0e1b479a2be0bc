"""What steps can ask for from outside. The download stage reads each input once for a run, and stores it."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

if TYPE_CHECKING:
    from corpus_ops.texts import Texts


class Built(NamedTuple):
    """An input in the form in which workers use it."""

    parts: list[bytes]
    notices: tuple[str, ...] = ()


class Loaded(NamedTuple):
    parts: list[Any]  # read-only memory maps, which all workers of a machine share
    name: str  # for messages


class WholeFile(Struct, frozen=True):
    """One file as it is: a path, a URL or `hf://OWNER/NAME/FILE`."""

    uri: str
    sha256: str | None


class Lines(Struct, frozen=True):
    """Text files. `build` gets each file's name and its unpacked bytes in chunks."""

    uris: tuple[str, ...]
    conn_id: str | None
    build: Callable[[Iterable[tuple[str, Iterable[bytes]]]], Built]


class Items(Struct, frozen=True):
    """Some fields of the rows of files in any format. `build` gets their texts, and the place of each."""

    uris: tuple[str, ...]
    conn_id: str | None
    fields: tuple[str, ...]
    reading: dict[str, Any]  # the settings of a source that say how its files are read
    build: Callable[["Texts", list[str]], Built]


class Code(Struct, frozen=True):
    """A module that lies in `folder` or can be imported, with the modules beside it that it imports."""

    module: str
    folder: str


Input = WholeFile | Lines | Items | Code
