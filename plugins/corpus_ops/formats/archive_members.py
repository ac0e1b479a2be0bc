"""The members of zip and tar archives, as streams. No member's path is ever used on a disk."""

import lzma
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, Self, cast

from corpus_ops.errors import InputError
from corpus_ops.formats.input_file import ChunkFile, InputFile, WatchedFile
from corpus_ops.formats.row_limits import UnpackLimit

_MEMBER_COST = 4096  # counted for each member, so that empty ones cannot make a bomb
_LONGEST_TAR_HEADER = 8 << 20
_ZIP_ENCRYPTED = 1
_ZIP_INDEX_ENTRY = b"PK\1\2"
_ZIP_SPLIT_MARK = b"PK00"
# zipfile unpacks at once all that it has read of these methods, so it is fed by the spoonful.
_ZIP_READ_SIZES = {zipfile.ZIP_BZIP2: 64, zipfile.ZIP_LZMA: 4096}
_ZIP_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, *_ZIP_READ_SIZES}
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(OSError, EOFError, ValueError, OverflowError, IndexError, NotImplementedError, RecursionError),
)


class Member(NamedTuple):
    path: str
    is_file: bool  # and no link or device
    chunks: Callable[[], Iterator[bytes]]  # to be read before the next member is taken


def zip_members(file: IO[bytes], read_size: int, limit: UnpackLimit) -> list[Member]:
    """In the order of their paths, like a folder's files."""
    watched = WatchedFile(file)
    with _explained("zip", watched):
        archive = zipfile.ZipFile(cast(IO[bytes], watched))
        _check_index(archive.infolist())
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    limit.use(sum(entry.file_size + _MEMBER_COST for entry in entries))  # zipfile gives no more than is stated

    def chunks(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        if entry.flag_bits & _ZIP_ENCRYPTED:
            raise InputError("it is encrypted: unpack the archive first")
        if entry.compress_type not in _ZIP_METHODS:
            method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
            raise InputError(f"it is packed by the method {method}, which is not read: unpack the archive first")
        watched.longest_read = None
        with _explained("zip", watched), cast(zipfile.ZipExtFile, archive.open(entry)) as content:
            watched.longest_read = _ZIP_READ_SIZES.get(entry.compress_type)
            yield from iter(partial(content.read1, read_size), b"")

    members = [
        Member(_plain_path(entry.filename), not stat.S_ISLNK(entry.external_attr >> 16), partial(chunks, entry))
        for entry in entries
    ]
    return sorted(members, key=lambda member: member.path)


def _check_index(entries: list[zipfile.ZipInfo]) -> None:
    """In both cases zipfile would leave members out without a word."""
    if any(_ZIP_INDEX_ENTRY in entry.comment for entry in entries):
        raise zipfile.BadZipFile("an entry of its index runs into the next")
    if min((entry.header_offset for entry in entries), default=0) > len(_ZIP_SPLIT_MARK):
        raise zipfile.BadZipFile("its index leaves out its start, as when archives are joined with `cat`")


def tar_members(source: InputFile, limit: UnpackLimit) -> Iterator[Member]:
    """In the archive's own order."""
    stream = cast(IO[bytes], ChunkFile(source.chunks())) if source.compression else source.file
    watched = WatchedFile(stream)
    watched.longest_read = _LONGEST_TAR_HEADER
    is_closed = False

    class CheckedHeader(tarfile.TarInfo):
        """tarfile takes a damaged header, or none at all, for the archive's end."""

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
            nonlocal is_closed
            start = watched.tell()
            try:
                header = super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                    is_closed = True
                elif not is_closed or watched.tell() - start >= tarfile.BLOCKSIZE:
                    raise tarfile.ReadError(f"{error} at byte {start:,}") from None
                else:
                    raise tarfile.EmptyHeaderError from None  # type: ignore[attr-defined]
                raise
            is_closed = False
            return header

    def chunks(entry: tarfile.TarInfo) -> Iterator[bytes]:
        with _explained("tar", watched), cast(Any, archive.extractfile(entry)) as content:
            yield from iter(partial(content.read, source.read_size), b"")

    with _explained("tar", watched):
        # Reading on past the closing zeros finds archives joined with `cat`, and reaches the compression's checksum.
        archive = tarfile.TarFile(
            fileobj=cast(IO[bytes], watched), tarinfo=CheckedHeader, ignore_zeros=True, encoding="utf-8"
        )
        for entry in iter(archive.next, None):
            cast(Any, archive).members.clear()
            if entry.size < 0:
                raise tarfile.ReadError("a negative size")
            limit.check(entry.size)
            limit.use(_MEMBER_COST + (entry.size if entry.issparse() else 0))
            if not entry.isdir():
                yield Member(_plain_path(entry.name), entry.isreg(), partial(chunks, entry))


def _plain_path(path: str) -> str:
    """Relative, with forward slashes, and valid UTF-8."""
    parts = (part for part in re.split(r"[/\\]", path) if part not in ("", ".", ".."))
    return "/".join(parts).encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def _explained(kind: str, file: WatchedFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        if file.fault:
            raise file.fault from None
        raise InputError(f"its {kind} data is truncated, corrupt or no {kind} at all ({error})") from None
