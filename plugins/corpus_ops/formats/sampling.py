"""How readers stop after the first part of a file, without taking the stop for the file's end."""

import bisect
import io
import math
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any, cast

_LEAST_READ = 4096
_READS = 16  # per sample, so that the last one goes little past the mark
_LEAST_GROWTH = 256
_FEWEST_ROW_GROUPS = 4
_PAGE_BYTES = 1 << 20  # the least that a visit to a Parquet row group usually costs


class _Pause(bytes):
    pass


PAUSE = _Pause()  # an empty chunk, at which a reader hands on the whole rows that it has


class SampleComplete(Exception):
    """Ends the reading, and with it the row that was begun."""


class Sample:
    """Counts the bytes read of one file against a mark, which moves on until a document is found."""

    def __init__(self, size: int, share: float, may_list_members: bool, phase: float = 0) -> None:
        self.may_list_members = may_list_members  # of a tar archive, which means reading all of it
        self.share = share
        self.phase = phase  # shifts the places at which a Parquet file is read
        self.mark = int(size * share)
        self.read_size = max(_LEAST_READ, self.mark // _READS)
        self.bytes_read = 0
        self.has_documents = False

    def counted(self, file: IO[bytes]) -> IO[bytes]:
        return cast(IO[bytes], _Counted(file, self))

    def leave_out_what_was_read(self) -> None:
        """For bytes that hold no documents, such as an archive's index."""
        self.mark += self.bytes_read

    def share_since(self, start: int) -> float:
        """How much of what was read since `start` lies before the mark."""
        return 1 if self.bytes_read <= self.mark else max(0, self.mark - start) / max(1, self.bytes_read - start)

    def stop_if_complete(self) -> None:
        if self.has_documents and self.bytes_read > self.mark:
            raise SampleComplete

    def rows_by_group(self, group_rows: list[int], share: float) -> Counter[int]:
        """How many rows to take from the start of each row group. The groups lie at even distances."""
        ends = list(accumulate(group_rows))
        wanted = max(1, math.ceil(ends[-1] * share))
        visits = min(wanted, max(_FEWEST_ROW_GROUPS, math.ceil(len(ends) * share), self.mark // _PAGE_BYTES))
        rows: Counter[int] = Counter()
        for visit in range(visits):
            group = bisect.bisect(ends, ends[-1] * (visit + self.phase) / visits)
            rows[group] += wanted * (visit + 1) // visits - wanted * visit // visits
        return rows

    def paced(self, chunks: Iterator[bytes], start: int) -> Iterator[bytes]:
        """The content that lies before the mark, of a text that begins at `start`."""
        for chunk in filter(None, chunks):
            end = self.bytes_read
            while end > self.mark:
                # A compressed block arrives whole, so it is divided in proportion.
                before_mark = len(chunk) * max(0, self.mark - start) // max(1, end - start)
                yield chunk[:before_mark]
                yield PAUSE
                if self.has_documents:
                    raise SampleComplete
                chunk = chunk[before_mark:]
                start = max(start, self.mark)
                self.mark = start + max(_LEAST_GROWTH, start // _READS)
            yield chunk
            start = end


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], sample: Sample) -> None:
        self._file = file
        self._sample = sample

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> Any:
        data = self._file.read(size)
        self._sample.bytes_read += len(data)
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()
