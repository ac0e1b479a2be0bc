"""Listing and reading files on this machine."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from corpus_ops.errors import CorpusError, InputError
from corpus_ops.sources.transfer import CHUNK_SIZE, Body, ByteRange, Changed, Interrupted, Missing
from corpus_ops.sources.tree import Entry, Tree

_PASSING = (errno.EIO, errno.ESTALE, errno.EAGAIN, errno.ETIMEDOUT, errno.EMFILE, errno.ENFILE)
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class LocalTree(Tree):
    def entry(self, path: str) -> Entry | None:
        try:
            return _entry(path or "/", path.rpartition("/")[2])
        except OSError as error:
            raise _fault(error) from None

    def entries(self, folder: str, prefix: str = "") -> list[Entry]:
        try:
            names = os.listdir(folder or "/")  # noqa: PTH208 (pathlib triples the time of 100,000 files)
            return [entry for name in names if name.startswith(prefix) and (entry := _entry(f"{folder}/{name}", name))]
        except OSError as error:
            if error.errno in _ABSENT:
                return []
            raise _fault(error) from None

    def real_path(self, path: str) -> str:
        return os.path.realpath(path or "/").rstrip("/")


def _entry(path: str, name: str) -> Entry | None:
    is_link = False
    try:
        status = os.lstat(path)
        if is_link := stat.S_ISLNK(status.st_mode):
            status = os.stat(path)  # noqa: PTH116
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        return Entry(name, "other", problem="a link that leads nowhere") if is_link else None
    if stat.S_ISREG(status.st_mode):
        return Entry(name, "file", status.st_size, _version(status))
    if stat.S_ISDIR(status.st_mode):
        return Entry(name, "folder", link_target=os.path.realpath(path).rstrip("/") if is_link else None)
    return Entry(name, "other", problem="a pipe, socket or device, not a file")


@contextmanager
def open_path(path: str, span: ByteRange | None) -> Iterator[Body]:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a pipe must not hold up the run
    except OSError as error:
        raise _fault(error) from None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise InputError("it is not a regular file")
        wanted = span or ByteRange(0)
        chunks = _chunks(descriptor, status, wanted)
        yield Body(chunks, _version(status), status.st_size, offset=wanted.offset, is_part=span is not None)
    finally:
        os.close(descriptor)


def _chunks(descriptor: int, before: os.stat_result, span: ByteRange) -> Iterator[bytes]:
    position = span.offset
    stop = min(span.stop or before.st_size, before.st_size)
    try:
        while True:
            chunk = os.pread(descriptor, min(max(stop - position, 0), CHUNK_SIZE), position)
            if _version(os.fstat(descriptor)) != _version(before):
                raise Changed
            if not chunk:
                return
            position += len(chunk)
            yield chunk
    except OSError as error:
        raise _fault(error) from None


def _version(status: os.stat_result) -> str:
    # A copy can keep the old size and modification time, but not the change time.
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"


def _fault(error: OSError) -> CorpusError:
    kind = Missing if error.errno in _ABSENT else Interrupted if error.errno in _PASSING else InputError
    return kind(error.strerror or str(error))
