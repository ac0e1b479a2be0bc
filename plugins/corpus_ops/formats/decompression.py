"""A file's content in chunks of bounded size. Every frame or member is read, and each must be whole.

The libraries' file objects will not do: zstandard's ends quietly at a cut, and those of bz2 and lzma
take a damaged second member for trailing garbage.
"""

import bz2
import lzma
from collections.abc import Callable, Iterator
from typing import IO, Any

import zstandard
from isal import igzip_lib

from corpus_ops.basics.sizes import format_size
from corpus_ops.errors import InputError

CHUNK_BYTES = 1 << 20
MAGIC = {"zstd": b"\x28\xb5\x2f\xfd", "gzip": b"\x1f\x8b\x08", "bzip2": b"BZh", "xz": b"\xfd7zXZ\0"}
CORRUPTION_ERRORS: Any = (zstandard.ZstdError, igzip_lib.IsalError, lzma.LZMAError, OSError, EOFError, ValueError)
_INPUT_BYTES = 1 << 16
_ZSTD_LARGEST_WINDOW = 1 << 31
_ZSTD_RUN_BLOCK = 1
_ZSTD_DICTIONARY = b"\x5d\x2a\x4d\x18"
_ZSTD_DICTIONARY_MAGIC = b"\x37\xa4\x30\xec"
_LARGEST_DICTIONARY = 32 << 20
_LEAST_WINDOW = 80 << 20  # what the tools' ordinary levels need is always granted


def decompressed(
    file: IO[bytes], compression: str | None, memory: int, read_size: int = CHUNK_BYTES
) -> Iterator[bytes]:
    if compression is None:
        return iter(lambda: file.read(min(read_size, CHUNK_BYTES)), b"")
    window = max(memory // 2, _LEAST_WINDOW)
    if compression == "zstd":
        return _zstd_frames(file, window)
    return _members(file, compression, window, min(read_size, _INPUT_BYTES))


def _members(file: IO[bytes], compression: str, window: int, read_size: int) -> Iterator[bytes]:
    pending = file.read(read_size)
    _check_magic(pending, compression)
    while pending:
        member = _decompressor(compression, window)
        while not member.eof:
            starved = not pending and member.needs_input and not (pending := file.read(read_size))
            chunk = _checked(compression, member.decompress, pending, CHUNK_BYTES)
            if starved and not chunk and not member.eof:
                raise _truncated(compression)
            pending = b""
            yield chunk
        # Zeros may pad a member. The next one gets its header in one piece, which isal needs.
        pending = member.unused_data.lstrip(b"\0")
        while len(pending) < read_size // 2 and (more := file.read(read_size)):
            pending = (pending + more).lstrip(b"\0")


def _decompressor(compression: str, window: int) -> Any:
    if compression == "gzip":
        return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)
    return bz2.BZ2Decompressor() if compression == "bzip2" else lzma.LZMADecompressor(lzma.FORMAT_XZ, window)


def _zstd_frames(file: IO[bytes], window: int) -> Iterator[bytes]:
    """Feeds the library a block at a time (RFC 8878), as a block gives at most 128 KiB."""

    def take(size: int) -> bytes:
        if len(data := file.read(size)) < size:
            raise _truncated("zstd")
        return data

    context = zstandard.ZstdDecompressor(max_window_size=_ZSTD_LARGEST_WINDOW)
    magic = file.read(4)
    if not _is_skippable(magic):
        _check_magic(magic, "zstd")
    while magic:
        if magic == _ZSTD_DICTIONARY:
            context = _with_dictionary(take, window) or context
        elif _is_skippable(magic):
            for left in range(int.from_bytes(take(4), "little"), 0, -CHUNK_BYTES):
                take(min(left, CHUNK_BYTES))
        else:
            yield from _zstd_frame(_checked("zstd", context.decompressobj), magic + take(1), take, window)
        magic = file.read(4)


def _zstd_frame(frame: Any, header: bytes, take: Callable[[int], bytes], window: int) -> Iterator[bytes]:
    header += take(_checked("zstd", zstandard.frame_header_size, header) - len(header))
    _checked("zstd", frame.decompress, header)
    parameters = zstandard.get_frame_parameters(header)
    produced = 0
    is_last = False
    while not is_last:
        bits = int.from_bytes(header := take(3), "little")
        is_last = bool(bits & 1)
        size = 1 if bits >> 1 & 3 == _ZSTD_RUN_BLOCK else bits >> 3
        chunk = _checked("zstd", frame.decompress, header + take(size + 4 * (is_last and parameters.has_checksum)))
        produced += len(chunk)
        # A window takes memory only as it fills, so a small file made with --long=31 is read.
        if min(produced, parameters.window_size) > window:
            raise _window_too_large(f"zstd window of {format_size(parameters.window_size)}")
        yield chunk
    if not frame.eof:
        raise _truncated("zstd")


def _with_dictionary(take: Callable[[int], bytes], window: int) -> zstandard.ZstdDecompressor | None:
    """A .warc.zst file may bring its dictionary along in a skippable frame, packed or not."""
    if (size := int.from_bytes(take(4), "little")) > window:
        raise _window_too_large("zstd dictionary")
    content = take(size)
    if content.startswith(MAGIC["zstd"]):
        content = _checked("zstd", zstandard.ZstdDecompressor().stream_reader(content).read, _LARGEST_DICTIONARY)
    if not content.startswith(_ZSTD_DICTIONARY_MAGIC):
        return None
    dictionary = zstandard.ZstdCompressionDict(content)
    return zstandard.ZstdDecompressor(dict_data=dictionary, max_window_size=_ZSTD_LARGEST_WINDOW)


def _is_skippable(magic: bytes) -> bool:
    return int.from_bytes(magic, "little") >> 4 == 0x184D2A5


def _check_magic(head: bytes, compression: str) -> None:
    if MAGIC[compression].startswith(head) and head != MAGIC[compression]:
        raise _truncated(compression)
    if not head.startswith(MAGIC[compression]):
        raise InputError(f"its name says {compression}, but it starts with {head[:40]!r}: it is damaged or misnamed")


def _checked(compression: str, function: Callable[..., Any], *args: Any) -> Any:
    """Wraps the library's calls alone: an OSError of the file is not the input's fault, but one of bz2 is."""
    try:
        return function(*args)
    except CORRUPTION_ERRORS as error:
        if "memory" in str(error).lower():
            raise _window_too_large(f"{compression} window") from None
        raise InputError(f"its {compression} data is corrupt ({error})") from None


def _truncated(compression: str) -> InputError:
    return InputError(f"it is truncated: its {compression} data ends too early")


def _window_too_large(window: str) -> InputError:
    return InputError(
        f"its {window} does not fit the memory setting: raise `memory`, lower `workers`,"
        " or compress it with a smaller window"
    )
