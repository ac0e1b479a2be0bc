"""Documents end to end as one long row of tokens, of which any part can be read."""

from bisect import bisect_right
from collections.abc import Mapping

import numpy as np

from corpus_ops.basics.digests import shuffled_order
from corpus_ops.snapshot.mixing import Selection, repeat_keys, select
from corpus_ops.snapshot.sides import Side, TokenizedFrame
from corpus_ops.store.index_rows import Table, join, take
from corpus_ops.store.pages import PageReader
from corpus_ops.store.spans import SpanReader
from corpus_ops.texts import offsets_of

_CHOSEN = np.dtype([("key", "<u8"), ("tie", "<u8"), ("start", "<i8"), ("length", "<i8")])


class PackedFiles:
    """All token files of a side in turn, with the end token after each document."""

    def __init__(self, side: Side, end_id: int) -> None:
        files = [each.tokens.file for each in side.partitions]
        side.store.require_sizes(files)
        self.tokens = side.tokens
        self.dtype = side.dtype
        self._reader = SpanReader(side.store, files)
        self._starts = [*(each.first_token for each in side.partitions), side.tokens]
        # A file with end tokens first is read from its second token on, and lacks its last end token.
        self._last_token = np.array([end_id] * side.layout.end_token_first, side.dtype).tobytes()
        self._skipped_bytes = side.layout.header_bytes + len(self._last_token)

    def read(self, start: int, stop: int, pieces: list[bytes | bytearray]) -> None:
        """Append the bytes of the tokens from `start` up to `stop`."""
        width = self.dtype.itemsize
        number = bisect_right(self._starts, start) - 1
        while start < stop:
            first, end = self._starts[number], self._starts[number + 1]
            origin = self._skipped_bytes - first * width
            if stop < end:
                pieces.append(self._reader.read(number, origin + start * width, origin + stop * width))
                return
            pieces.append(
                self._reader.read(number, origin + start * width, origin + end * width - len(self._last_token))
            )
            pieces.append(self._last_token)
            start = end
            number += 1


class PackedSelection:
    """The documents of a mix, in the order that its export has. It holds 16 bytes for each."""

    def __init__(self, side: Side, files: PackedFiles, selection: Selection, begin_id: int | None) -> None:
        self.dtype = files.dtype
        self._files = files
        self._begin_token = b"" if begin_id is None else np.array([begin_id], side.dtype).tobytes()
        chosen = join(list(side.survey(lambda frame: _chosen(side, frame, selection))), _CHOSEN)
        order = shuffled_order(np.ascontiguousarray(chosen["key"]), chosen["tie"])
        self._starts_in_files = chosen["start"][order]
        self._starts = offsets_of(chosen["length"][order] + bool(self._begin_token))
        self.tokens = int(self._starts[-1])

    def read(self, start: int, stop: int, pieces: list[bytes | bytearray]) -> None:
        starts, starts_in_files = self._starts.data, self._starts_in_files.data  # these give plain integers
        added = bool(self._begin_token)
        number = bisect_right(starts, start) - 1
        while start < stop:
            first, end = starts[number], starts[number + 1]
            if added and start == first:
                pieces.append(self._begin_token)
                start += 1
            shift = starts_in_files[number] - first - added
            self._files.read(start + shift, min(end, stop) + shift, pieces)
            start = end
            number += 1


def pack(
    side: Side, *, end_id: int, mix: Mapping[str, float] | None, tokens: str | float | None, begin_id: int | None
) -> PackedFiles | PackedSelection:
    files = PackedFiles(side, end_id)
    if mix is None and tokens is None and begin_id is None:
        return files
    return PackedSelection(side, files, select(side, mix, tokens, added=int(begin_id is not None)), begin_id)


def _chosen(side: Side, frame: TokenizedFrame, selection: Selection) -> Table:
    bytes_before = PageReader(side.store, frame.tokenized.tokens.file).offset(frame.page + 1) - side.layout.header_bytes
    rows = np.empty(len(frame.keys), _CHOSEN)
    rows["key"] = frame.keys["key"]
    rows["tie"] = frame.keys["tie"]
    rows["start"] = frame.tokenized.first_token + bytes_before // side.dtype.itemsize + offsets_of(frame.lengths)[:-1]
    rows["length"] = frame.lengths
    copies = selection.copies(frame)
    repeats = [take(rows, copies > repeat) for repeat in range(copies.max())]
    for repeat, repeated in enumerate(repeats):
        repeated["key"] = repeat_keys(repeated["key"], repeat)
    return join(repeats, _CHOSEN)
